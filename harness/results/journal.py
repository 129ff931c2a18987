"""The journal: one SQLite file that holds all of a run's results. Every table is a view of it."""

import contextlib
import json
import os
import re
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.results.records import Metrics, Standing

FORMAT_VERSION = 1
JOURNAL = "journal.sqlite"
SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE trials (
    trial_id INTEGER PRIMARY KEY, params TEXT NOT NULL, attempt INTEGER, status TEXT, score REAL,
    best_step INTEGER, steps INTEGER, seconds REAL, metrics TEXT, node TEXT, error TEXT, log TEXT
);
CREATE TABLE steps (
    trial_id INTEGER, attempt INTEGER, fold INTEGER, repeat INTEGER, step INTEGER, metrics TEXT,
    PRIMARY KEY (trial_id, attempt, fold, repeat, step)
) WITHOUT ROWID;
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""


class Journal:
    """The one writer. What it has committed survives a killed process and a power cut."""

    def __init__(self, folder: Path) -> None:
        self._db = sqlite3.connect(folder / JOURNAL)
        self._db.executescript(f"PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; {SCHEMA}")

    def describe(self, **facts: Any) -> None:
        """Add or replace entries of run.json."""
        self._db.executemany(
            "INSERT INTO facts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2",
            [(name, to_json(value)) for name, value in facts.items()],
        )

    def add_trial(self, trial_id: int, params: Mapping[str, Any]) -> None:
        self._db.execute(
            "INSERT INTO trials (trial_id, params) VALUES (?, ?)", (trial_id, to_json(params))
        )

    def add_steps(
        self, trial_id: int, attempt: int, step: int, rows: Sequence[tuple[int, int, Metrics]]
    ) -> None:
        self._db.executemany(
            "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?)",
            [(trial_id, attempt, fold, repeat, step, to_json(row)) for fold, repeat, row in rows],
        )

    def set_standing(self, standing: Standing, attempt: int, node: str) -> None:
        self._db.execute(
            "UPDATE trials SET attempt = ?, status = ?, score = ?, best_step = ?, steps = ?,"
            " seconds = ?, metrics = ?, node = ?, error = ?, log = ? WHERE trial_id = ?",
            (
                attempt,
                standing.status,
                standing.score,
                standing.best_step,
                standing.steps,
                standing.seconds,
                to_json(standing.best_metrics),
                node,
                standing.error and standing.error.encode(errors="backslashreplace").decode(),
                standing.log,
                standing.trial_id,
            ),
        )

    def commit(self) -> None:
        self._db.commit()

    def close(self) -> None:
        # A single file can be copied alone, and read from a folder that is read-only.
        # The switch fails while a reader is attached, and the journal is whole either way.
        with contextlib.suppress(sqlite3.OperationalError):
            self._db.execute("PRAGMA journal_mode = DELETE")
        self._db.close()


@contextlib.contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """A consistent view of the journal, also while a run writes to it."""
    path = folder / JOURNAL
    if not path.is_file():
        raise InputError(f"{folder} is not a run folder: it has no {JOURNAL}")
    try:
        uri = f"{path.resolve().as_uri()}?mode=ro"
        with contextlib.closing(sqlite3.connect(uri, uri=True)) as db:
            db.execute("BEGIN")
            [version] = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{folder} has format {version}, and this harness reads up to "
                    f"{FORMAT_VERSION}; upgrade sweep-harness"
                )
            yield db
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path} cannot be read: {error}") from error


def read_facts(db: sqlite3.Connection) -> dict[str, Any]:
    rows = db.execute("SELECT name, value FROM facts ORDER BY rowid")
    return {name: json.loads(value) for name, value in rows}


def _plain(value: Any) -> Any:
    """What stands for a value that JSON lacks: a NumPy value's own, or a name that is stable."""
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return getattr(value, "__name__", None) or re.sub(r" at 0x[0-9a-f]+", "", repr(value))


to_json = json.JSONEncoder(default=_plain, separators=(",", ":"), skipkeys=True).encode
