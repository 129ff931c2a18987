"""Builds the charts, as dicts that Plotly's JavaScript draws."""

import html
from typing import Any

import numpy as np
import pandas as pd

from harness.reporting.page import plain
from harness.results.digits import EXPONENT_FROM

Figure = dict[str, Any]
COLOURS = {"completed": "#1f6fb2", "pruned": "#b9c0c8", "winner": "#d1495b", "front": "#2a9d8f"}
MAX_POINTS, MAX_CURVES, MAX_CURVE_STEPS = 1500, 150, 200


def figure(title: str, x: str, y: str, traces: list[Any], /, **axes: dict[str, Any]) -> Figure:
    """Build a chart from its title, axis titles and traces. `axes` adds settings for x or y."""
    layout = {
        f"{axis}axis": {
            "title": {"text": label(name)},
            "automargin": True,
            "exponentformat": "none" if _reads_plainly(traces, axis) else "e",
            "hoverformat": ".12~g",  # Plotly's own rounds large numbers, and pads them with zeros
            **axes.get(axis, {}),
        }
        for axis, name in (("x", x), ("y", y))
    }
    return {"title": title, "data": traces, "layout": layout}


def _reads_plainly(traces: list[Any], axis: str) -> bool:
    """Return whether the axis's numbers are short enough to be written without an exponent."""
    sizes = [abs(v) for each in traces for v in each[axis] if isinstance(v, int | float) and v]
    return bool(sizes) and 1 <= max(sizes) < EXPONENT_FROM and min(sizes) >= 1e-4


def label(value: Any) -> Any:
    """Escape text, since Plotly renders some HTML in its labels."""
    return html.escape(value, quote=False) if isinstance(value, str) else value


def trace(x: Any, y: Any, name: str, mode: str = "markers", **style: Any) -> dict[str, Any]:
    points = {"x": list(map(label, plain(x))), "y": list(map(label, plain(y)))}
    return {"type": "scatter", "mode": mode, "name": label(name), **points, **style}


def intervals(names: Any, table: pd.DataFrame, title: str, metric: str) -> Figure:
    """Draw a dot for each row's `test_mean`, with a bar from `test_low` to `test_high`."""
    above, below = table["test_high"] - table["test_mean"], table["test_mean"] - table["test_low"]
    bar = {"array": plain(above), "arrayminus": plain(below), "symmetric": False, "thickness": 1.5}
    colours = [COLOURS["winner"], *[COLOURS["completed"]] * (len(table) - 1)]
    dots = trace(
        table["test_mean"], names, "test", error_x=bar, marker={"color": colours, "size": 9}
    )
    return figure(
        title, f"test {metric}", "", [dots], y={"autorange": "reversed", "type": "category"}
    )


def learning_curves(
    board: pd.DataFrame, history: pd.DataFrame, metric: str, winner: int | None
) -> Figure:
    shown = _sample(board, MAX_CURVES, winner).set_index("trial_id")
    column = metric if metric in history.columns[4:] else f"metric_{metric}"
    history = history[history["trial_id"].isin(shown.index)]
    curves = history.groupby(["trial_id", "step"])[column].mean().reset_index()
    curves["status"] = curves["trial_id"].map(shown["status"])
    traces = []
    groups = {status: curves[curves["status"] == status] for status in ("pruned", "completed")}
    groups["winner"] = curves[curves["trial_id"] == winner]
    for kind, own in groups.items():
        x: list[Any] = []
        y: list[Any] = []
        for _, curve in own.groupby("trial_id"):
            thinned = curve.iloc[:: len(curve) // MAX_CURVE_STEPS + 1]
            x, y = [*x, *thinned["step"], None], [*y, *thinned[column], None]
        name, width = (_winner_name(winner), 2.5) if kind == "winner" else (kind, 1.3)
        traces.append(trace(x, y, name, "lines", line={"color": COLOURS[kind], "width": width}))
    cuts = groups["pruned"].groupby("trial_id").last()
    crosses = {"symbol": "x", "size": 6, "color": "#555"}
    traces.append(trace(cuts["step"], cuts[column], "cut by ASHA", marker=crosses))
    return figure(
        "Learning curves",
        "step",
        metric,
        traces,
        y=_score_axis(curves[column], _must_show(board, winner)),
    )


def best_over_time(board: pd.DataFrame, metric: str, mode: str) -> Figure:
    done = board[board["status"] == "completed"].sort_values("ended_at")
    best = done["score"].cummin() if mode == "min" else done["score"].cummax()
    changed = (best != best.shift()) | (best.index == best.index[-1])
    line = {"shape": "hv", "color": COLOURS["completed"]}
    steps = trace(done["ended_at"][changed], best[changed], "best", "lines+markers", line=line)
    return figure(
        "Best score against time",
        "seconds of search",
        metric,
        [steps],
        y=_score_axis(best, best.iloc[-1:]),
    )


def score_against(
    board: pd.DataFrame, column: str, name: str, metric: str, log: bool, winner: int | None
) -> Figure:
    """Draw each trial's score against one column of the leaderboard."""
    shown = _sample(board.dropna(subset=column), MAX_POINTS, winner)
    is_number = shown[column].dtype.kind in "iuf"
    traces = []
    x = shown[column] if is_number else shown[column].astype("str").str.slice(0, 40)
    groups = {status: shown[shown["status"] == status] for status in ("pruned", "completed")}
    groups["winner"] = shown[shown["trial_id"] == winner]
    for kind, own in groups.items():
        title, size = (_winner_name(winner), 10) if kind == "winner" else (kind, 6)
        names = [f"trial {trial_id}" for trial_id in own["trial_id"]]
        marker = {"color": COLOURS[kind], "size": size}
        traces.append(trace(x[own.index], own["score"], title, text=names, marker=marker))
    x_axis: dict[str, Any] = {"type": "log" if log else "linear"}
    if not is_number:
        x_axis = {"type": "category", "categoryarray": list(map(label, _in_order(x)))}
    return figure(
        name,
        name,
        metric,
        traces,
        x=x_axis,
        y=_score_axis(shown["score"], _must_show(shown, winner)),
    )


def score_against_cost(board: pd.DataFrame, metric: str, mode: str, winner: int | None) -> Figure:
    chart = score_against(board, "seconds", "seconds of training", metric, True, winner)
    by_cost = board[board["status"] == "completed"].sort_values("seconds")
    loss = by_cost["score"] * (1 if mode == "min" else -1)
    front = by_cost[loss < loss.cummin().shift(fill_value=np.inf)]
    line = {"shape": "hv", "color": COLOURS["front"]}
    chart["data"].insert(
        -1,  # under the winner
        trace(front["seconds"], front["score"], "Pareto front", "lines+markers", line=line),
    )
    return chart | {"title": "Score against cost"}


def bars(values: pd.Series, title: str, x: str) -> Figure:
    style = {"type": "bar", "orientation": "h", "marker": {"color": COLOURS["completed"]}}
    traces = [trace(values, values.index, x) | style]
    return figure(title, x, "", traces, y={"autorange": "reversed", "type": "category"})


def task_chart(name: str, table: pd.DataFrame, chart: dict[str, Any]) -> Figure:
    """Draw a `Chart` that a task's `summarize` returned."""
    groups = table.groupby(chart["by"], sort=False) if chart["by"] else [(chart["y"], table)]
    mode = "markers" if chart["kind"] == "scatter" else "lines"
    style = {"type": "bar"} if chart["kind"] == "bar" else {}
    traces = [
        trace(own[chart["x"]], own[chart["y"]], str(key), mode) | style for key, own in groups
    ]
    axes = {axis: {"type": "log"} for axis in "xy" if chart[f"log_{axis}"]}
    return figure(name.replace("_", " ").capitalize(), chart["x"], chart["y"], traces, **axes)


def _winner_name(winner: int | None) -> str:
    return f"winner, trial {winner}"


def _in_order(texts: pd.Series) -> list[str]:
    """Sort the distinct texts: numbers by value, and then the rest."""
    distinct = texts.drop_duplicates()
    return distinct[
        pd.to_numeric(distinct, errors="coerce").sort_values(kind="stable").index
    ].tolist()


def _must_show(board: pd.DataFrame, winner: int | None) -> pd.Series:
    """Return the scores that an axis must include: the winner's and the first trial's."""
    return board["score"][(board["trial_id"] == winner) | (board.index == board.index[0])]


def _sample(board: pd.DataFrame, most: int, winner: int | None) -> pd.DataFrame:
    """Thin a leaderboard to about `most` rows: the best, an even spread, and the winner."""
    if len(board) <= most:
        return board
    rest = np.linspace(most // 3, len(board) - 1, most - most // 3).astype(int)
    kept = {*range(most // 3), *rest, *np.flatnonzero(board["trial_id"] == winner)}
    return board.iloc[sorted(kept)]


def _score_axis(scores: pd.Series, must_show: pd.Series) -> dict[str, Any]:
    """Choose an axis on which a few bad scores do not flatten the rest."""
    scores = scores[np.isfinite(scores.astype(float))]
    low, high = scores.quantile([0.25, 0.75])
    if scores.min() > 0 and high > 10 * scores.min():
        return {"type": "log"}
    usual = scores[scores.between(low - 5 * (high - low), high + 5 * (high - low))]
    if len(usual) == len(scores) or low == high:
        return {}
    low, high = min(usual.min(), must_show.min()), max(usual.max(), must_show.max())
    return {"range": plain([low - (high - low) / 20, high + (high - low) / 20])}
