"""`Run`, which reads a run folder, and `leaderboard`."""

import io
import json
import os
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from harness.errors import InputError, RunFailed
from harness.results.final import final_table, shown_refits
from harness.results.journal import TABLE_FOLDER, count_trials, read_facts, read_files, reading
from harness.results.leaderboard import history_table, leaderboard_table
from harness.results.summary import summary_text
from harness.results.verdict import Results


class Run:
    """The results of a run, read from its folder.

    `harness.run` returns one, and `Run(path)` opens an existing folder. Each property reads the
    journal again, so it is up to date while the run is still going. Printing a run shows its best
    trials and its verdict.

    Args:
        path: The run folder.

    Attributes:
        path: The run folder, as a `Path`.

    Raises:
        InputError: The path is not a run folder, or a newer version of harness wrote it.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"expected a run folder, not {path!r:.60}; pass each as an argument")
        self.path = Path(path).expanduser()
        with reading(self.path):
            pass

    @property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each trial of the search that has ended, the best first.

        The columns are `rank`, `trial_id`, `status`, `score`, `best_step`, `steps`, `seconds`,
        `param_<name>` for each parameter, the other metrics at the best step, `ended_at`, `node`
        and `error`. Completed trials rank above pruned ones, and the rest have no rank.
        """
        with reading(self.path) as db:
            return leaderboard_table(db)

    @property
    def history(self) -> pd.DataFrame:
        """The learning curves: a row for each step of each trial of the search.

        The columns are `trial_id`, `fold`, `repeat`, `step`, and the metrics of that step.
        """
        with reading(self.path) as db:
            return history_table(db)

    @property
    def final(self) -> pd.DataFrame | None:
        """A row for each finalist, the winner first, or None if no final stage has ended.

        Finalists are ordered by `validation_mean`, their mean score when rerun on fresh seeds.
        `test_mean` is the score on the test rows, with a 95% interval from `test_low` to
        `test_high`. `verdict` is "winner", or how the finalist's test score compares with the
        winner's: "worse", "tied" or "better".
        """
        with reading(self.path) as db:
            return final_table(db)

    @property
    def refits(self) -> pd.DataFrame:
        """A row for each finalist and seed that was refitted for testing.

        The columns are `trial_id`, `seed`, `status`, `score` on the test rows, `seconds`, `error`,
        and the other metrics that the trainable reported.
        """
        with reading(self.path) as db:
            return shown_refits(db).drop(columns=["test", "best_step"])

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that the task's `summarize` returned, and its charts' data, by name."""
        with reading(self.path) as db:
            return {
                name.removeprefix(TABLE_FOLDER): pd.read_parquet(io.BytesIO(content))
                for name, content in read_files(db, TABLE_FOLDER).items()
            }

    @property
    def info(self) -> dict[str, Any]:
        """The contents of run.json: task, space, options, seed, hashes, versions and hardware."""
        with reading(self.path) as db:
            return read_facts(db)

    @property
    def best_params(self) -> dict[str, Any]:
        """The winner's config, with its values' types kept.

        If the run has no final stage, this is the config of the leaderboard's first trial.

        Raises:
            RunFailed: No trial has a rank.
        """
        board = self.final
        if board is None:
            board = self.leaderboard.dropna(subset="rank")
        if board.empty:
            raise RunFailed(f"no trial in {self.path} has a rank")
        with reading(self.path) as db:
            query = "SELECT params FROM trials WHERE trial_id = ?"
            return json.loads(db.execute(query, [int(board["trial_id"][0])]).fetchone()[0])

    def count(self, *statuses: str) -> int:
        """Count the trials of the search that ended with one of these statuses.

        Args:
            *statuses: Any of "completed", "pruned", "diverged", "failed", "timed_out" and
                "interrupted".
        """
        with reading(self.path) as db:
            counts = count_trials(db)
        return sum(counts[status] for status in set(statuses))

    def failure_logs(self) -> dict[int, str]:
        """Return each failed trial's output and traceback, by trial id."""
        with reading(self.path) as db:
            return dict(db.execute("SELECT trial_id, log FROM standings WHERE log IS NOT NULL"))

    def to_text(self, top: int = 10) -> str:
        """Return the best trials and the verdict, as `harness run` prints them.

        Args:
            top: How many trials, and how many finalists, to show at most.
        """
        return summary_text(Snapshot.of(self).results(), self.path, top)

    def __str__(self) -> str:
        return self.to_text()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))  # what a notebook shows

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"


class Snapshot(Run):
    """A `Run` that caches its tables, so that several outputs can share one reading of them."""

    @classmethod
    def of(cls, run: Run) -> "Snapshot":
        return run if isinstance(run, cls) else cls(run.path)

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        return super().leaderboard

    @cached_property
    def history(self) -> pd.DataFrame:
        return super().history

    @cached_property
    def final(self) -> pd.DataFrame | None:
        return super().final

    def results(self) -> Results:
        """Collect what the verdict is made from."""
        has_ranks = self.leaderboard["rank"].notna().any()
        return Results(
            self.info, self.leaderboard, self.final, self.best_params if has_ranks else {}
        )


RunReference = Run | str | os.PathLike[str]


def open_run(run: RunReference) -> Run:
    return run if isinstance(run, Run) else Run(run)


def leaderboard(*runs: RunReference) -> pd.DataFrame:
    """Return the leaderboard of one run, or those of several runs in one table.

    Args:
        *runs: Run folders, or `Run` objects.

    Returns:
        The table that `Run.leaderboard` describes. For several runs, a first column `run` holds
        the folder, and each run keeps its own ranks.

    Raises:
        InputError: No run was given, or a path is not a run folder.
    """
    if not runs:
        raise InputError("name at least one run folder")
    opened = list(map(open_run, runs))
    if len(opened) == 1:
        return opened[0].leaderboard
    table = pd.concat([run.leaderboard.assign(run=str(run.path)) for run in opened])
    mixed = table.select_dtypes(object, exclude="str").columns
    table = table.astype(dict.fromkeys(mixed, "str")).reset_index(drop=True)
    return table[["run", *table.columns.drop(["run", "node", "error"]), "node", "error"]]
