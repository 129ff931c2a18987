"""Publishes a final stage's results, and keeps the previous ones until the new ones are complete.

In the journal, a final stage is the fact `final`, the `standings` rows of its reruns and refits,
and the model's files. Before a resumed run changes a published final stage, all of that is copied
under the prefix `earlier_`. Readers see the copy until the new final stage is published.
"""

import sqlite3
from collections.abc import Mapping
from typing import Any

from harness.results.journal import MODEL_FOLDER, STANDING_COLUMNS, Journal, read_facts, read_files
from harness.trials.records import CONFIRM, PROBE, REFIT

EARLIER = "earlier_"
CARD = "model.json"  # describes a saved model, and is the last of its files to enter the journal


def shown_prefix(facts: Mapping[str, Any]) -> str:
    """Return the prefix under which the journal holds the final stage that readers see."""
    return EARLIER if f"{EARLIER}final" in facts else ""


def shown_final(facts: Mapping[str, Any]) -> dict[str, Any] | None:
    """Return the description of the final stage that readers see, or None if none has ended."""
    final = facts.get(f"{shown_prefix(facts)}final", {})
    return final if final.get("ended") else None


def shown_model_files(db: sqlite3.Connection) -> dict[str, bytes]:
    """Return the files of the model that readers see, by name."""
    facts = read_facts(db)
    return read_files(db, shown_prefix(facts) + MODEL_FOLDER) if shown_final(facts) else {}


def holds_model(db: sqlite3.Connection, prefix: str = "") -> bool:
    """Return whether the final stage under this prefix has a complete saved model."""
    query = "SELECT 1 FROM files WHERE name = ?"
    return db.execute(query, [prefix + MODEL_FOLDER + CARD]).fetchone() is not None


def reopen(journal: Journal) -> None:
    """Copy a published final stage to `earlier_`, so that the run can continue it."""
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
    """Clear the final stage for a new one. If it was published, it is kept as the earlier one."""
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
