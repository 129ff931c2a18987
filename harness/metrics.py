"""Metrics to use as a task's `scorer`. Each takes the actual values, then the predicted ones.

Classification metrics take classes numbered from 0, and a probability for each class. With two
classes, the probability of the second is enough. A NaN among the predictions gives NaN.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

__all__ = [
    "accuracy",
    "auc",
    "balanced_accuracy",
    "forecast_accuracy",
    "log_accuracy_ratio",
    "log_loss",
    "mae",
    "mse",
    "needs_probabilities",
    "r2",
    "rmse",
    "smape",
]

Scorer = TypeVar("Scorer")
SMALLEST_PROBABILITY = 1e-7


def needs_probabilities(scorer: Any) -> Any:
    """Mark a scorer, so that it gets a classifier's `predict_proba` and not its `predict`."""
    scorer.needs_probabilities = True
    return scorer


def _ranked(mode: str, low: float | None, high: float | None) -> Callable[[Scorer], Scorer]:
    """Record which way is better, and the range that an interval cannot leave."""

    def mark(scorer: Scorer) -> Scorer:
        vars(scorer).update(mode=mode, bounds=(low, high))
        return scorer

    return mark


@_ranked("min", 0, None)
def mse(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The mean squared error. Lower is better."""
    actual, predicted = _paired(actual, predicted)
    return float(np.mean((predicted - actual) ** 2))


@_ranked("min", 0, None)
def rmse(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The root of the mean squared error. Lower is better."""
    return mse(actual, predicted) ** 0.5


@_ranked("min", 0, None)
def mae(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The mean absolute error. Lower is better."""
    actual, predicted = _paired(actual, predicted)
    return float(np.mean(np.abs(predicted - actual)))


@_ranked("max", None, 1)
def r2(actual: ArrayLike, predicted: ArrayLike) -> float:
    """The share of the variance that is explained. Higher is better.

    It is NaN if the actual values are all equal.
    """
    spread = float(np.var(np.asarray(actual, dtype=float)))
    return 1 - mse(actual, predicted) / spread if spread else np.nan


@_ranked("min", 0, 1)
def smape(actual: ArrayLike, forecast: ArrayLike) -> float:
    """The symmetric mean absolute percentage error, from 0 to 1. Lower is better.

    It is the mean of `|forecast - actual| / (|actual| + |forecast|)`, with 0/0 as 0. With several
    outputs, it is the mean over them.
    """
    actual, forecast = _paired(actual, forecast)
    size = np.abs(actual) + np.abs(forecast)
    return float(np.mean(np.abs(forecast - actual) / np.where(size == 0, 1, size)))


@_ranked("max", 0, 1)
def forecast_accuracy(actual: ArrayLike, forecast: ArrayLike) -> float:
    """1 minus `smape`. Higher is better."""
    return 1 - smape(actual, forecast)


def log_accuracy_ratio(actual: ArrayLike, forecast: ArrayLike) -> float:
    """The bias of a forecast: the mean of `log(forecast / actual)`, which is 0 if it has none.

    It is NaN unless every value is above 0.
    """
    actual, forecast = _paired(actual, forecast)
    if not ((actual > 0) & (forecast > 0)).all():
        return np.nan
    return float(np.mean(np.log(forecast / actual)))


@needs_probabilities
@_ranked("max", 0, 1)
def accuracy(actual: ArrayLike, probability: ArrayLike) -> float:
    """The share of rows whose most probable class is the right one. Higher is better."""
    return float(np.mean(_hits(*_classes(actual, probability))))


@needs_probabilities
@_ranked("max", 0, 1)
def balanced_accuracy(actual: ArrayLike, probability: ArrayLike) -> float:
    """The recall of each class, averaged over the classes. Higher is better."""
    labels, shares = _classes(actual, probability)
    found, sizes = np.bincount(labels, _hits(labels, shares)), np.bincount(labels)
    return float(np.mean(found[sizes > 0] / sizes[sizes > 0]))


@needs_probabilities
@_ranked("min", 0, None)
def log_loss(actual: ArrayLike, probability: ArrayLike) -> float:
    """The mean negative log of the probability given to the right class. Lower is better.

    Probabilities below 1e-7 count as 1e-7.
    """
    labels, shares = _classes(actual, probability)
    of_label = shares[np.arange(len(labels)), labels]
    return float(-np.mean(np.log(np.maximum(of_label, SMALLEST_PROBABILITY))))


@needs_probabilities
@_ranked("max", 0, 1)
def auc(actual: ArrayLike, probability: ArrayLike) -> float:
    """The area under the ROC curve. Higher is better.

    With more than two classes, it is the mean of each class against the rest.
    """
    labels, shares = _classes(actual, probability)
    present = np.unique(labels)
    if len(present) < 2 or np.isnan(shares).any():
        return np.nan
    areas = []
    for label in present[1:] if shares.shape[1] == 2 else present:
        inside, outside = (np.sort(shares[(labels == label) == side, label]) for side in (1, 0))
        beaten = sum(np.searchsorted(outside, inside, side) for side in ("left", "right"))
        areas.append(np.mean(beaten) / (2 * len(outside)))
    return float(np.mean(areas))


def _paired(actual: ArrayLike, predicted: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Both as (rows, outputs), so that a column never broadcasts against a flat array."""
    first, second = (np.asarray(values, dtype=float) for values in (actual, predicted))
    first, second = first.reshape(len(first), -1), second.reshape(len(second), -1)
    if first.shape != second.shape:
        raise ValueError(f"actual has shape {first.shape}, but predicted has {second.shape}")
    return first, second


def _classes(actual: ArrayLike, probability: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The labels, and the probabilities as (rows, classes)."""
    given, shares = np.asarray(actual).ravel(), np.asarray(probability, dtype=float)
    shares = shares.reshape(len(given), -1)
    shares = np.c_[1 - shares, shares] if shares.shape[1] == 1 else shares
    labels = given.astype(int) if given.dtype.kind in "biuf" else np.array([-1])
    if labels.min() < 0 or labels.max() >= shares.shape[1] or (labels != given).any():
        raise ValueError(f"the classes must be numbered from 0 to {shares.shape[1] - 1}")
    return labels, shares


def _hits(labels: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(shares).any(axis=1), np.nan, shares.argmax(axis=1) == labels)
