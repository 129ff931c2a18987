"""The command line. Each command imports what it needs, so that the light ones answer at once."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperGroup

import harness
from harness.errors import InputError, Interrupted, RunFailed
from harness.process import collect_garbage_rarely
from harness.terminal import printable


class ExitCodes(TyperGroup):
    """Turns our errors into a message and an exit code, with no traceback."""

    def invoke(self, context: Any) -> Any:
        try:
            return super().invoke(context)
        except InputError as error:
            message, code = f"error: {error}", 2
        except RunFailed as error:
            message, code = f"error: {error}", 1
        except Interrupted as error:
            message, code = str(error), 128 + error.signal_number
        print(printable(message.rstrip()), file=sys.stderr)
        sys.exit(code)


app = typer.Typer(
    cls=ExitCodes,
    help="Hyperparameter search and benchmarking on Ray Tune.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

TaskName = Annotated[
    str, Argument(metavar="TASK", help="A built-in or installed name, FILE.py, or FILE.py:name.")
]
Seed = Annotated[int, Option(help="Seeds the proposals, splits and trials.")]
SpaceFile = Annotated[Path | None, Option(help="A YAML file that replaces the task's space.")]
Settings = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Fix a parameter, or give it a [list]. Repeatable."),
]
DataFolder = Annotated[Path | None, Option(help="Where to look for data sets first.")]
Cpus = Annotated[int | None, Option(help="CPUs to use. Default: all.")]
TOP_AFTER_RUN = 10
TOP_IN_TABLE = 20


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    MARKDOWN = "markdown"


@app.command()
def tasks(data: DataFolder = None) -> None:
    """List tasks, with where each one's data is or will come from."""
    listings = harness.tasks(data=data)
    width = max(len(listing.name) for listing in listings)
    for listing in listings:
        print(f"{listing.name:{width}}  {listing.summary}")
        for place in listing.data.splitlines():
            print(f"{'':{width}}  data: {place}")


@app.command()
def run(
    task: TaskName,
    trials: Annotated[int | None, Option(help="Default: the task's, or 50, or a grid.")] = None,
    seed: Seed = 0,
    out: Annotated[Path | None, Option(help="Default: results/<task>/<timestamp>.")] = None,
    space: SpaceFile = None,
    settings: Settings = None,
    data: DataFolder = None,
    search: Annotated[str | None, Option(metavar="random|grid")] = None,
    scheduler: Annotated[str | None, Option(metavar="asha|none")] = None,
    search_only: Annotated[bool, Option("--search-only", help="End after the search.")] = False,
    max_steps: Annotated[int | None, Option(help="The most steps that a trial takes.")] = None,
    repeats: Annotated[int | None, Option(help="Seeds that each trial is averaged over.")] = None,
    cpus: Cpus = None,
    quiet: Annotated[bool, Option("--quiet", help="Show no progress.")] = False,
) -> None:
    """Search a task's space, and write a run folder."""
    from harness.commands.summary import summarize

    finished = harness.run(
        task,
        trials=trials,
        seed=seed,
        out=out,
        space=space,
        set=_parse(settings),
        data=data,
        search=search,
        scheduler=scheduler,
        search_only=search_only,
        max_steps=max_steps,
        repeats=repeats,
        cpus=cpus,
        quiet=quiet,
    )
    print(summarize(finished, TOP_AFTER_RUN))


@app.command()
def check(
    task: TaskName,
    seed: Seed = 0,
    space: SpaceFile = None,
    settings: Settings = None,
    data: DataFolder = None,
    cpus: Cpus = None,
) -> None:
    """Validate space, data and resources, and run one short trial."""
    found = harness.check(task, seed=seed, space=space, set=_parse(settings), data=data, cpus=cpus)
    rows = "; ".join(f"{train} training and {val} validation rows" for train, val in found.rows)
    report = (
        f"space: {', '.join(found.space) or 'empty'}\n"
        f"data: {rows or 'none'}\n"
        f"run: {found.trials} trials, workers {found.workers}\n"
        f"trial: {found.metric} {found.score:.6g} by step {found.steps}, in {found.seconds:.2f} s\n"
        f"{found.task} is ready to run"
    )
    print(printable(report))


@app.command()
def leaderboard(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders.")],
    format: Format = Format.TABLE,
    top: Annotated[
        int | None, Option(min=1, help="Rows per run. Default: 20 in a table, otherwise all.")
    ] = None,
) -> None:
    """Print leaderboards, also while a run is going."""
    from harness.commands.summary import summarize
    from harness.results.text import to_csv, to_markdown

    if format == Format.TABLE:
        print("\n\n".join(summarize(harness.Run(path), top or TOP_IN_TABLE) for path in runs))
        return
    table = harness.leaderboard(*runs)
    if top:
        table = table.groupby("run").head(top) if len(runs) > 1 else table.head(top)
    print((to_csv if format == Format.CSV else to_markdown)(table), end="")


def _parse(settings: list[str] | None) -> dict[str, Any]:
    from harness.space.from_yaml import parse_setting

    return dict(map(parse_setting, settings or []))


def main() -> None:
    collect_garbage_rarely()
    app()
