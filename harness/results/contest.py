"""Runs or families against each other: paired within a task, and by rank across tasks."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from harness.errors import InputError, unknown
from harness.results.final import evidence_by_trial
from harness.results.journal import reading
from harness.results.run import Run
from harness.results.tables import PARAM_PREFIX
from harness.results.verdict import CONFIDENCE, verdicts

COLUMNS = ["task", "metric", "entrant", "rank", "validation_mean", "test_mean", "test_low"]
COLUMNS += ["test_high", "verdict", "trial_id", "search_seconds", "run"]


@dataclass(frozen=True)
class AcrossTasks:
    mean_ranks: pd.Series
    tasks: int
    p_value: float
    critical_difference: float


def contest_table(runs: Sequence[Run], by: str | None) -> pd.DataFrame:
    """A row per task and entrant. Each entrant fields the trial that validation chose."""
    if by not in (None, "run", "family"):
        raise InputError(unknown("--by", by, ["run", "family"]))
    blocks = _blocks(runs)
    has_families = all(run.info["family"] for run in runs)
    if by == "family" and not has_families:
        raise InputError("--by family needs tasks that have a family=")
    by_family = by == "family" or (by is None and has_families and len(blocks) == len(runs))
    labels = _labels(runs, blocks)
    tables = [_judged(block, labels, by_family) for block in blocks]
    return pd.concat(tables, ignore_index=True).reindex(columns=COLUMNS).astype({"verdict": "str"})


def across_tasks(table: pd.DataFrame) -> AcrossTasks | None:
    """Friedman's test and Nemenyi's critical difference, for the entrants that every task has."""
    ranks = table.pivot(index=["task", "metric"], columns="entrant", values="rank")
    ranks = ranks.dropna(axis=1).rank(axis=1)
    tasks, entrants = ranks.shape
    if tasks < 2 or entrants < 2:
        return None
    from scipy import stats

    if (ranks.nunique(axis=1) == 1).all():
        p_value = 1.0
    elif entrants == 2:  # Friedman's test of two is the sign test
        wins = (ranks == 1).sum()
        p_value = stats.binomtest(int(wins.iloc[0]), int(wins.sum())).pvalue
    else:
        p_value = stats.friedmanchisquare(*ranks.T.to_numpy()).pvalue
    quantile = stats.studentized_range.ppf(CONFIDENCE, entrants, math.inf)
    difference = quantile * math.sqrt(entrants * (entrants + 1) / (12 * tasks))
    return AcrossTasks(ranks.mean().sort_values(), tasks, float(p_value), float(difference))


def _blocks(runs: Sequence[Run]) -> list[list[Run]]:
    """Runs that were scored the same way on the same rows."""
    blocks = defaultdict(list)
    first_of_task: dict[str, tuple[Run, dict[str, Any]]] = {}
    for run in runs:
        info = run.info
        scored = {
            "data": info["hashes"]["data"] or info["task"],
            "splits": info["hashes"]["splits"],
        }
        scored |= {"metrics": (info["metric"], info["mode"])}
        other, theirs = first_of_task.setdefault(info["task"], (run, scored))
        if differing := [name for name in scored if scored[name] != theirs[name]]:
            raise InputError(
                f"{other.path} and {run.path} have different {differing[0]}, so their scores "
                "cannot be paired. Compare runs with the same data, --seed and metric."
            )
        blocks[tuple(scored.values())].append(run)
    return list(blocks.values())


def _labels(runs: Sequence[Run], blocks: list[list[Run]]) -> dict[Path, str]:
    """Each run by what sets it apart, so that the same setting has one name in every task."""
    traits = {run.path: _traits(run.info) for run in runs}
    varying = [
        name
        for name in dict.fromkeys(name for own in traits.values() for name in own)
        if any(len({repr(traits[run.path].get(name)) for run in block}) > 1 for block in blocks)
    ]
    by_traits = {
        path: " ".join(f"{name}={own.get(name, 'default')}" for name in varying)
        for path, own in traits.items()
    }
    for labels in (by_traits, {path: path.resolve().name for path in traits}):
        tell_apart = all(len({labels[run.path] for run in block}) == len(block) for block in blocks)
        if tell_apart and all(labels.values()):
            return labels
    return {path: str(path) for path in traits}


def _traits(info: dict[str, Any]) -> dict[str, Any]:
    request = info.get("request", {})
    space, settings = request.get("space"), request.get("set") or {}
    options = ("search", "scheduler", "trials", "max_steps", "repeats")
    return {
        "task": info["task"],
        "space": Path(space).stem if isinstance(space, str) else "own",
        **{name: info["options"][name] for name in options},
        "seed": info["seed"],
        **{name: each.get("value", each.get("values")) for name, each in settings.items()},
    }


def _judged(block: list[Run], labels: dict[Path, str], by_family: bool) -> pd.DataFrame:
    info = block[0].info
    ascending = info["mode"] == "min"
    table = pd.concat([_entries(run, labels[run.path], by_family) for run in block])
    table = table.sort_values("validation_mean", ascending=ascending, kind="stable")
    table = table.drop_duplicates("entrant").reset_index(drop=True)
    basis = "test_mean" if table["test_mean"].notna().all() else "validation_mean"
    table["rank"] = table[basis].rank(ascending=ascending)
    paired = table["evidence"].dropna()
    table["verdict"] = pd.Series({0: "winner"})
    if 0 in paired.index:
        found = verdicts(paired[0], paired[1:].tolist(), info["mode"])
        table.loc[paired.index[1:], "verdict"] = found
    tasks = " / ".join(dict.fromkeys(run.info["task"] for run in block))
    return table.assign(task=tasks, metric=info["metric"])


def _entries(run: Run, label: str, by_family: bool) -> pd.DataFrame:
    info, table = run.info, run.final
    if table is None:
        table = run.leaderboard.dropna(subset="rank").rename(columns={"score": "validation_mean"})
        table["test_mean"] = math.nan
    if table.empty:
        raise InputError(f"no trial in {run.path} has a rank")
    table["entrant"] = table[PARAM_PREFIX + info["family"]].astype("str") if by_family else label
    table = table.drop_duplicates("entrant")
    with reading(run.path) as db:
        evidence = table["trial_id"].map(evidence_by_trial(db))
    return table.assign(
        evidence=evidence, run=str(run.path), search_seconds=info.get("search_seconds")
    )
