"""`resume` and `replay`: going back to a run."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from harness.commands.execute import execute
from harness.commands.request import plan_again
from harness.definition.options import Options, to_seconds
from harness.definition.plan import Plan
from harness.definition.task_loading import TaskReference
from harness.errors import InputError
from harness.execution.messages import Pack, PackMember
from harness.execution.runtime.resources import plan_workers
from harness.execution.session import on_cluster
from harness.execution.worker.training import take_steps
from harness.protocol.budget import Budget
from harness.protocol.finalists import values_of
from harness.protocol.specs import search_spec
from harness.results import publishing
from harness.results.final import reruns_table
from harness.results.journal import Journal, count_finished, count_proposed, read_facts, reading
from harness.results.run import Run, RunReference, open_run
from harness.trials.records import REFIT, TrialState


def resume(
    run: RunReference,
    *,
    task: TaskReference | None = None,
    allow_new_code: bool = False,
    **options: Any,
) -> Run:
    """Finish what an interruption or a time budget cut, or raise the run's total with `trials`.

    `task` is needed if the run was given a task object that no file defines, or if its file has
    moved. For a run of `tune` on DataFrames or moved files, pass `table` and `test`. With
    `allow_new_code`, changed code is accepted and recorded, and failed trials run again.
    """
    sitting = Options.of({k: value for k, value in options.items() if k not in ("table", "test")})
    run, budget = open_run(run), Budget(to_seconds(sitting.time_budget))
    with contextlib.closing(Journal(run.path)) as journal, on_cluster(sitting.address):
        facts, asked = run.info, sitting.trials
        proposed = count_proposed(journal.db)
        if asked is not None and asked < proposed:
            raise InputError(f"{run.path} has begun {proposed} trials; --trials is the new total")
        with budget.enforced("while the data was read"):
            plan = plan_again(run, task, options, allow_new_code)
        worker_plan = plan_workers(plan)
        workers = worker_plan.now().total()
        if has_new_code := plan.code.digest != facts["hashes"]["code"]:
            _record_new_code(plan, journal)
        _reopen_final_stage(plan, journal, has_new_code, bool(budget.seconds) and asked is None)
        journal.describe(options=facts["options"] | {"trials": plan.trials, "workers": workers})
        journal.commit()
        return execute(plan, worker_plan, journal, run.path, budget)


def _record_new_code(plan: Plan, journal: Journal) -> None:
    facts = read_facts(journal.db)
    journal.retry_failed_trials()
    change = {
        "at": datetime.now(UTC).isoformat(timespec="seconds"),
        "trials_kept": count_finished(journal.db),
        "earlier_code": facts["hashes"]["code"],
    }
    journal.describe(
        code_changes=[*facts.get("code_changes", []), change],
        hashes=facts["hashes"] | {"code": plan.code.digest},
    )


def _reopen_final_stage(
    plan: Plan, journal: Journal, has_new_code: bool, model_first: bool
) -> None:
    """Decide whether a final stage that has begun goes on, or gives way to more search.

    With `model_first`, one that has no model yet goes on, even if the search is unfinished.
    """
    facts = read_facts(journal.db)
    if "final" not in facts:
        return
    lacks_model = plan.saves_model and not publishing.holds_model(journal.db)
    searches_on = plan.trials > count_finished(journal.db) and not (model_first and lacks_model)
    if has_new_code or searches_on:
        # Test scores that were seen before the search grew could have steered it.
        was_tested = reruns_table(journal.db, REFIT)["score"].notna().any()
        journal.describe(
            earlier_test_scorings=facts.get("earlier_test_scorings", 0) + int(was_tested)
        )
        publishing.start_over(journal)
    elif lacks_model or facts["final"].get("cut"):
        publishing.reopen(journal)


def replay(
    run: RunReference,
    trial_id: int,
    *,
    task: TaskReference | None = None,
    on_step: Callable[[int, float], None] = lambda step, value: None,
    **options: Any,
) -> TrialState:
    """Run one trial again in this process, with its own seeds and splits, and with no pruning.

    Exceptions and `breakpoint()` reach the caller. The task's code may have changed.
    """
    run = open_run(run)
    plan = plan_again(run, task, options, allow_new_code=True)
    with reading(run.path) as db:
        values = values_of(plan, db, [trial_id]).get(trial_id)
    if values is None:
        raise InputError(f"{run.path} has no trial {trial_id}")
    spec, state = replace(search_spec(plan), timeout=None), TrialState(trial_id)
    member = PackMember(trial_id, plan.space.config(values))
    pack = Pack([member], plan.options.seed, plan.split_key(values))
    for [update] in take_steps(spec, pack, {trial_id: state}):
        state = update.state
        if update.value is not None:
            on_step(state.steps, update.value)
    return state
