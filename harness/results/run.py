"""A run folder, opened for reading."""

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
    """Reads the journal on each access, so it keeps up with a run that is still going."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"expected a run folder, not {path!r:.60}; pass each as an argument")
        self.path = Path(path).expanduser()
        with reading(self.path):
            pass

    @property
    def leaderboard(self) -> pd.DataFrame:
        with reading(self.path) as db:
            return leaderboard_table(db)

    @property
    def history(self) -> pd.DataFrame:
        with reading(self.path) as db:
            return history_table(db)

    @property
    def final(self) -> pd.DataFrame | None:
        """The finalists, the winner first. None for a run that has had no final stage."""
        with reading(self.path) as db:
            return final_table(db)

    @property
    def refits(self) -> pd.DataFrame:
        """A row per finalist and seed: its test `score`, and its trainable's other metrics."""
        with reading(self.path) as db:
            return shown_refits(db).drop(columns=["test", "best_step"])

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The task's own tables and the data of its charts, by name."""
        with reading(self.path) as db:
            return {
                name.removeprefix(TABLE_FOLDER): pd.read_parquet(io.BytesIO(content))
                for name, content in read_files(db, TABLE_FOLDER).items()
            }

    @property
    def info(self) -> dict[str, Any]:
        """What run.json holds."""
        with reading(self.path) as db:
            return read_facts(db)

    @property
    def best_params(self) -> dict[str, Any]:
        """The winner's parameters; with no final stage, those of the trial that ranks first."""
        board = self.final
        if board is None:
            board = self.leaderboard.dropna(subset="rank")
        if board.empty:
            raise RunFailed(f"no trial in {self.path} has a rank")
        with reading(self.path) as db:
            query = "SELECT params FROM trials WHERE trial_id = ?"
            return json.loads(db.execute(query, [int(board["trial_id"][0])]).fetchone()[0])

    def count(self, *statuses: str) -> int:
        """How many trials of the search have one of these statuses."""
        with reading(self.path) as db:
            counts = count_trials(db)
        return sum(counts[status] for status in set(statuses))

    def failure_logs(self) -> dict[int, str]:
        """Each failed trial's output and traceback, by id."""
        with reading(self.path) as db:
            return dict(db.execute("SELECT trial_id, log FROM standings WHERE log IS NOT NULL"))

    def to_text(self, top: int = 10) -> str:
        return summary_text(Snapshot.of(self).results(), self.path, top)

    def __str__(self) -> str:
        return self.to_text()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))  # what a notebook shows

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"


class Snapshot(Run):
    """Builds each table once, for code that shows one moment of a run in several ways."""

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
    """A run's leaderboard. Several are stacked, each ranked alone, with a `run` column first."""
    if not runs:
        raise InputError("name at least one run folder")
    opened = list(map(open_run, runs))
    if len(opened) == 1:
        return opened[0].leaderboard
    table = pd.concat([run.leaderboard.assign(run=str(run.path)) for run in opened])
    mixed = table.select_dtypes(object, exclude="str").columns
    table = table.astype(dict.fromkeys(mixed, "str")).reset_index(drop=True)
    return table[["run", *table.columns.drop(["run", "node", "error"]), "node", "error"]]
