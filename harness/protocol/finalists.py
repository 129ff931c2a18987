"""Which trials go on to the final stage, and on how many seeds."""

import sqlite3
from collections.abc import Collection
from typing import Any

import pandas as pd

from harness.definition.plan import Plan
from harness.results.journal import search_so_far
from harness.results.records import Status
from harness.results.tables import PARAM_PREFIX
from harness.space.space import Values

# With fewer, the spread over seeds is unknown, and so is the interval.
MIN_SEEDS = 2


def recall_values(
    plan: Plan, db: sqlite3.Connection, trial_ids: Collection[int]
) -> dict[int, Values]:
    """The trials' values as the searcher made them, which the journal holds only as text."""
    searcher, found = plan.searcher(), {}
    for trial_id, note, _, _ in search_so_far(db):
        values = searcher.recall(trial_id, note)
        if trial_id in trial_ids:
            found[trial_id] = values
        if len(found) == len(trial_ids):
            break
    return found


def pick_rows(plan: Plan, board: pd.DataFrame) -> pd.DataFrame:
    """The few best of the leaderboard, and each family's best."""
    task, ranked = plan.task, board.dropna(subset="rank")
    if task.finalists == "all":
        return ranked
    chosen = ranked["rank"] <= task.finalists
    if task.family:
        chosen |= ~ranked[PARAM_PREFIX + task.family].duplicated()
    return ranked[chosen]


def seconds_per_seed(plan: Plan, rows: pd.DataFrame) -> float:
    """Worker time to rerun these trials once and refit them, going by the search."""
    refit_share = 1.5 / plan.folds
    return float(rows["seconds"].sum()) / plan.task.repeats * (1 + refit_share)


def describe_finalists(
    plan: Plan, rows: pd.DataFrame, values: dict[int, Values], worker_seconds: float | None
) -> list[dict[str, Any]]:
    """Under a time budget, seeds are cut to fit `worker_seconds`."""
    seeds = plan.task.seeds
    if worker_seconds is not None:
        affordable = int(worker_seconds / max(seconds_per_seed(plan, rows), 1e-9))
        seeds = min(seeds, max(MIN_SEEDS, affordable))
    finalists = []
    for row in rows[["trial_id", "status", "score", "best_step"]].itertuples():
        deterministic = plan.task.is_deterministic(values[row.trial_id])
        own_seeds = 1 if deterministic else seeds
        finalists.append(
            {
                "trial_id": row.trial_id,
                "search_score": row.score,
                "steps": row.best_step,
                "seeds": own_seeds,
                "reruns": 0 if deterministic and row.status == Status.COMPLETED else own_seeds,
            }
        )
    return finalists
