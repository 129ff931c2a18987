"""Builds the leaderboard and the history from the journal."""

import functools
import json
import sqlite3
from collections.abc import Collection, Sequence
from typing import Any

import pandas as pd

from harness.results.journal import read_facts
from harness.trials.records import RANKED, SEARCH, Status

PARAM_PREFIX = "param_"
LEADING = {
    "trial_id": "int64",
    "status": "str",
    "score": "float64",
    "best_step": "Int64",
    "steps": "int64",
    "seconds": "float64",
}
TRAILING = {"ended_at": "float64", "node": "str", "error": "str"}
HISTORY_KEYS = ["trial_id", "fold", "repeat", "step"]
INT64 = range(-(2**63), 2**63)


def leaderboard_table(db: sqlite3.Connection) -> pd.DataFrame:
    """Return a row per ended trial: completed ones by score, then pruned, then the unranked."""
    facts, types = read_facts(db), LEADING | TRAILING
    trials = pd.read_sql_query(
        f"SELECT {', '.join(types)}, params, metrics FROM standings JOIN trials USING (trial_id)"
        " WHERE (stage, round) = (?, ?) AND status IS NOT NULL",
        db,
        params=SEARCH,
        dtype=types,
    )
    params = _spread_params(trials["params"], facts["space"]).add_prefix(PARAM_PREFIX)
    reported = spread_json(trials["metrics"])
    metrics = _rename_clashes(reported, ["rank", "run", *types, *params])
    table = pd.concat([trials[list(LEADING)], params, metrics, trials[list(TRAILING)]], axis=1)

    ranked = table["status"].isin(RANKED)
    order = pd.DataFrame(
        {
            "unranked": ~ranked,
            "pruned": table["status"] == Status.PRUNED,
            "score": table["score"].where(ranked) * (1 if facts["mode"] == "min" else -1),
            "tie_break": pd.to_numeric(reported.get(facts.get("tie_break"), 0), errors="coerce"),
            "trial_id": table["trial_id"],
        }
    )
    table = table.loc[order.sort_values(list(order)).index].reset_index(drop=True)
    table.insert(0, "rank", pd.Series(range(1, ranked.sum() + 1), dtype="Int64"))
    return table


def history_table(db: sqlite3.Connection) -> pd.DataFrame:
    """Return a row per trial, fold, repeat and step, from each trial's last attempt."""
    keys = ", ".join(HISTORY_KEYS)
    steps = pd.read_sql_query(
        f"SELECT {keys}, steps.metrics FROM steps JOIN standings USING (trial_id, attempt)"
        f" WHERE (stage, round) = (?, ?) ORDER BY {keys}",
        db,
        params=SEARCH,
        dtype=dict.fromkeys(HISTORY_KEYS, "int64"),
    )
    metrics = _rename_clashes(spread_json(steps["metrics"]), HISTORY_KEYS)
    return pd.concat([steps[HISTORY_KEYS], metrics], axis=1)


def failure_causes(board: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each distinct error, the most common first."""
    causes = board.groupby(["status", "error"])["trial_id"].agg(trials="size", first_trial="min")
    return causes.sort_values(["trials", "first_trial"], ascending=[False, True]).reset_index()


def params_table(db: sqlite3.Connection, trial_ids: Sequence[int]) -> pd.DataFrame:
    """Return these trials' configs, with a column for each parameter."""
    query = "SELECT params FROM trials WHERE trial_id = ?"
    documents = pd.Series([db.execute(query, [each]).fetchone()[0] for each in trial_ids])
    return _spread_params(documents, read_facts(db)["space"])


def spread_json(documents: pd.Series) -> pd.DataFrame:
    """Turn JSON objects into a table, with a typed column for each key."""
    rows = _parsed(documents)
    names = dict.fromkeys(name for row in rows for name in row)
    columns = {name: _typed([row.get(name) for row in rows]) for name in names}
    return pd.DataFrame(columns, index=documents.index)


def _spread_params(documents: pd.Series, names: Collection[str]) -> pd.DataFrame:
    """Turn JSON configs into a table. A cell is missing only where a parameter does not apply."""
    rows = _parsed(documents)
    columns = {name: _typed(_param_values(rows, name)) for name in names}
    return pd.DataFrame(columns, index=documents.index)


def _param_values(rows: list[dict[str, Any]], name: str) -> list[Any]:
    """Return a parameter's value in each row, as text if the values have mixed types.

    A string that would look like another value, such as "None" beside None, is quoted.
    """
    taken = [row[name] for row in rows if name in row]
    kinds = set(map(type, taken))
    if type(None) not in kinds and (str not in kinds or len(kinds) == 1):
        return [row.get(name) for row in rows]
    others = {_text(value) for value in taken if not isinstance(value, str)}

    def as_text(value: Any) -> str:
        return repr(value) if isinstance(value, str) and value in others else _text(value)

    return [as_text(row[name]) if name in row else None for row in rows]


def _parsed(documents: pd.Series) -> list[dict[str, Any]]:
    return json.loads(f"[{','.join(documents.tolist())}]")


def _typed(values: list[Any]) -> pd.Series:
    kinds = set(map(type, values))
    gaps = type(None) in kinds
    kinds.discard(type(None))
    if kinds == {bool}:
        return pd.Series(values, dtype="boolean" if gaps else "bool")
    if kinds == {int} and all(value is None or value in INT64 for value in set(values)):
        return pd.Series(values, dtype="Int64" if gaps else "int64")
    if kinds <= {int, float}:
        return pd.Series(values, dtype="float64")
    text = functools.cache(_text) if kinds == {str} else _text
    return pd.Series([None if value is None else text(value) for value in values], dtype="str")


def _text(value: Any) -> str:
    text = str(value) if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="backslashreplace").decode()


def _rename_clashes(metrics: pd.DataFrame, taken: Collection[str]) -> pd.DataFrame:
    """Prefix each metric whose name is one of the table's own columns."""

    def free_name(name: str) -> str:
        return free_name(f"metric_{name}") if name in taken or name in metrics else name

    return metrics.rename(columns={name: free_name(name) for name in metrics if name in taken})
