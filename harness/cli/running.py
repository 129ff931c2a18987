"""The commands that train."""

import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import harness
from harness.cli.options import (
    READING,
    RESOURCE_OPTIONS,
    RUNNING,
    RunFolder,
    TaskName,
    with_options,
)
from harness.results.digits import format_number
from harness.terminal import printable

app = Typer()
MovedTask = Annotated[str | None, Option(metavar="FILE", help="The task's file, if it has moved.")]
Columns = list[str] | None


@app.command()
@with_options("data")
def tasks(**options: Any) -> None:
    """List tasks, with where each one's data is or will come from."""
    listings = harness.tasks(**options)
    width = max(len(listing.name) for listing in listings)
    for listing in listings:
        print(f"{listing.name:{width}}  {listing.summary}")
        for place in listing.data.splitlines():
            print(f"{'':{width}}  data: {place}")


@app.command()
@with_options(*RUNNING)
def run(task: TaskName, **options: Any) -> None:
    """Search a task's space, judge the finalists, and write a run folder."""
    _show(harness.run(task, **options))


@app.command()
@with_options(*(name for name in RUNNING if name != "data"), *READING)
def tune(
    data: Annotated[Path, Argument(help="A CSV, TSV, Parquet or Excel file.")],
    target: Annotated[str, Option(metavar="COL", help="The column to predict.")],
    test: Annotated[Path | None, Option(metavar="FILE", help="Default: a fifth of DATA.")] = None,
    metric: Annotated[str | None, Option(metavar="NAME", help="Default: rmse or log_loss.")] = None,
    models: Annotated[str | None, Option(metavar="a,b", help="The families to compare.")] = None,
    increasing: Annotated[Columns, Option(metavar="COLS", help="Never lower a prediction.")] = None,
    decreasing: Annotated[Columns, Option(metavar="COLS", help="Never raise a prediction.")] = None,
    group: Annotated[str | None, Option(metavar="COL", help="Keeps its rows together.")] = None,
    time: Annotated[str | None, Option(metavar="COL", help="Validate on later rows.")] = None,
    drop: Annotated[Columns, Option(metavar="COLS", help="Columns to leave out.")] = None,
    kind: Annotated[
        Columns, Option(metavar="COL=KIND", help="number, date, category or text. Repeatable.")
    ] = None,
    **options: Any,
) -> None:
    """Compare model families on a table, with no code."""
    columns = {"increasing": increasing, "decreasing": decreasing, "drop": drop}
    options["kinds"] = dict(map(_declared_kind, kind or []))
    options |= columns | {"test": test, "metric": metric, "models": models}
    _show(harness.tune(data, target, group=group, time=time, **options))


def _show(run: "harness.Run") -> None:
    """Print the run's result. It is an error if the winner's model could not be saved."""
    print(run)
    if problem := run.info.get("model_not_saved"):
        raise harness.RunFailed(f"the model could not be saved: {problem}")


def _declared_kind(text: str) -> tuple[str, str]:
    name, _, kind = text.rpartition("=")
    if not name:
        raise harness.InputError(f"--kind expects COL=KIND, as in zip=category, not {text!r}")
    return name, kind.strip()


@app.command()
@with_options("seed", "space", "set", "data", "cpus", "gpus", "address", "trial_timeout")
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
@with_options("trials", "data", "space", *RESOURCE_OPTIONS)
def resume(
    run: RunFolder,
    task: MovedTask = None,
    allow_new_code: Annotated[
        bool, Option("--allow-new-code", help="Go on although the task's code has changed.")
    ] = False,
    **options: Any,
) -> None:
    """Finish an interrupted run, or raise its total with --trials."""
    _show(harness.resume(run, task=task, allow_new_code=allow_new_code, **options))


@app.command()
@with_options("data")
def replay(
    run: RunFolder,
    trial_id: Annotated[int, Argument(metavar="TRIAL")],
    task: MovedTask = None,
    pdb: Annotated[bool, Option("--pdb", help="Open the debugger where it raises.")] = False,
    **options: Any,
) -> None:
    """Run one trial again in the foreground, with the same seeds and splits."""
    try:
        state = harness.replay(run, trial_id, task=task, on_step=_print_step, **options)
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
