"""The journal: one SQLite file that holds all of a run's results. Other files derive from it.

Its tables:
    facts: The entries of run.json.
    trials: Each trial's config. `note` holds the indices of its choices.
    standings: Each trial's latest state, for each stage and round.
    steps: The metrics of every step.
    rungs: The scores that the scheduler has recorded at its rungs.
    files: The saved model, and the task's own tables.
"""

import contextlib
import fcntl
import json
import os
import sqlite3
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from harness.errors import InputError
from harness.json_text import to_json
from harness.results.migrations import MIGRATIONS
from harness.trials.records import BUDGET_CUT, SEARCH, Metrics, Round, Status, TrialState

FORMAT_VERSION = 2
JOURNAL = "journal.sqlite"
SCHEMA = f"""
BEGIN;
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE trials (trial_id INTEGER PRIMARY KEY, params TEXT NOT NULL, note TEXT);
CREATE TABLE standings (
    stage TEXT, round INTEGER, trial_id INTEGER, attempt INTEGER, status TEXT, steps INTEGER,
    seconds REAL, score REAL, best_step INTEGER, metrics TEXT, node TEXT, error TEXT, log TEXT,
    test TEXT, ended_at REAL, PRIMARY KEY (stage, round, trial_id)
) WITHOUT ROWID;
CREATE TABLE steps (
    trial_id INTEGER, attempt INTEGER, fold INTEGER, repeat INTEGER, step INTEGER, metrics TEXT,
    PRIMARY KEY (trial_id, attempt, fold, repeat, step)
) WITHOUT ROWID;
CREATE TABLE rungs (
    trial_id INTEGER, step INTEGER, value REAL, PRIMARY KEY (trial_id, step)
) WITHOUT ROWID;
CREATE TABLE files (name TEXT PRIMARY KEY, content BLOB NOT NULL);
PRAGMA user_version = {FORMAT_VERSION};
COMMIT;
"""
STANDING_COLUMNS = (
    "round, trial_id, attempt, status, steps, seconds, score, best_step, metrics, node, error, log,"
    " test, ended_at"
)
MODEL_FOLDER, TABLE_FOLDER = "model/", "tables/"


class Journal:
    """Writes a run's journal. Only one process at a time can have it open for writing.

    What has been committed survives a killed process and a power cut.
    """

    def __init__(self, folder: Path) -> None:
        # The system lifts this lock when the process ends, however it ends.
        self._lock = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(self._lock)
            raise InputError(f"another process is running {folder}") from None
        self.db = sqlite3.connect(folder / JOURNAL)
        try:
            self.db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            self._upgrade()
        except sqlite3.OperationalError as error:
            self.close()
            raise InputError(f"cannot write to {folder} ({error})") from None

    def _upgrade(self) -> None:
        [version] = self.db.execute("PRAGMA user_version").fetchone()
        if version == 0:
            self.db.executescript(SCHEMA)
        elif version < FORMAT_VERSION:
            self.db.execute("BEGIN")
            for older in range(version, FORMAT_VERSION):
                MIGRATIONS[older](self.db)
            self.describe(format_version=FORMAT_VERSION)
            self.db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            self.commit()

    def describe(self, **facts: Any) -> None:
        """Add or replace entries of run.json."""
        self.db.executemany(
            "INSERT INTO facts VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2",
            [(name, to_json(value)) for name, value in facts.items()],
        )

    def add_trial(self, trial_id: int, params: Mapping[str, Any], indices: Any = None) -> None:
        """Record a trial's config, unless it is there. `indices` is from the `ValueCodec`."""
        self.db.execute(
            "INSERT OR IGNORE INTO trials VALUES (?, ?, ?)",
            (trial_id, to_json(params), indices and to_json(indices)),
        )

    def add_steps(
        self, state: TrialState, attempt: int, rows: Sequence[tuple[int, int, Metrics]]
    ) -> None:
        """Record a trial's latest step. Each row is a fold, a repeat and their metrics."""
        self.db.executemany(
            "INSERT INTO steps VALUES (?, ?, ?, ?, ?, ?)",
            [
                (state.trial_id, attempt, fold, repeat, state.steps, to_json(metrics))
                for fold, repeat, metrics in rows
            ],
        )

    def add_rung(self, trial_id: int, step: int, value: float) -> None:
        self.db.execute("INSERT OR IGNORE INTO rungs VALUES (?, ?, ?)", (trial_id, step, value))

    def set_state(self, round: Round, state: TrialState, attempt: int, node: str) -> None:
        """Record a trial's latest state in a round, with any files that it carries."""
        self.db.execute(
            "INSERT OR REPLACE INTO standings VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                *round,
                state.trial_id,
                attempt,
                state.status,
                state.steps,
                state.seconds,
                state.score,
                state.best_step,
                to_json(state.best_metrics),
                node,
                state.error and state.error.encode(errors="backslashreplace").decode(),
                state.log,
                state.test and to_json(state.test),
                state.ended_at,
            ),
        )
        for name, content in (state.files or {}).items():
            self.add_file(name, content)

    def add_file(self, name: str, content: bytes) -> None:
        self.db.execute("INSERT OR REPLACE INTO files VALUES (?, ?)", (name, content))

    def retry_failed_trials(self) -> None:
        """Mark the search's failed trials as interrupted, so that they run again."""
        self.db.execute(
            "UPDATE standings SET status = ?, log = NULL WHERE stage = ? AND status = ?",
            [Status.INTERRUPTED, SEARCH.stage, Status.FAILED],
        )

    def delete_files(self, folder: str) -> None:
        self.db.execute("DELETE FROM files WHERE name LIKE ?", [f"{folder}%"])

    def rungs(self, first_trial: int) -> list[tuple[int, int, float]]:
        query = "SELECT * FROM rungs WHERE trial_id >= ? ORDER BY trial_id, step"
        return self.db.execute(query, [first_trial]).fetchall()

    def commit(self) -> None:
        self.db.commit()

    def close(self) -> None:
        # A single file can be copied alone, and read from a folder that is read-only.
        # The switch fails while a reader is attached, and the journal is intact either way.
        with contextlib.suppress(sqlite3.OperationalError):
            self.db.rollback()
            self.db.execute("PRAGMA journal_mode = DELETE")
        self.db.close()
        os.close(self._lock)


@contextlib.contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """Open the journal read-only. The view is consistent, also while a run writes to it."""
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
    """Return the entries of run.json."""
    rows = db.execute("SELECT name, value FROM facts ORDER BY rowid")
    return {name: json.loads(value) for name, value in rows}


def recorded_trials(
    db: sqlite3.Connection, trial_id: int | None = None
) -> Iterator[tuple[int, dict[str, Any], Any, int, TrialState | None]]:
    """Yield each trial's id, config, choice indices, attempts and final state.

    The state is None for a trial that is still to be run. With `trial_id`, yield only that trial.
    """
    rows = db.execute(
        "SELECT trials.trial_id, params, note, attempt, error, metrics, status, steps, seconds,"
        " score, best_step FROM trials"
        " LEFT JOIN standings ON (stage, round, standings.trial_id) = (?, ?, trials.trial_id)"
        " WHERE trials.trial_id BETWEEN ? AND ? ORDER BY trials.trial_id",
        [*SEARCH, *((0, sys.maxsize) if trial_id is None else [int(trial_id)] * 2)],
    )
    for number, params, indices, attempt, error, metrics, status, *progress in rows:
        ended = None
        if status not in (None, Status.INTERRUPTED) and error != BUDGET_CUT:
            ended = TrialState(number, Status(status), *progress)
            ended.best_metrics = json.loads(metrics)
        yield number, json.loads(params), indices and json.loads(indices), attempt or 0, ended


def count_proposed(db: sqlite3.Connection) -> int:
    """Count the trials that the searcher has proposed."""
    return db.execute("SELECT count(*) FROM trials").fetchone()[0]


def count_trials(db: sqlite3.Connection) -> Counter[str]:
    """Count the search's trials that have ended, by status."""
    query = "SELECT status, count(*) FROM standings WHERE stage = ? AND status NOTNULL GROUP BY 1"
    return Counter(dict(db.execute(query, [SEARCH.stage])))


def count_finished(db: sqlite3.Connection) -> int:
    """Count the search's trials that a resume would not run again."""
    query = "SELECT count(*) FROM standings WHERE stage = ? AND status != ? AND error IS NOT ?"
    return db.execute(query, [SEARCH.stage, Status.INTERRUPTED, BUDGET_CUT]).fetchone()[0]


def search_seconds(db: sqlite3.Connection) -> float:
    """Return the time spent searching so far, including that of a process that was killed."""
    query = "SELECT max(ended_at) FROM standings WHERE stage = ?"
    [last_end] = db.execute(query, [SEARCH.stage]).fetchone()
    return max(last_end or 0.0, read_facts(db).get("search_seconds", 0.0))


def result_bytes(db: sqlite3.Connection) -> int:
    """Return the journal's size without its files, which is what the tables are built from."""
    query = (
        "SELECT page_count * page_size - (SELECT total(length(content)) FROM files)"
        " FROM pragma_page_count, pragma_page_size"
    )
    return int(db.execute(query).fetchone()[0])


def read_files(db: sqlite3.Connection, folder: str) -> dict[str, bytes]:
    """Return the stored files whose names start with `folder`, by name."""
    query = "SELECT name, content FROM files WHERE name LIKE ? ORDER BY rowid"
    return dict(db.execute(query, [f"{folder}%"]))
