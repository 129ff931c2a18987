"""A run folder, opened for reading."""

import json
import os
from pathlib import Path
from typing import Any

import pandas as pd

from harness.errors import InputError, RunFailed
from harness.results.journal import read_facts, reading
from harness.results.records import Status
from harness.results.tables import history_table, leaderboard_table


class Run:
    """Reads the journal on each access, so it keeps up with a run that is still going."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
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
    def info(self) -> dict[str, Any]:
        """What run.json holds."""
        with reading(self.path) as db:
            return read_facts(db)

    @property
    def best_params(self) -> dict[str, Any]:
        """The parameters of the trial that ranks first."""
        board = self.leaderboard
        if board["rank"].isna().all():
            raise RunFailed(f"no trial in {self.path} has a rank")
        with reading(self.path) as db:
            query = "SELECT params FROM trials WHERE trial_id = ?"
            return json.loads(db.execute(query, [int(board["trial_id"][0])]).fetchone()[0])

    def failure_logs(self) -> dict[int, str]:
        """Each failed trial's output and traceback, by id."""
        with reading(self.path) as db:
            query = "SELECT trial_id, log FROM trials WHERE status = ? AND log IS NOT NULL"
            return dict(db.execute(query, [Status.FAILED]))

    def __repr__(self) -> str:
        return f"Run({str(self.path)!r})"


def leaderboard(*runs: Run | str | os.PathLike[str]) -> pd.DataFrame:
    """A run's leaderboard. Several are stacked, each ranked alone, with a `run` column first."""
    if not runs:
        raise InputError("name at least one run folder")
    opened = [run if isinstance(run, Run) else Run(run) for run in runs]
    if len(opened) == 1:
        return opened[0].leaderboard
    table = pd.concat([run.leaderboard.assign(run=str(run.path)) for run in opened])
    mixed = table.select_dtypes(object, exclude="str").columns
    table = table.astype(dict.fromkeys(mixed, "str")).reset_index(drop=True)
    return table[["run", *table.columns.drop(["run", "node", "error"]), "node", "error"]]
