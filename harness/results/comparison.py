"""Computes a comparison: paired tests within a task, and rank tests across tasks.

An entrant is one of the things that are compared: a run, or a model family.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from harness.errors import InputError, unknown
from harness.results.entrants import entrant_names
from harness.results.final import test_scores_by_trial
from harness.results.intervals import CONFIDENCE, verdicts
from harness.results.journal import reading
from harness.results.leaderboard import PARAM_PREFIX
from harness.results.run import Run

COLUMNS = ["task", "metric", "entrant", "rank", "validation_mean", "test_mean", "test_low"]
COLUMNS += ["test_high", "verdict", "trial_id", "search_seconds", "run", "test_rank"]


@dataclass(frozen=True)
class AcrossTasks:
    """How the entrants rank over several tasks.

    Attributes:
        mean_ranks: Each entrant's mean rank, the best first.
        tasks: How many tasks there are.
        p_value: From Friedman's test of whether the entrants differ at all.
        critical_difference: Nemenyi's: mean ranks that are closer cannot be told apart.
    """

    mean_ranks: pd.Series
    tasks: int
    p_value: float
    critical_difference: float


def comparison_table(runs: Sequence[Run], by: str | None) -> pd.DataFrame:
    """Return a row per task and entrant, for the entrant's best trial on validation."""
    if by not in (None, "run", "family"):
        raise InputError(unknown("--by", by, ["run", "family"]))
    blocks = _group_by_task(runs)
    has_families = all(run.info["family"] for run in runs)
    if by == "family" and not has_families:
        raise InputError("--by family needs tasks that have a family=")
    by_family = by == "family" or (by is None and has_families and len(blocks) == len(runs))
    labels = entrant_names(blocks)
    tables = [_rank_block(block, labels, by_family) for block in blocks]
    return pd.concat(tables, ignore_index=True).reindex(columns=COLUMNS).astype({"verdict": "str"})


def across_tasks(table: pd.DataFrame) -> AcrossTasks | None:
    """Rank the entrants that every task has. Return None for fewer than two of either."""
    ranks = table.pivot(index=["task", "metric"], columns="entrant", values="test_rank")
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


def _group_by_task(runs: Sequence[Run]) -> list[list[Run]]:
    """Group the runs that were scored with the same metric on the same rows."""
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


def _rank_block(block: list[Run], labels: dict[Path, str], by_family: bool) -> pd.DataFrame:
    """Rank one block's entrants, and test each against the winner."""
    info = block[0].info
    ascending = info["mode"] == "min"
    table = pd.concat([_best_trials(run, labels[run.path], by_family) for run in block])
    table = table.sort_values("validation_mean", ascending=ascending, kind="stable")
    table = table.drop_duplicates("entrant").reset_index(drop=True)
    basis = "test_mean" if table["test_mean"].notna().all() else "validation_mean"
    table["rank"] = table["validation_mean"].rank(ascending=ascending, method="min").astype("Int64")
    # Across tasks, test scores count: validation favours an entrant that tried more configs.
    table["test_rank"] = table[basis].rank(ascending=ascending)
    paired = table["test_scores"].dropna()
    table["verdict"] = pd.Series({0: "winner"})
    if 0 in paired.index:
        found = verdicts(paired[0], paired[1:].tolist(), info["mode"])
        table.loc[paired.index[1:], "verdict"] = found
    tasks = " / ".join(dict.fromkeys(run.info["task"] for run in block))
    return table.assign(task=tasks, metric=info["metric"])


def _best_trials(run: Run, label: str, by_family: bool) -> pd.DataFrame:
    """Return a run's best trial, or with `by_family` the best of each family."""
    info, table = run.info, run.final
    if table is None:
        table = run.leaderboard.dropna(subset="rank").rename(columns={"score": "validation_mean"})
        table["test_mean"] = math.nan
    if table.empty:
        raise InputError(f"no trial in {run.path} has a rank")
    table["entrant"] = table[PARAM_PREFIX + info["family"]].astype("str") if by_family else label
    table = table.drop_duplicates("entrant")
    with reading(run.path) as db:
        test_scores = table["trial_id"].map(test_scores_by_trial(db))
    return table.assign(
        test_scores=test_scores, run=str(run.path), search_seconds=info.get("search_seconds")
    )
