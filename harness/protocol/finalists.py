"""Which trials go on to the final stage, and on how many seeds."""

import sqlite3
from collections.abc import Iterable
from typing import Any

import pandas as pd

from harness.definition.plan import Plan
from harness.results.journal import recorded_trials
from harness.results.leaderboard import PARAM_PREFIX
from harness.space.space import Values
from harness.trials.records import Status

# With fewer, the spread over seeds is unknown, and so is the interval.
MIN_SEEDS = 2
# In fits of one fold: a refit on all training rows, and the probe before it.
REFIT_COST, PROBE_FITS = 1.5, 2


def values_of(plan: Plan, db: sqlite3.Connection, trial_ids: Iterable[int]) -> dict[int, Values]:
    """The values of those of the trials that the journal has."""
    return {
        number: plan.recorded_values(number, params, indices)
        for trial_id in trial_ids
        for number, params, indices, _, _ in recorded_trials(db, trial_id)
    }


def pick_rows(plan: Plan, board: pd.DataFrame, first_new_trial: int = 0) -> pd.DataFrame:
    """The few best of the leaderboard, and each family's best.

    If the code changed before `first_new_trial`, the few best from then on are added, since older
    scores may have come from a bug.
    """
    task, ranked = plan.task, board.dropna(subset="rank")
    if task.finalists == "all":
        return ranked
    chosen = ranked["rank"] <= task.finalists
    is_new = ranked["trial_id"] >= first_new_trial
    chosen |= is_new & (is_new.cumsum() <= task.finalists)
    if task.family:
        chosen |= ~ranked[PARAM_PREFIX + task.family].duplicated()
    return ranked[chosen]


def worker_seconds_needed(plan: Plan, rows: pd.DataFrame, seeds: int) -> float:
    """Worker time for the final stage of these trials, going by their time in the search."""
    fits: float = seeds * plan.folds
    if plan.saves_model:
        fits += REFIT_COST * seeds + PROBE_FITS * (plan.task.refit_on == "auto")
    return fits * float(rows["seconds"].sum()) / (plan.task.repeats * plan.folds)


def affordable_seeds(plan: Plan, rows: pd.DataFrame, worker_seconds: float) -> int:
    """The task's number of seeds, or fewer if their final stage would take too long."""
    seeds = plan.task.seeds
    while seeds > MIN_SEEDS and worker_seconds_needed(plan, rows, seeds) > worker_seconds:
        seeds -= 1
    return seeds


def describe_finalists(
    plan: Plan, rows: pd.DataFrame, values: dict[int, Values], first_new_trial: int
) -> list[dict[str, Any]]:
    """`reruns` is 0 for a finalist whose search score holds for every seed."""
    finalists = []
    for row in rows[["trial_id", "status", "score", "best_step"]].itertuples():
        is_exact = plan.task.is_deterministic(values[row.trial_id])
        is_current = row.status == Status.COMPLETED and row.trial_id >= first_new_trial
        reruns = int(not is_current) if is_exact else plan.task.seeds
        finalists.append(
            {
                "trial_id": row.trial_id,
                "search_score": row.score,
                "steps": row.best_step,
                "reruns": reruns,
            }
        )
    return finalists
