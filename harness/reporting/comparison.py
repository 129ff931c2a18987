"""`compare`: runs side by side, as text, tables and a page."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harness.definition.options import StrPath
from harness.errors import InputError
from harness.reporting import figures
from harness.reporting.page import render, table_data
from harness.results.contest import AcrossTasks, across_tasks, contest_table
from harness.results.folder import replace_file, write_table
from harness.results.run import RunReference, open_run
from harness.results.text import escape_markdown, to_markdown, to_terminal

HOW_TO_READ = "Validation picks each winner. Ranks are by test score where every entrant has one."


@dataclass(frozen=True)
class Comparison:
    """`table` has a row per task and entrant. `across` is None for a single task."""

    table: pd.DataFrame
    across: AcrossTasks | None

    @property
    def lines(self) -> list[str]:
        if (across := self.across) is None:
            return []
        ranks = ", ".join(f"{name} {rank:.2f}" for name, rank in across.mean_ranks.items())
        outcome = "differ" if across.p_value < 0.05 else "are not shown to differ"
        return [
            f"Mean ranks over {across.tasks} tasks: {ranks}.",
            f"Friedman test: p = {across.p_value:.3g}, so the entrants {outcome}.",
            f"Mean ranks closer than {across.critical_difference:.2f} cannot be told apart.",
        ]

    def __str__(self) -> str:
        shown = self.table.drop(columns="run").dropna(axis=1, how="all")
        return "\n".join([to_terminal(shown), HOW_TO_READ, *self.lines])

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        write_table(folder / "comparison", self.table)
        notes = "".join(f"\n{escape_markdown(line)}\n" for line in self.lines)
        replace_file(folder / "comparison.md", (to_markdown(self.table) + notes).encode())
        charts = [
            figures.intervals(own["entrant"], own, task, metric)
            for (task, metric), own in self.table.groupby(["task", "metric"], sort=False)
            if own["test_mean"].notna().any()
        ]
        if self.across:
            charts.insert(0, _critical_difference_chart(self.across))
        page = render(
            "comparison.html",
            lines=self.lines,
            note=HOW_TO_READ,
            table=table_data(self.table),
            charts=charts,
        )
        replace_file(folder / "comparison.html", page)


def compare(*runs: RunReference, by: str | None = None, out: StrPath | None = None) -> Comparison:
    """Rank runs, or with `by="family"` their model families. `out` is a folder for the files."""
    opened = list({run.path.resolve(): run for run in map(open_run, runs)}.values())
    if not opened:
        raise InputError("name at least one run folder")
    table = contest_table(opened, by)
    comparison = Comparison(table, across_tasks(table))
    if out is not None:
        try:
            comparison.write(Path(out).expanduser())
        except OSError as error:
            raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    return comparison


def _critical_difference_chart(across: AcrossTasks) -> figures.Figure:
    """Each bar is one critical difference wide, so two entrants differ if theirs do not overlap."""
    ranks, half = across.mean_ranks, across.critical_difference / 2
    bars = pd.DataFrame({"test_mean": ranks, "test_low": ranks - half, "test_high": ranks + half})
    chart = figures.intervals(
        ranks.index, bars, "Critical difference: overlapping bars are tied", ""
    )
    chart["layout"]["xaxis"]["title"]["text"] = "mean rank"
    return chart
