"""Upgrades of a journal from each released format to the next.

A journal is upgraded when a run resumes. Reading one changes nothing.
"""

import json
import sqlite3
from collections.abc import Callable

from harness.trials.records import BUDGET_CUT, REFIT, SEARCH


def from_format_1(db: sqlite3.Connection) -> None:
    """Mark a final stage that the time budget cut, and drop refits that were never shown.

    Format 1 refitted without checking the validation rows that a trainable was given.
    """
    facts = {name: json.loads(value) for name, value in db.execute("SELECT * FROM facts")}
    if (final := facts.get("final")) is None:
        return
    if final.get("ended"):
        query = "SELECT 1 FROM standings WHERE stage != ? AND error = ?"
        was_cut = db.execute(query, [SEARCH.stage, BUDGET_CUT]).fetchone() is not None
        fewer_seeds = any(1 < f["seeds"] < facts["options"]["seeds"] for f in final["finalists"])
        final["cut"] = was_cut or fewer_seeds
        db.execute("UPDATE facts SET value = ? WHERE name = 'final'", [json.dumps(final)])
    else:
        db.execute("DELETE FROM standings WHERE stage = ?", [REFIT])
        db.execute("DELETE FROM files")


MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {1: from_format_1}
