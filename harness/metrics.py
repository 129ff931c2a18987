"""Metrics for any task. Each takes the actual values, then the predicted ones.

Classification metrics take classes numbered from 0, and a probability for each class, or for two
classes the second's alone. A NaN among the predictions gives NaN.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

Scorer = TypeVar("Scorer")
SMALLEST_PROBABILITY = 1e-7


def needs_probabilities(scorer: Any) -> Any:
    """Mark a scorer, so that it gets a classifier's `predict_proba` and not its `predict`."""
    scorer.needs_probabilities = True
    return scorer


def _judged(mode: str, low: float | None, high: float | None) -> Callable[[Scorer], Scorer]:
    """Record which way is better, and the range that an interval cannot leave."""

    def mark(scorer: Scorer) -> Scorer:
        vars(scorer).update(mode=mode, bounds=(low, high))
        return scorer

    return mark


@_judged("min", 0, None)
def mse(actual: ArrayLike, predicted: ArrayLike) -> float:
    actual, predicted = _paired(actual, predicted)
    return float(np.mean((predicted - actual) ** 2))


@_judged("min", 0, None)
def rmse(actual: ArrayLike, predicted: ArrayLike) -> float:
    return mse(actual, predicted) ** 0.5


@_judged("min", 0, None)
def mae(actual: ArrayLike, predicted: ArrayLike) -> float:
    actual, predicted = _paired(actual, predicted)
    return float(np.mean(np.abs(predicted - actual)))


@_judged("max", None, 1)
def r2(actual: ArrayLike, predicted: ArrayLike) -> float:
    spread = float(np.var(np.asarray(actual, dtype=float)))
    return 1 - mse(actual, predicted) / spread if spread else np.nan


@_judged("min", 0, 1)
def smape(actual: ArrayLike, forecast: ArrayLike) -> float:
    """The mean of |forecast - actual| / (|actual| + |forecast|), with 0/0 as 0. It lies in 0..1.

    With several outputs, it is the mean of their SMAPEs.
    """
    actual, forecast = _paired(actual, forecast)
    size = np.abs(actual) + np.abs(forecast)
    return float(np.mean(np.abs(forecast - actual) / np.where(size == 0, 1, size)))


@_judged("max", 0, 1)
def forecast_accuracy(actual: ArrayLike, forecast: ArrayLike) -> float:
    """1 minus the mean SMAPE over the outputs."""
    return 1 - smape(actual, forecast)


def log_accuracy_ratio(actual: ArrayLike, forecast: ArrayLike) -> float:
    """The mean of log(forecast / actual): 0 if unbiased. NaN unless every value is above 0."""
    actual, forecast = _paired(actual, forecast)
    if not ((actual > 0) & (forecast > 0)).all():
        return np.nan
    return float(np.mean(np.log(forecast / actual)))


@needs_probabilities
@_judged("max", 0, 1)
def accuracy(actual: ArrayLike, probability: ArrayLike) -> float:
    return float(np.mean(_hits(*_classes(actual, probability))))


@needs_probabilities
@_judged("max", 0, 1)
def balanced_accuracy(actual: ArrayLike, probability: ArrayLike) -> float:
    """The mean over the classes of the share of each that is found."""
    labels, shares = _classes(actual, probability)
    found, sizes = np.bincount(labels, _hits(labels, shares)), np.bincount(labels)
    return float(np.mean(found[sizes > 0] / sizes[sizes > 0]))


@needs_probabilities
@_judged("min", 0, None)
def log_loss(actual: ArrayLike, probability: ArrayLike) -> float:
    labels, shares = _classes(actual, probability)
    of_label = shares[np.arange(len(labels)), labels]
    return float(-np.mean(np.log(np.maximum(of_label, SMALLEST_PROBABILITY))))


@needs_probabilities
@_judged("max", 0, 1)
def auc(actual: ArrayLike, probability: ArrayLike) -> float:
    """The area under the ROC curve. Beyond two classes, the mean of each against the rest."""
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
