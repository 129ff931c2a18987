"""Which final stage a run shows: its latest, or an earlier one that has not been replaced yet.

A final stage consists of the fact `final`, the standings of its reruns and refits, and the model's
files. Before a run goes on with one that it has shown, all of that is copied under the prefix
`earlier_`. Readers get the copy until the new final stage is published.
"""

import sqlite3
from collections.abc import Mapping
from typing import Any

from harness.results.journal import MODEL_FOLDER, STANDING_COLUMNS, Journal, read_facts, read_files
from harness.trials.records import CONFIRM, PROBE, REFIT

EARLIER = "earlier_"
CARD = "model.json"


def shown_prefix(facts: Mapping[str, Any]) -> str:
    """The prefix of the names under which the journal holds the final stage to show."""
    return EARLIER if f"{EARLIER}final" in facts else ""


def shown_final(facts: Mapping[str, Any]) -> dict[str, Any] | None:
    """The fact that describes the final stage to show, or None if none has ended."""
    final = facts.get(f"{shown_prefix(facts)}final", {})
    return final if final.get("ended") else None


def shown_model_files(db: sqlite3.Connection) -> dict[str, bytes]:
    facts = read_facts(db)
    return read_files(db, shown_prefix(facts) + MODEL_FOLDER) if shown_final(facts) else {}


def holds_model(db: sqlite3.Connection, prefix: str = "") -> bool:
    query = "SELECT 1 FROM files WHERE name = ?"
    return db.execute(query, [prefix + MODEL_FOLDER + CARD]).fetchone() is not None


def reopen(journal: Journal) -> None:
    """Keep a published final stage as the earlier one, so that work on it can go on."""
    final = read_facts(journal.db).get("final", {})
    if not final.get("ended"):
        return
    journal.db.execute(
        f"INSERT INTO standings SELECT ? || stage, {STANDING_COLUMNS} FROM standings"
        " WHERE stage IN (?, ?)",
        [EARLIER, CONFIRM, REFIT],
    )
    journal.db.execute(
        "INSERT INTO files SELECT ? || name, content FROM files WHERE name LIKE ?",
        [EARLIER, f"{MODEL_FOLDER}%"],
    )
    journal.describe(earlier_final=final, final=final | {"ended": False})


def discard_refits(journal: Journal, and_probes: bool = False) -> None:
    """Drop the unpublished refits and their model, because the winner or its rows may change."""
    stages = [[REFIT], [PROBE]] if and_probes else [[REFIT]]
    journal.db.executemany("DELETE FROM standings WHERE stage = ?", stages)
    journal.delete_files(MODEL_FOLDER)
    journal.db.execute("DELETE FROM facts WHERE name = 'model_not_saved'")


def start_over(journal: Journal) -> None:
    """Make room for a new final stage. One that has been published stays as the earlier one."""
    reopen(journal)
    discard_refits(journal, and_probes=True)
    journal.db.execute("DELETE FROM standings WHERE stage = ?", [CONFIRM])
    journal.db.execute("DELETE FROM facts WHERE name = 'final'")


def publish(journal: Journal, final: Mapping[str, Any]) -> None:
    """Show this final stage in place of the earlier one, unless that would lose the only model."""
    if holds_model(journal.db, EARLIER) and not holds_model(journal.db):
        journal.describe(final=final)
    else:
        journal.db.execute("DELETE FROM standings WHERE stage LIKE ?", [f"{EARLIER}%"])
        journal.delete_files(EARLIER)
        journal.db.execute("DELETE FROM facts WHERE name = 'earlier_final'")
        journal.describe(final={**final, "ended": True})
    journal.commit()
