"""From what a trainable yields to a trial's state: best step, patience and divergence."""

import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, cast

from harness.errors import InputError
from harness.trials.records import Metrics, Scalar, Status, TrialState

MAX_TEXT = 1000
SPREAD = "score_std"


class MetricError(InputError):
    """A trainable's result cannot be scored."""


def clean_metrics(result: Mapping[str, Any], metric: str) -> Metrics:
    metrics = {str(name): _scalar(value) for name, value in result.items()}
    if isinstance(metrics.get(metric), int | float):
        return metrics
    problem = f"must be a number, not {result[metric]!r:.80}" if metric in result else "is missing"
    seen = ", ".join(map(repr, metrics)) or "none"
    raise MetricError(f"the metric {metric!r} {problem}; the keys were: {seen}")


@dataclass(frozen=True, kw_only=True)
class Objective:
    """Which metric is a trial's score, and when the trial is complete."""

    metric: str
    mode: str
    patience: int | None = None
    scores_last_step: bool = False  # and not the best step

    def advance(
        self, state: TrialState, executions: Sequence[Metrics], last_step: int | None
    ) -> tuple[TrialState, float]:
        """The state after one more step, and that step's objective averaged over `executions`."""
        step, others = state.steps + 1, _mean_metrics(executions)
        value = float(cast(float, others.pop(self.metric)))
        if not math.isfinite(value):
            error = f"{self.metric} is {value}"
            return replace(state, steps=step, status=Status.DIVERGED, error=error), value
        best = None if self.scores_last_step else state.score
        if best is None or (value < best if self.mode == "min" else value > best):
            if len(executions) > 1:
                spread = statistics.pstdev(cast(float, each[self.metric]) for each in executions)
                others = {SPREAD: spread} | others
            state = replace(state, score=value, best_step=step, best_metrics=others)
        state = replace(state, steps=step)
        stale = self.patience is not None and step - (state.best_step or 0) >= self.patience
        if stale or step == last_step:
            state.status = Status.COMPLETED
        return state, value


def timed_out(state: TrialState, timeout: float) -> TrialState:
    return replace(state, status=Status.TIMED_OUT, error=f"over its limit of {timeout:g} s")


def _mean_metrics(executions: Sequence[Metrics]) -> Metrics:
    """Each number's mean over folds and repeats. Text comes from the first that has it."""
    if len(executions) == 1:
        return dict(executions[0])
    means: Metrics = {}
    for name in dict.fromkeys(name for metrics in executions for name in metrics):
        values = [metrics[name] for metrics in executions if metrics.get(name) is not None]
        numbers = [value for value in values if isinstance(value, int | float)]
        if len(numbers) == len(values) and len(set(numbers)) > 1:
            means[name] = sum(numbers) / len(numbers)
        else:
            means[name] = next(iter(values), None)
    return means


def _scalar(value: Any) -> Scalar:
    """A plain value from a Python, NumPy or tensor scalar; anything else as text."""
    if value is None or type(value) in (bool, int, float):
        return value
    if isinstance(value, Integral):
        return int(value)
    if not isinstance(value, str | bytes):
        try:
            return float(value)
        except (TypeError, ValueError, RuntimeError):
            pass
    return str(value)[:MAX_TEXT]
