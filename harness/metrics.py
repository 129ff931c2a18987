"""Metrics for any task. Each takes the actual values, then the predicted ones."""

import numpy as np
from numpy.typing import ArrayLike


def mse(actual: ArrayLike, predicted: ArrayLike) -> float:
    actual, predicted = _paired(actual, predicted)
    return float(np.mean((predicted - actual) ** 2))


def rmse(actual: ArrayLike, predicted: ArrayLike) -> float:
    return mse(actual, predicted) ** 0.5


def accuracy(actual: ArrayLike, probability: ArrayLike) -> float:
    """The share of 0/1 labels on the right side of 0.5. NaN if any probability is NaN."""
    actual, probability = _paired(actual, probability)
    return float(np.mean(np.where(np.isnan(probability), np.nan, (probability > 0.5) == actual)))


def _paired(actual: ArrayLike, predicted: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Both as (rows, outputs), so that a column never broadcasts against a flat array."""
    first, second = (np.asarray(values, dtype=float) for values in (actual, predicted))
    first, second = first.reshape(len(first), -1), second.reshape(len(second), -1)
    if first.shape != second.shape:
        raise ValueError(f"actual has shape {first.shape}, but predicted has {second.shape}")
    return first, second
