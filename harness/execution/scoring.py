"""From what a trainable yields to a trial's standing: best step, patience and divergence."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from harness.errors import InputError
from harness.execution.messages import Job
from harness.results.records import Metrics, Scalar, Standing, Status

MAX_TEXT = 1000


class MetricError(InputError):
    """A trainable's result cannot be scored, which no other trial would mend."""


def clean_metrics(result: Any, metric: str) -> Metrics:
    if not isinstance(result, Mapping):
        raise MetricError(
            f"a trainable must return or yield a dict such as {{{metric!r}: 0.5}}, "
            f"not {result!r:.80}"
        )
    metrics = {str(name): _scalar(value) for name, value in result.items()}
    seen = ", ".join(map(repr, metrics)) or "none"
    if metric not in metrics:
        raise MetricError(f"the metric {metric!r} was not reported; the keys were: {seen}")
    if not isinstance(metrics[metric], int | float):
        raise MetricError(
            f"the metric {metric!r} must be a number, not {result[metric]!r:.80}; "
            f"the keys were: {seen}"
        )
    return metrics


def mean_metrics(executions: Sequence[Metrics]) -> Metrics:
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


def advance(standing: Standing, value: float, others: Metrics, job: Job) -> Standing:
    """The standing after one more step, whose objective is `value`."""
    step = standing.steps + 1
    if not math.isfinite(value):
        error = f"{job.metric} is {value}"
        return replace(standing, steps=step, status=Status.DIVERGED, error=error)
    best = standing.score
    if best is None or (value < best if job.mode == "min" else value > best):
        standing = replace(standing, score=value, best_step=step, best_metrics=others)
    stale = job.patience is not None and step - (standing.best_step or 0) >= job.patience
    status = Status.COMPLETED if stale or step == job.max_steps else None
    return replace(standing, steps=step, status=status)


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
