"""`compare`, which presents a comparison of runs as text, tables and an HTML page."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from harness.definition.options import StrPath
from harness.errors import InputError
from harness.reporting import figures
from harness.reporting.page import render, table_data
from harness.results.comparison import AcrossTasks, across_tasks, comparison_table
from harness.results.digits import format_numbers
from harness.results.folder import replace_file, write_table
from harness.results.run import RunReference, open_run
from harness.results.text import escape_markdown, to_markdown, to_terminal
from harness.terminal import printable

HOW_TO_READ = "Within a task, entrants are ranked by validation score, never by test score."
ACROSS_TASKS = (
    "Mean ranks are by test score, in each task where every entrant has one, because validation "
    "scores favour an entrant that tried more configs."
)
# What the winner does to an entrant that has this verdict.
VERBS = {"worse": "beats", "tied": "ties with", "better": "loses to"}
MAX_NAMED = 5


@dataclass(frozen=True)
class Comparison:
    """The result of `harness.compare`. Printing it shows the table and who won.

    Attributes:
        table: A row for each task and entrant (a run or a model family), ranked by validation
            score, with its test score, interval and verdict against the task's winner.
        across: Mean ranks and their tests across tasks, or None unless at least two tasks share at
            least two entrants.
    """

    table: pd.DataFrame
    across: AcrossTasks | None

    @property
    def lines(self) -> list[str]:
        """The findings as sentences: who won, and then the evidence across tasks."""
        if (across := self.across) is None:
            tasks = self.table.groupby(["task", "metric"], sort=False)
            return [_who_won(own) for _, own in tasks]
        ranks = ", ".join(f"{name} {rank:.2f}" for name, rank in across.mean_ranks.items())
        outcome = "differ" if across.p_value < 0.05 else "are not shown to differ"
        return [
            _who_won_across(across),
            f"Mean ranks over {across.tasks} tasks: {ranks}.",
            f"Friedman test: p = {across.p_value:.3g}, so the entrants {outcome}.",
            f"Mean ranks closer than {across.critical_difference:.2f} cannot be told apart.",
            ACROSS_TASKS,
        ]

    def __str__(self) -> str:
        shown = self.table.drop(columns="run").dropna(axis=1, how="all")
        return printable("\n".join([to_terminal(shown), *self.lines, HOW_TO_READ]))

    def write(self, folder: Path) -> None:
        """Write comparison.parquet, .csv, .md and .html.

        Args:
            folder: Where to write them. It is created if need be.
        """
        folder.mkdir(parents=True, exist_ok=True)
        write_table(folder / "comparison", self.table)
        notes = "".join(f"\n{escape_markdown(line)}\n" for line in [*self.lines, HOW_TO_READ])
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
    """Rank runs or model families, within each task and across tasks.

    Each entrant, a run or a family, is represented by its best trial on validation. Within a task,
    entrants are ranked by validation score, and test scores say whether the gaps are real.

    Args:
        *runs: Run folders, or `Run` objects. Runs of one task need the same data, seed and metric.
        by: What to compare: "run" or "family". Default: families if every task has a `family` and
            one run, and otherwise runs.
        out: A folder in which to write comparison.parquet, .csv, .md and .html.

    Returns:
        The comparison. Print it, or read its `table`.

    Raises:
        InputError: The runs cannot be compared, or `out` cannot be written.
    """
    opened = list({run.path.resolve(): run for run in map(open_run, runs)}.values())
    if not opened:
        raise InputError("name at least one run folder")
    table = comparison_table(opened, by)
    comparison = Comparison(table.drop(columns="test_rank"), across_tasks(table))
    if out is not None:
        try:
            comparison.write(Path(out).expanduser())
        except OSError as error:
            raise InputError(f"cannot write {error.filename}: {error.strerror}") from None
    return comparison


def _who_won(entrants: pd.DataFrame) -> str:
    """Say who won one task, given its rows with the winner first."""
    first = entrants.iloc[0]
    if pd.isna(first["validation_mean"]):
        return f"No entrant wins {first['task']}: each failed when rerun."
    score = format_numbers(entrants["validation_mean"], 4)[0]
    leaders = entrants.loc[entrants["rank"].eq(1).fillna(False), "entrant"].tolist()
    wins = "wins" if len(leaders) == 1 else "share first place in"
    sentence = (
        f"{_listed(leaders)} {wins} {first['task']}, with a validation {first['metric']} of {score}"
    )
    on_test = [
        f"{verb} {_listed(others)}"
        for verdict, verb in VERBS.items()
        if (others := entrants.loc[entrants["verdict"] == verdict, "entrant"].tolist())
    ]
    if on_test:
        subject = "it" if len(leaders) == 1 else first["entrant"]
        return f"{sentence}; on test {subject} {', and '.join(on_test)}."
    return sentence + ("; no test shows whether the gaps are real." if len(entrants) > 1 else ".")


def _who_won_across(across: AcrossTasks) -> str:
    ranks, tasks = across.mean_ranks, f"across the {across.tasks} tasks"
    if across.p_value >= 0.05:
        return f"No entrant is shown to win {tasks}."
    close = ranks.index[ranks - ranks.iloc[0] < across.critical_difference].tolist()
    if len(close) == 1:
        return f"{close[0]} wins {tasks}."
    return f"{close[0]} leads {tasks}, but cannot be told apart from {_listed(close[1:])}."


def _listed(names: list[str]) -> str:
    if len(names) > MAX_NAMED + 1:
        names = [*names[:MAX_NAMED], f"{len(names) - MAX_NAMED} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _critical_difference_chart(across: AcrossTasks) -> figures.Figure:
    """Draw mean ranks with bars one critical difference wide, so that bars of ties overlap."""
    ranks, half = across.mean_ranks, across.critical_difference / 2
    bars = pd.DataFrame({"test_mean": ranks, "test_low": ranks - half, "test_high": ranks + half})
    chart = figures.intervals(
        ranks.index, bars, "Critical difference: overlapping bars are tied", ""
    )
    chart["layout"]["xaxis"]["title"]["text"] = "mean rank"
    return chart
