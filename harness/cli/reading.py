"""The commands that read run folders. None of them starts Ray."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option, Typer

import harness
from harness.cli.options import RunFolder, RunFolders, TableFile, with_options
from harness.definition.command_options import PredictOptions
from harness.terminal import printable

app = Typer()
TOP_IN_TABLE = 20


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    MARKDOWN = "markdown"


@app.command()
def leaderboard(
    runs: RunFolders,
    format: Format = Format.TABLE,
    top: Annotated[
        int | None, Option(min=1, help="Rows per run. Default: 20 in a table, otherwise all.")
    ] = None,
) -> None:
    """Print leaderboards, also while a run is going."""
    from harness.results.text import to_csv, to_markdown

    if format == Format.TABLE:
        print("\n\n".join(harness.Run(path).to_text(top or TOP_IN_TABLE) for path in runs))
        return
    table = harness.leaderboard(*runs)
    if top:
        table = table.groupby("run").head(top) if len(runs) > 1 else table.head(top)
    print((to_csv if format == Format.CSV else to_markdown)(table), end="")


@app.command()
def report(runs: RunFolders) -> None:
    """Write report.html in each run folder."""
    for path in harness.report(*runs):
        print(path)


@app.command()
def compare(
    runs: RunFolders,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Also write Parquet, CSV, Markdown and HTML here.")
    ] = None,
    by: Annotated[
        str | None, Option(metavar="run|family", help="Default: family, if each task has one run.")
    ] = None,
) -> None:
    """Rank runs or model families, within and across tasks."""
    print(printable(str(harness.compare(*runs, out=out, by=by))))


@app.command()
@with_options(PredictOptions)
def predict(run: RunFolder, data: TableFile, **options: Any) -> None:
    """Apply a run's saved model to a table. Without --out, print the predictions as CSV."""
    from harness.results.text import to_csv

    table = harness.predict(run, data, **options)
    if "out" not in options:
        print(to_csv(table), end="")
