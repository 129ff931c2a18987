"""The commands that train."""

import sys
from typing import Annotated, Any

from typer import Argument, Option, Typer

import harness
from harness.cli.options import (
    RunFolder,
    TableFile,
    TaskName,
    with_options,
)
from harness.definition.command_options import (
    ListOptions,
    ReplayOptions,
    ResourceOptions,
    ResumeOptions,
    RunOptions,
    TuneOptions,
)
from harness.results.digits import format_number
from harness.terminal import printable

app = Typer()


@app.command()
@with_options(ListOptions)
def tasks(**options: Any) -> None:
    """List tasks, with where each one's data is or will come from."""
    listings = harness.tasks(**options)
    width = max(len(listing.name) for listing in listings)
    for listing in listings:
        print(f"{listing.name:{width}}  {listing.summary}")
        for place in listing.data.splitlines():
            print(f"{'':{width}}  data: {place}")


@app.command()
@with_options(RunOptions)
def run(task: TaskName, **options: Any) -> None:
    """Search a task's space, compare the finalists, and write a run folder."""
    _show(harness.run(task, **options))


@app.command()
@with_options(TuneOptions)
def tune(
    data: TableFile,
    target: Annotated[str, Option(metavar="COL", help="The column to predict.")],
    **options: Any,
) -> None:
    """Compare model families on a table, with no code."""
    _show(harness.tune(data, target, **options))


def _show(run: "harness.Run") -> None:
    """Print the run's result. It is an error if the winner's model could not be saved."""
    print(run)
    if problem := run.info.get("model_not_saved"):
        raise harness.RunFailed(f"the model could not be saved: {problem}")


@app.command()
@with_options(
    RunOptions, "seed", "space", "set", "data", "cpus", "gpus", "address", "trial_timeout"
)
def check(task: TaskName, **options: Any) -> None:
    """Validate space, data and resources, and run one short trial."""
    found = harness.check(task, **options)
    rows = "; ".join(f"{train} training and {val} validation rows" for train, val in found.rows[:1])
    on_gpus = f" ({found.gpu_workers} on GPUs)" if found.gpu_workers else ""
    score = format_number(found.score)
    report = (
        f"space: {', '.join(found.space) or 'empty'}\n"
        f"data: {f'{rows}, folds {len(found.rows)}' if rows else 'none'}\n"
        f"run: {found.trials} trials, workers {found.workers}{on_gpus}\n"
        f"trial: {found.metric} {score} by step {found.steps}, in {found.seconds:.2f} s\n"
        f"{found.task} is ready to run"
    )
    print(printable(report))


@app.command()
@with_options(
    ResumeOptions,
    "trials",
    "task",
    "allow_new_code",
    "data",
    "space",
    "address",
    *ResourceOptions.__annotations__,
)
def resume(run: RunFolder, **options: Any) -> None:
    """Finish an interrupted run, or raise its total with --trials."""
    _show(harness.resume(run, **options))


@app.command()
@with_options(ReplayOptions, "task", "data")
def replay(
    run: RunFolder,
    trial_id: Annotated[int, Argument(metavar="TRIAL")],
    pdb: Annotated[bool, Option("--pdb", help="Open the debugger where it raises.")] = False,
    **options: Any,
) -> None:
    """Run one trial again in the foreground, with the same seeds and splits."""
    try:
        state = harness.replay(run, trial_id, on_step=_print_step, **options)
    except harness.InputError:
        raise
    except Exception as error:
        from pdb import post_mortem

        from harness.execution.worker.training import users_traceback

        print(printable(users_traceback(error)), file=sys.stderr)
        if pdb:
            post_mortem(error.__traceback__)
        sys.exit(1)
    print(f"{state.status}, with a score of {state.score} at step {state.best_step}")


def _print_step(step: int, value: float) -> None:
    print(f"step {step}: {value}")
