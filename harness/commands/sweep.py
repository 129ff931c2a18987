"""`run` and `check`: from a task to a run folder."""

import contextlib
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from harness.commands.progress import progress_display
from harness.commands.summary import TEST_WARNING, failure_lines
from harness.data.dataset import count_rows
from harness.definition.loading import TaskReference, blame_user_code
from harness.definition.plan import Plan, StrPath, make_plan
from harness.errors import Interrupted, RunFailed, require_whole
from harness.execution.search import count_workers, run_search
from harness.results.folder import LOGS, create_folder, write_info, write_views
from harness.results.journal import Journal
from harness.results.provenance import describe_run
from harness.results.records import Status
from harness.results.run import Run

CHECK_STEPS = 2


def run(
    task: TaskReference,
    *,
    trials: int | None = None,
    seed: int = 0,
    out: StrPath | None = None,
    space: Mapping[str, Any] | StrPath | None = None,
    set: Mapping[str, Any] | None = None,
    data: StrPath | None = None,
    search: str | None = None,
    scheduler: str | None = None,
    search_only: bool = False,
    max_steps: int | None = None,
    repeats: int | None = None,
    cpus: int | None = None,
    quiet: bool = False,
) -> Run:
    """Search the task's space, and return the run. An option left as None is the task's own.

    Raises `InputError` for bad input, and `RunFailed` if no trial completes.
    """
    plan = make_plan(
        task,
        seed=seed,
        space=space,
        settings=set,
        data=data,
        trials=trials,
        search=search,
        scheduler=scheduler,
        max_steps=max_steps,
        repeats=repeats,
    )
    workers = _workers(plan, cpus)
    folder = create_folder(None if out is None else Path(out).expanduser(), plan.task.name)
    return _execute(plan, workers, folder, search_only, quiet)


@dataclass(frozen=True)
class Check:
    """What a run of the task would do, and what one short trial of it gave."""

    task: str
    space: dict[str, Any]
    trials: int
    workers: int
    rows: list[tuple[int, int]]  # for training and for validation, per fold
    metric: str
    score: float
    steps: int
    seconds: float


def check(
    task: TaskReference,
    *,
    seed: int = 0,
    space: Mapping[str, Any] | StrPath | None = None,
    set: Mapping[str, Any] | None = None,
    data: StrPath | None = None,
    cpus: int | None = None,
) -> Check:
    """Validate the space, data and resources, and run one short trial. Leaves no files."""
    plan = make_plan(task, seed=seed, space=space, settings=set, data=data)
    workers = _workers(plan, cpus)
    steps = min(plan.task.max_steps or CHECK_STEPS, CHECK_STEPS)
    short_task = replace(plan.task, max_steps=steps, repeats=1, summarize=None)
    short = replace(plan, task=short_task, trials=1, rungs=frozenset())
    with tempfile.TemporaryDirectory(prefix="harness-check-") as scratch:
        folder = create_folder(Path(scratch), plan.task.name)
        trial = _execute(short, 1, folder, search_only=True, quiet=True).leaderboard.iloc[0]
    return Check(
        task=plan.task.name,
        space=plan.space.describe(),
        trials=plan.trials,
        workers=workers,
        rows=[(count_rows(split.x_train), count_rows(split.x_val)) for split in plan.splits],
        metric=plan.task.metric,
        score=float(trial["score"]),
        steps=int(trial["steps"]),
        seconds=float(trial["seconds"]),
    )


def _workers(plan: Plan, cpus: int | None) -> int:
    if cpus is not None:
        require_whole("cpus", cpus)
    return count_workers(plan, cpus)


def _execute(plan: Plan, workers: int, folder: Path, search_only: bool, quiet: bool) -> Run:
    with contextlib.closing(Journal(folder)) as journal:
        facts = describe_run(plan, workers, search_only)
        journal.describe(**facts)
        journal.commit()
        run = Run(folder)
        write_info(run)
        try:
            with progress_display(plan, _heading(facts, folder), quiet) as show:
                run_search(plan, workers, journal, folder / LOGS, show)
            _require_a_completed_trial(run)
            if plan.task.summarize:
                with blame_user_code(f"summarize of {plan.task.name}", plan.task.source_file):
                    journal.describe(summary=dict(plan.task.summarize(run)))
                journal.commit()
        except Interrupted as stop:
            message = f"interrupted; the results so far are in {folder}"
            raise Interrupted(message, stop.signal_number) from None
        finally:
            write_views(run)
    return run


def _heading(facts: dict[str, Any], folder: Path) -> str:
    options = facts["options"]
    heading = (
        f"{facts['task']}: {options['search']} search, scheduler {options['scheduler']}, "
        f"workers {options['workers']}, writing to {folder}"
    )
    return f"{heading}\n{TEST_WARNING}" if facts["selected_on_test"] else heading


def _require_a_completed_trial(run: Run) -> None:
    board = run.leaderboard
    if not (board["status"] == Status.COMPLETED).any():
        lines = ["no trial completed.", *failure_lines(board)]
        if logs := run.failure_logs():
            lines += [f"Trial {min(logs)}:", logs[min(logs)]]
        raise RunFailed("\n".join(lines))
