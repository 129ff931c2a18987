"""`resume` and `replay`: continuing a run, and repeating one of its trials."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Unpack

from harness.commands.execute import execute
from harness.commands.request import plan_again
from harness.definition.command_options import ReplayOptions, ResumeOptions, RunOptions
from harness.definition.options import Options, to_seconds
from harness.definition.plan import Plan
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
from harness.signatures import documents_options, refuse_unknown
from harness.trials.records import REFIT, TrialState


@documents_options
def resume(run: RunReference, **options: Unpack[ResumeOptions]) -> Run:
    """Finish a run that was interrupted or ran out of time, or add trials to a run.

    Finished trials are kept, and those that were running start again.

    Args:
        run: A `Run`, or the path of a run folder.

    Raises:
        InputError: The data, splits, space or code have changed. Or the run began with a Python
            object that its folder cannot hold, which must be passed again.
    """
    refuse_unknown(options, [*ResumeOptions.__annotations__, *RunOptions.__annotations__])
    task, allow_new_code = options.pop("task", None), options.pop("allow_new_code", False)
    chosen = Options.of({k: value for k, value in options.items() if k not in ("table", "test")})
    run, budget = open_run(run), Budget(to_seconds(chosen.time_budget))
    with contextlib.closing(Journal(run.path)) as journal, on_cluster(chosen.address):
        facts, asked = run.info, chosen.trials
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
        "first_new_trial": count_proposed(journal.db),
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


@documents_options
def replay(
    run: RunReference,
    trial_id: int,
    *,
    on_step: Callable[[int, float], None] = lambda step, value: None,
    **options: Unpack[ReplayOptions],
) -> TrialState:
    """Run one trial again in this process, with its own seeds and splits, to debug it.

    Args:
        run: A `Run`, or the path of a run folder.
        trial_id: The trial's number on the leaderboard.
        on_step: `f(step, value)`, called with the metric after each step.

    No scheduler stops the trial. Exceptions and `breakpoint()` reach the caller, and the task's
    code may have changed since the run.
    """
    run, task = open_run(run), options.pop("task", None)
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
