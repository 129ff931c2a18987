"""`run` and `check`: from a task to a run folder."""

import contextlib
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack, cast

from harness.commands.execute import execute
from harness.commands.provenance import describe_run
from harness.commands.request import describe_request
from harness.definition.command_options import RunOptions
from harness.definition.options import Options, is_dashboard, to_seconds
from harness.definition.plan import Plan, make_plan
from harness.definition.task_loading import TaskReference
from harness.execution.runtime.resources import WorkerCount, plan_workers
from harness.execution.session import on_cluster
from harness.protocol.budget import Budget
from harness.results.folder import create_folder
from harness.results.journal import Journal
from harness.results.run import Run
from harness.signatures import documents_options
from harness.splitting.dataset import count_rows

CHECK_STEPS = 2


@documents_options
def run(task: TaskReference, **options: Unpack[RunOptions]) -> Run:
    """Search a task's space, compare the finalists, and write a run folder.

    Args:
        task: A task object, a built-in or installed name, FILE.py or FILE.py:name.

    Raises:
        InputError: The task, its data or an option is wrong.
        RunFailed: No trial completed, or the run should have saved a model and has none.
        Interrupted: A signal stopped the run. `resume` continues it.
    """
    chosen = Options.of(options)
    if is_dashboard(chosen.address):
        from harness.cluster.commands import submit

        others: dict[str, Any] = dict(options)
        return cast(Run, submit(others.pop("address"), task, **others))
    budget = Budget(to_seconds(chosen.time_budget))
    with budget.enforced("while the data was read"):
        plan = make_plan(task, chosen)
    return start(plan, budget, request=describe_request(task, chosen))


def start(plan: Plan, budget: Budget, report: bool = True, **facts: Any) -> Run:
    """Run the plan in a new folder. `facts` are further entries of run.json."""
    with on_cluster(plan.options.address):
        worker_plan, out = plan_workers(plan), plan.options.out
        facts = describe_run(plan, worker_plan.now().total()) | facts
        folder = create_folder(None if out is None else Path(out).expanduser(), plan.task.name)
        with contextlib.closing(Journal(folder)) as journal:
            journal.describe(**facts)
            journal.commit()
            return execute(plan, worker_plan, journal, folder, budget, report)


@dataclass(frozen=True)
class Check:
    """What a run of the task would do, and what one short trial of it gave."""

    task: str
    space: dict[str, Any]
    trials: int
    workers: int
    gpu_workers: int
    rows: list[tuple[int, int]]  # for training and for validation, per fold
    metric: str
    score: float
    steps: int
    seconds: float


@documents_options
def check(task: TaskReference, **options: Unpack[RunOptions]) -> Check:
    """Validate a task's space, data and resources, and run one short trial.

    Args:
        task: A task object, a built-in or installed name, FILE.py or FILE.py:name.

    Returns:
        What a run would do (`space`, `trials`, `workers`, `rows`), and what the trial gave
            (`score`, `steps`, `seconds`).

    It takes the options of `run`, so that the same call can be checked first. It leaves no files
    and shows no progress, so `out`, `quiet` and `time_budget` have no effect.
    """
    plan = make_plan(task, Options.of(options))
    steps = min(plan.task.max_steps or CHECK_STEPS, CHECK_STEPS)
    with (
        on_cluster(plan.options.address),
        tempfile.TemporaryDirectory(prefix="harness-check-") as scratch,
    ):
        workers = plan_workers(plan).now()
        short = replace(
            plan,
            task=replace(plan.task, max_steps=steps, repeats=1, summarize=None, scheduler="none"),
            options=replace(plan.options, out=scratch, search_only=True, quiet=True),
            trials=1,
        )
        trial = start(short, Budget(None), report=False).leaderboard.iloc[0]
    splits = next(iter(plan.splits.values()), [])
    return Check(
        task=plan.task.name,
        space=plan.space.describe(),
        trials=plan.trials,
        workers=workers.total(),
        gpu_workers=WorkerCount.of(workers).on_gpus,
        rows=[(count_rows(split.x_train), count_rows(split.x_val)) for split in splits],
        metric=plan.task.metric,
        score=float(trial["score"]),
        steps=int(trial["steps"]),
        seconds=float(trial["seconds"]),
    )
