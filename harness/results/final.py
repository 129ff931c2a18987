"""Builds the finalists' table from the journal."""

import json
import sqlite3
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from harness.results.intervals import CONFIDENCE, TestScores, verdicts
from harness.results.journal import read_facts
from harness.results.leaderboard import PARAM_PREFIX, params_table, spread_json
from harness.results.publishing import shown_final, shown_prefix
from harness.trials.records import CONFIRM, REFIT, Status

FAILURES = (Status.FAILED, Status.DIVERGED)
COLUMNS = {
    "trial_id": "int64",
    "validation_mean": "float64",
    "test_mean": "float64",
    "test_std": "float64",
    "test_low": "float64",
    "test_high": "float64",
    "seeds": "int64",
    "verdict": "str",
    "search_score": "float64",
    "steps": "Int64",
    "fresh_seeds": "int64",
    "error": "str",
}


def reruns_table(db: sqlite3.Connection, stage: str) -> pd.DataFrame:
    """Return a row per finalist and seed that ended in a stage. A refit's `score` is on test."""
    runs = pd.read_sql_query(
        "SELECT trial_id, round AS seed, status, score, best_step, seconds, error, test, metrics"
        " FROM standings WHERE stage = ? AND status != ? ORDER BY trial_id, round",
        db,
        params=(stage, Status.INTERRUPTED),
        dtype={"score": "float64", "error": "str"},
    )
    metrics = spread_json(runs.pop("metrics"))
    return runs.join(metrics.drop(columns=list(runs), errors="ignore"))


def shared_seeds(db: sqlite3.Connection, trial_ids: Collection[int]) -> list[int]:
    """Return the fresh seeds that all these trials completed, ignoring trials that failed."""
    reruns = reruns_table(db, CONFIRM)
    successful = set(trial_ids) - set(reruns.loc[reruns["status"].isin(FAILURES), "trial_id"])
    done = reruns[reruns["trial_id"].isin(successful) & (reruns["status"] == Status.COMPLETED)]
    counts = done["seed"].value_counts()
    return sorted(map(int, counts.index[counts == len(successful)]))


def ranked_finalists(db: sqlite3.Connection, prefix: str = "") -> pd.DataFrame:
    """Return the finalists by validation mean, the winner first, with the steps to refit each for.

    Those that depend on the seed are compared on the seeds that all of them finished. If there are
    none, they all keep their search scores. One that failed or diverged on any seed has no mean.
    """
    facts, reruns = read_facts(db), reruns_table(db, prefix + CONFIRM)
    final, rows = facts[f"{prefix}final"], []
    for finalist in final["finalists"]:
        own = reruns[reruns["trial_id"] == finalist["trial_id"]]
        done, failed = own[own["status"] == Status.COMPLETED], own[own["status"].isin(FAILURES)]
        if finalist["trial_id"] in final.get("seeded", []):
            done = done[done["seed"].isin(final["compared_on"])]
        row = finalist | {"validation_mean": finalist["search_score"], "error": None}
        if len(failed):
            row |= {"validation_mean": np.nan, "error": failed["error"].iloc[0]}
        elif len(done):
            steps = round(done["best_step"].median())
            row |= {"validation_mean": done["score"].mean(), "steps": steps}
        rows.append(row | {"fresh_seeds": len(done)})
    ascending = facts["mode"] == "min"
    table = pd.DataFrame(rows).sort_values("validation_mean", ascending=ascending, kind="stable")
    return table.reset_index(drop=True)


def shown_refits(db: sqlite3.Connection) -> pd.DataFrame:
    """Return the refits of the final stage that readers see."""
    return reruns_table(db, shown_prefix(read_facts(db)) + REFIT)


def test_scores_by_trial(db: sqlite3.Connection) -> dict[int, TestScores]:
    """Return the test scores of each finalist whose models harness scored itself."""
    final = shown_final(read_facts(db))
    return {
        trial_id: TestScores(
            runs["score"].to_numpy(),
            np.array([json.loads(test)["resampled"] for test in runs["test"]]),
            final["test_units"],
        )
        for trial_id, runs in _successful_refits(db).items()
        if final and runs["test"].notna().all()
    }


def final_table(db: sqlite3.Connection) -> pd.DataFrame | None:
    """Return a row per finalist, the winner first, or None until a final stage has ended."""
    facts = read_facts(db)
    if (final := shown_final(facts)) is None:
        return None
    table = ranked_finalists(db, shown_prefix(facts))
    refits, test_scores = _successful_refits(db), test_scores_by_trial(db)
    ids = table["trial_id"].tolist()
    tests = pd.DataFrame([_test_columns(refits.get(i), test_scores.get(i)) for i in ids])
    verdict_of = dict.fromkeys(ids[:1] if pd.notna(table["validation_mean"][0]) else [], "winner")
    if ids[0] in test_scores:
        others = [trial_id for trial_id in ids[1:] if trial_id in test_scores]
        found = verdicts(
            test_scores[ids[0]], [test_scores[other] for other in others], facts["mode"]
        )
        verdict_of |= zip(others, found, strict=True)
    errors = shown_refits(db).groupby("trial_id")["error"].first()
    table["error"] = (
        table["error"].astype("str").fillna(table["trial_id"].map(errors).astype("str"))
    )
    table = pd.concat([table.drop(columns="seeds", errors="ignore"), tests], axis=1)
    table["verdict"] = table["trial_id"].map(verdict_of)
    extra = [name for name in tests if name not in COLUMNS]
    table = table.reindex(columns=[*COLUMNS, *extra]).astype(COLUMNS)
    bounds = final.get("bounds") or (None, None)
    if list(bounds) == [0, 1] and final.get("test_units"):
        # Every resample of a perfect score is perfect, so the exact binomial bound stands in.
        lowest = ((1 - CONFIDENCE) / 2) ** (1 / final["test_units"])
        table.loc[table["test_low"] >= 1, "test_low"] = lowest
    table[["test_low", "test_high"]] = table[["test_low", "test_high"]].clip(*bounds)
    params = params_table(db, ids).add_prefix(PARAM_PREFIX)
    return pd.concat([table.drop(columns="error"), params, table["error"]], axis=1)


def _successful_refits(db: sqlite3.Connection) -> dict[int, pd.DataFrame]:
    """Return each finalist's refits, if none of them failed.

    A mean over only the seeds that worked would be too good.
    """
    refits = shown_refits(db)
    refits = refits[refits["status"] != Status.TIMED_OUT]
    return {
        int(trial_id): runs
        for trial_id, runs in refits.groupby("trial_id")
        if (runs["status"] == Status.COMPLETED).all() and runs["score"].notna().all()
    }


def _test_columns(runs: pd.DataFrame | None, test_scores: TestScores | None) -> dict[str, Any]:
    if runs is None:
        return {"seeds": 0}
    scores = runs["score"]
    columns = {"test_mean": scores.mean(), "test_std": scores.std(), "seeds": len(scores)}
    if test_scores is None:
        return columns
    extra = pd.DataFrame([json.loads(test)["scores"] for test in runs["test"]]).mean()
    bounds = dict(zip(("test_low", "test_high"), test_scores.interval(), strict=True))
    return extra.add_prefix("test_").to_dict() | columns | bounds
