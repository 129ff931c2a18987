"""Writes a run's report.html: the verdict first, then the evidence."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from harness.errors import InputError
from harness.reporting import figures
from harness.reporting.importance import importances
from harness.reporting.page import render, table_data
from harness.results.digits import format_number
from harness.results.folder import replace_file
from harness.results.leaderboard import PARAM_PREFIX, failure_causes
from harness.results.run import Run, RunReference, Snapshot, open_run
from harness.results.summary import describe_score
from harness.results.verdict import trial_names, verdict_lines, why_not_first, winner_id

MAX_PARAMETER_CHARTS = 40
MAX_INTERVALS = 25
PROVENANCE = ("started", "seed", "search_seconds", "options", "hashes", "versions", "hardware")


def report(*runs: RunReference) -> list[Path]:
    """Write report.html in each run folder, also for a run that is still going.

    A report is one file that works offline. It has the verdict, the leaderboard, learning curves,
    parameter importance, failures, and the task's own charts. A run writes one when it ends.

    Args:
        *runs: Run folders, or `Run` objects.

    Returns:
        The path of each report.

    Raises:
        InputError: A path is not a run folder, or its report cannot be written.
    """
    try:
        return [write_report(Snapshot.of(open_run(run))) for run in runs]
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}") from None


def write_report(run: Snapshot) -> Path:
    results, tables = run.results(), run.tables
    info, board, final = results.info, results.leaderboard, results.final
    ranked, charts = board.dropna(subset="rank"), info.get("charts", {})
    searched = [name for name in info["space"] if ranked[PARAM_PREFIX + name].nunique() > 1]
    fixed = [PARAM_PREFIX + name for name, each in info["space"].items() if each["type"] == "fixed"]
    causes, winner = failure_causes(board), winner_id(results)
    page = render(
        "report.html",
        info=info,
        score=describe_score(info),
        verdict_lines=verdict_lines(results),
        why_not_first=why_not_first(results),
        counts=board["status"].value_counts().to_dict(),
        final=None if final is None else table_data(final.drop(columns=fixed)),
        verdict_charts=_verdict_charts(final, info),
        task_charts=[figures.task_chart(name, tables[name], each) for name, each in charts.items()],
        task_tables={name: table_data(each) for name, each in tables.items() if name not in charts},
        leaderboard=table_data(board.drop(columns=fixed)),
        search_charts=_search_charts(run, ranked, searched, winner),
        parameter_charts=[
            _parameter_chart(ranked, name, info, winner) for name in searched[:MAX_PARAMETER_CHARTS]
        ],
        failures=table_data(causes) if len(causes) else None,
        provenance={name: _provenance_lines(info.get(name)) for name in (*PROVENANCE, "space")},
    )
    replace_file(path := run.path / "report.html", page)
    return path


def _verdict_charts(final: pd.DataFrame | None, info: dict[str, Any]) -> list[figures.Figure]:
    if final is None or final["test_low"].isna().all():
        return []
    shown = final.head(MAX_INTERVALS)
    names = trial_names(shown, info["family"])
    return [figures.intervals(names, shown, "Test scores, with 95% intervals", info["metric"])]


def _search_charts(
    run: Run, ranked: pd.DataFrame, searched: list[str], winner: int | None
) -> list[figures.Figure]:
    if not (ranked["status"] == "completed").any():
        return []
    info, charts = run.info, []
    metric, mode = info["metric"], info["mode"]
    if ranked["steps"].max() > 1:
        charts += [figures.learning_curves(ranked, run.history, metric, winner)]
    charts += [figures.best_over_time(ranked, metric, mode)]
    charts += [figures.score_against_cost(ranked, metric, mode, winner)]
    return charts + _importance_charts(ranked, searched, info, winner)


def _importance_charts(
    ranked: pd.DataFrame, searched: list[str], info: dict[str, Any], winner: int | None
) -> list[figures.Figure]:
    """Chart the importance of the winner's parameters.

    Conditional parameters that it lacks are left out: they could get a large share by chance.
    """
    own = ranked.iloc[0] if winner is None else ranked[ranked["trial_id"] == winner].iloc[0]
    names = [name for name in searched if pd.notna(own[PARAM_PREFIX + name])]
    scopes = {"all trials": ranked}
    if info["family"] and own[family := PARAM_PREFIX + info["family"]] != ranked[family].iloc[0]:
        # The best of all trials are then another family's, and say little about the winner's.
        scopes = {"its family's trials": ranked[ranked[family] == own[family]]} | scopes
    for scope, trials in scopes.items():
        varying = [name for name in names if trials[PARAM_PREFIX + name].nunique() > 1]
        if (shares := importances(trials, varying, bool(info.get("tie_break")))) is not None:
            whose = "the top trial's" if winner is None else "the winner's"
            note = f"How much each of {whose} parameters explains which of {scope} did best."
            return [figures.bars(shares.head(20), "Parameter importance", "share") | {"note": note}]
    return []


def _parameter_chart(
    ranked: pd.DataFrame, name: str, info: dict[str, Any], winner: int | None
) -> figures.Figure:
    values = ranked[PARAM_PREFIX + name].dropna()
    is_wide = values.dtype.kind in "iuf" and 0 < 100 * values.min() < values.max()
    is_log = info["space"][name].get("sampling") == "log" or bool(is_wide)
    return figures.score_against(ranked, PARAM_PREFIX + name, name, info["metric"], is_log, winner)


def _provenance_lines(value: Any) -> list[str]:
    if isinstance(value, float):
        return [format_number(value)]
    items = value.items() if isinstance(value, dict) else [(None, value)]
    texts = ((k, v if isinstance(v, str) else json.dumps(v, ensure_ascii=False)) for k, v in items)
    return [f"{name}: {text:.400}" if name else text for name, text in texts]
