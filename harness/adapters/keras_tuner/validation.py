"""Keras' `validation_split` and `validation_data`, as ways to choose the validation rows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.splitting.dataset import Dataset, take_rows
from harness.splitting.validation import Folds, GivenFolds, Holdout, Validation


@dataclass(frozen=True)
class LastRows(Validation):
    """The last share of the rows, as `validation_split` takes it. The test rows come after."""

    fraction: float

    def __post_init__(self) -> None:
        if not 0 < self.fraction < 1:
            raise InputError(f"validation_split must lie between 0 and 1, not {self.fraction}")

    def folds(self, dataset: Dataset, seed: int) -> Folds:
        return [self.test_rows(dataset, self.fraction, seed)]

    def test_rows(self, dataset: Dataset, fraction: float, seed: int) -> tuple[Any, Any]:
        is_last = np.arange(dataset.rows) >= math.floor(dataset.rows * (1.0 - fraction))
        if dataset.groups is not None:
            groups = np.asarray(dataset.groups)
            is_last = np.isin(groups, groups[is_last])
        if is_last.all() or not is_last.any():
            raise InputError(f"too few rows or groups to hold out the last {fraction:.0%}")
        return np.flatnonzero(~is_last), np.flatnonzero(is_last)


@dataclass(frozen=True)
class GivenRows(GivenFolds):
    """The rows of `validation_data`, all of them. The test rows come from the training rows."""

    def test_rows(self, dataset: Dataset, fraction: float, seed: int) -> tuple[Any, Any]:
        training = np.flatnonzero(np.asarray(dataset.folds) == -1)
        positions = Dataset(training, training, groups=take_rows(dataset.groups, training))
        sealed = training[Holdout(fraction).folds(positions, seed)[0][1]]
        return np.setdiff1d(np.arange(dataset.rows), sealed), sealed
