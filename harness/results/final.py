"""The finalists' table, built from the journal."""

import json
import sqlite3
from typing import Any

import numpy as np
import pandas as pd

from harness.results.journal import read_facts
from harness.results.records import CONFIRM, REFIT, Status
from harness.results.tables import PARAM_PREFIX, params_table, spread_json
from harness.results.verdict import Evidence, verdicts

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
    "error": "str",
}


def reruns_table(db: sqlite3.Connection, stage: str) -> pd.DataFrame:
    """A row per finalist and fresh seed that has ended. In a refit, `score` is on the test rows."""
    runs = pd.read_sql_query(
        "SELECT trial_id, round AS seed, status, score, best_step, seconds, error, test, metrics"
        " FROM standings WHERE stage = ? AND status != ? ORDER BY trial_id, round",
        db,
        params=(stage, Status.INTERRUPTED),
        dtype={"score": "float64", "error": "str"},
    )
    metrics = spread_json(runs.pop("metrics"))
    return runs.join(metrics.drop(columns=list(runs), errors="ignore"))


def ranked_finalists(db: sqlite3.Connection) -> pd.DataFrame:
    """The finalists by validation mean, the winner first, each with the steps to refit it for.

    One that was not rerun keeps its search score. One that broke on any seed has no mean.
    """
    facts, reruns = read_facts(db), reruns_table(db, CONFIRM)
    rows = []
    for finalist in facts["final"]["finalists"]:
        own = reruns[reruns["trial_id"] == finalist["trial_id"]]
        done = own[own["status"] == Status.COMPLETED]
        broken = own[own["status"].isin([Status.FAILED, Status.DIVERGED])]
        row = finalist | {"validation_mean": finalist["search_score"], "error": None}
        if len(broken):
            row |= {"validation_mean": np.nan, "error": broken["error"].iloc[0]}
        elif len(done):
            steps = round(done["best_step"].median())
            row |= {"validation_mean": done["score"].mean(), "steps": steps}
        rows.append(row)
    ascending = facts["mode"] == "min"
    table = pd.DataFrame(rows).sort_values("validation_mean", ascending=ascending, kind="stable")
    return table.reset_index(drop=True)


def evidence_by_trial(db: sqlite3.Connection) -> dict[int, Evidence]:
    """For each finalist whose model the harness scored, on every seed that it finished."""
    units = read_facts(db).get("final", {}).get("test_units")
    return {
        trial_id: Evidence(
            runs["score"].to_numpy(),
            np.array([json.loads(test)["resampled"] for test in runs["test"]]),
            units,
        )
        for trial_id, runs in _sound_refits(db).items()
        if runs["test"].notna().all()
    }


def final_table(db: sqlite3.Connection) -> pd.DataFrame | None:
    """A row per finalist, the winner first. None until the final stage has ended."""
    facts = read_facts(db)
    if not facts.get("final", {}).get("ended"):
        return None
    table, refits, evidence = ranked_finalists(db), _sound_refits(db), evidence_by_trial(db)
    ids = table["trial_id"].tolist()
    tests = pd.DataFrame([_test_columns(refits.get(i), evidence.get(i)) for i in ids])
    judged = dict.fromkeys(ids[:1] if pd.notna(table["validation_mean"][0]) else [], "winner")
    if ids[0] in evidence:
        rivals = [trial_id for trial_id in ids[1:] if trial_id in evidence]
        found = verdicts(evidence[ids[0]], [evidence[rival] for rival in rivals], facts["mode"])
        judged |= zip(rivals, found, strict=True)
    errors = reruns_table(db, REFIT).groupby("trial_id")["error"].first()
    table["error"] = table["error"].astype("str").fillna(table["trial_id"].map(errors))
    table = pd.concat([table.drop(columns="seeds"), tests], axis=1)
    table["verdict"] = table["trial_id"].map(judged)
    extra = [name for name in tests if name not in COLUMNS]
    table = table.reindex(columns=[*COLUMNS, *extra]).astype(COLUMNS)
    bounds = facts["final"].get("bounds") or (None, None)
    table[["test_low", "test_high"]] = table[["test_low", "test_high"]].clip(*bounds)
    params = params_table(db, ids).add_prefix(PARAM_PREFIX)
    return pd.concat([table.drop(columns="error"), params, table["error"]], axis=1)


def _sound_refits(db: sqlite3.Connection) -> dict[int, pd.DataFrame]:
    """By finalist, leaving out one that broke on any seed: a mean of the rest would flatter it."""
    refits = reruns_table(db, REFIT)
    refits = refits[refits["status"] != Status.TIMED_OUT]
    return {
        int(trial_id): runs
        for trial_id, runs in refits.groupby("trial_id")
        if (runs["status"] == Status.COMPLETED).all()
    }


def _test_columns(runs: pd.DataFrame | None, evidence: Evidence | None) -> dict[str, Any]:
    if runs is None:
        return {"seeds": 0}
    scores = runs["score"]
    columns = {"test_mean": scores.mean(), "test_std": scores.std(), "seeds": len(scores)}
    if evidence is None:
        return columns
    extra = pd.DataFrame([json.loads(test)["scores"] for test in runs["test"]]).mean()
    bounds = dict(zip(("test_low", "test_high"), evidence.interval(), strict=True))
    return extra.add_prefix("test_").to_dict() | columns | bounds
