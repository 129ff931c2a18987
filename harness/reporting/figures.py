"""Charts, as the dicts that Plotly's script draws."""

import html
from typing import Any

import numpy as np
import pandas as pd

from harness.reporting.page import plain

Figure = dict[str, Any]
COLOURS = {"completed": "#1f6fb2", "pruned": "#b9c0c8", "accent": "#d1495b"}
MAX_POINTS, MAX_CURVES, MAX_CURVE_STEPS = 1500, 150, 200


def figure(title: str, x: str, y: str, traces: list[Any], /, **axes: dict[str, Any]) -> Figure:
    layout = {
        f"{axis}axis": {
            "title": {"text": label(name)},
            "automargin": True,
            "exponentformat": "e",
            **axes.get(axis, {}),
        }
        for axis, name in (("x", x), ("y", y))
    }
    return {"title": title, "data": traces, "layout": layout}


def label(value: Any) -> Any:
    """Plotly obeys some HTML in its labels."""
    return html.escape(value, quote=False) if isinstance(value, str) else value


def trace(x: Any, y: Any, name: str, mode: str = "markers", **style: Any) -> dict[str, Any]:
    points = {"x": list(map(label, plain(x))), "y": list(map(label, plain(y)))}
    return {"type": "scatter", "mode": mode, "name": label(name), **points, **style}


def intervals(names: Any, table: pd.DataFrame, title: str, metric: str) -> Figure:
    """A dot for each row's `test_mean`, with a bar from `test_low` to `test_high`."""
    above, below = table["test_high"] - table["test_mean"], table["test_mean"] - table["test_low"]
    bar = {"array": plain(above), "arrayminus": plain(below), "symmetric": False, "thickness": 1.5}
    colours = [COLOURS["accent"], *[COLOURS["completed"]] * (len(table) - 1)]
    dots = trace(
        table["test_mean"], names, "test", error_x=bar, marker={"color": colours, "size": 9}
    )
    return figure(
        title, f"test {metric}", "", [dots], y={"autorange": "reversed", "type": "category"}
    )


def learning_curves(board: pd.DataFrame, history: pd.DataFrame, metric: str) -> Figure:
    shown = _sample(board, MAX_CURVES).set_index("trial_id")
    column = metric if metric in history.columns[4:] else f"metric_{metric}"
    history = history[history["trial_id"].isin(shown.index)]
    curves = history.groupby(["trial_id", "step"])[column].mean().reset_index()
    curves["status"] = curves["trial_id"].map(shown["status"])
    traces = []
    groups = {status: curves[curves["status"] == status] for status in ("pruned", "completed")}
    groups["accent"] = curves[curves["trial_id"] == board["trial_id"].iloc[0]]
    for kind, own in groups.items():
        x: list[Any] = []
        y: list[Any] = []
        for _, curve in own.groupby("trial_id"):
            thinned = curve.iloc[:: len(curve) // MAX_CURVE_STEPS + 1]
            x, y = [*x, *thinned["step"], None], [*y, *thinned[column], None]
        name = "best" if kind == "accent" else kind
        traces.append(trace(x, y, name, "lines", line={"color": COLOURS[kind], "width": 1.3}))
    cuts = groups["pruned"].groupby("trial_id").last()
    crosses = {"symbol": "x", "size": 6, "color": "#555"}
    traces.append(trace(cuts["step"], cuts[column], "cut by ASHA", marker=crosses))
    return figure(
        "Learning curves",
        "step",
        metric,
        traces,
        y=_score_axis(curves[column], board["score"].iloc[0]),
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
        y=_score_axis(best, best.iloc[-1]),
    )


def score_against(board: pd.DataFrame, column: str, name: str, metric: str, log: bool) -> Figure:
    shown = _sample(board.dropna(subset=column), MAX_POINTS)
    is_number = shown[column].dtype.kind in "iuf"
    traces = []
    for status in ("pruned", "completed"):
        own = shown[shown["status"] == status]
        x = own[column] if is_number else own[column].astype("str").str.slice(0, 40)
        names = [f"trial {trial_id}" for trial_id in own["trial_id"]]
        traces.append(trace(x, own["score"], status, text=names, marker={"color": COLOURS[status]}))
    x_axis = {"type": "category" if not is_number else "log" if log else "linear"}
    return figure(
        name, name, metric, traces, x=x_axis, y=_score_axis(shown["score"], shown["score"].iloc[0])
    )


def score_against_cost(board: pd.DataFrame, metric: str, mode: str) -> Figure:
    chart = score_against(board, "seconds", "seconds of training", metric, log=True)
    by_cost = board[board["status"] == "completed"].sort_values("seconds")
    loss = by_cost["score"] * (1 if mode == "min" else -1)
    front = by_cost[loss < loss.cummin().shift(fill_value=np.inf)]
    line = {"shape": "hv", "color": COLOURS["accent"]}
    chart["data"].append(
        trace(front["seconds"], front["score"], "Pareto front", "lines+markers", line=line)
    )
    return chart | {"title": "Score against cost"}


def bars(values: pd.Series, title: str, x: str) -> Figure:
    style = {"type": "bar", "orientation": "h", "marker": {"color": COLOURS["completed"]}}
    traces = [trace(values, values.index, x) | style]
    return figure(title, x, "", traces, y={"autorange": "reversed", "type": "category"})


def task_chart(name: str, table: pd.DataFrame, chart: dict[str, Any]) -> Figure:
    groups = table.groupby(chart["by"], sort=False) if chart["by"] else [(chart["y"], table)]
    mode = "markers" if chart["kind"] == "scatter" else "lines"
    style = {"type": "bar"} if chart["kind"] == "bar" else {}
    traces = [
        trace(own[chart["x"]], own[chart["y"]], str(key), mode) | style for key, own in groups
    ]
    axes = {axis: {"type": "log"} for axis in "xy" if chart[f"log_{axis}"]}
    return figure(name.replace("_", " ").capitalize(), chart["x"], chart["y"], traces, **axes)


def _sample(board: pd.DataFrame, most: int) -> pd.DataFrame:
    """The best third, and an even spread of the rest."""
    if len(board) <= most:
        return board
    rest = np.linspace(most // 3, len(board) - 1, most - most // 3).astype(int)
    return board.iloc[[*range(most // 3), *rest]]


def _score_axis(scores: pd.Series, best: float) -> dict[str, Any]:
    """Keeps a few bad scores from flattening the rest. A double click shows them all."""
    scores = scores[np.isfinite(scores.astype(float))]
    low, high = scores.quantile([0.25, 0.75])
    if scores.min() > 0 and high > 10 * scores.min():
        return {"type": "log"}
    usual = scores[scores.between(low - 5 * (high - low), high + 5 * (high - low))]
    if len(usual) == len(scores) or low == high:
        return {}
    low, high = min(usual.min(), best), max(usual.max(), best)
    return {"range": plain([low - (high - low) / 20, high + (high - low) / 20])}
