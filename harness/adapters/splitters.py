"""Validation for `from_sklearn`: by one of scikit-learn's splitters, or by default five folds."""

import copy
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn import model_selection
from sklearn.utils.multiclass import type_of_target

from harness.errors import InputError, Unsupported
from harness.splitting.dataset import Dataset
from harness.splitting.validation import Folds, Holdout, KFold, TimeFolds, Validation

# With these, any rows may be set aside as the test set.
EXCHANGEABLE = (
    *("KFold", "StratifiedKFold", "GroupKFold", "StratifiedGroupKFold"),
    *("RepeatedKFold", "RepeatedStratifiedKFold"),
    *("ShuffleSplit", "StratifiedShuffleSplit", "GroupShuffleSplit"),
    *("LeaveOneOut", "LeavePOut", "LeaveOneGroupOut", "LeavePGroupsOut"),
)


def validation_of(cv: Any, classifier: bool) -> Validation:
    """The validation for scikit-learn's `cv`: None, a number, a splitter, or pairs of positions."""
    if cv is None:
        return DefaultFolds(5, stratify=classifier)
    if isinstance(cv, model_selection.TimeSeriesSplit):
        return TimeSplitter(cv.n_splits, cv)
    is_pairs = isinstance(cv, Iterable) and not hasattr(cv, "split")
    model_selection.check_cv(cv := list(cv) if is_pairs else cv)
    return Splitter(cv, classifier)


@dataclass(frozen=True)
class DefaultFolds(KFold):
    """Shuffled folds that, like scikit-learn's, are stratified only if each row has one class."""

    def folds(self, dataset: Dataset, seed: int) -> Folds:
        return self._suited_to(dataset).folds(dataset, seed)

    def test_rows(self, dataset: Dataset, fraction: float, seed: int) -> tuple[Any, Any]:
        return self._suited_to(dataset).test_rows(dataset, fraction, seed)

    def _suited_to(self, dataset: Dataset) -> KFold:
        return KFold(self.k, stratify=self.stratify and _has_one_class_per_row(dataset))


@dataclass(frozen=True)
class Splitter(Validation):
    """The folds that scikit-learn makes of the training rows."""

    cv: Any
    classifier: bool

    def folds(self, dataset: Dataset, seed: int) -> Folds:
        cv = copy.deepcopy(self.cv)
        splitter = model_selection.check_cv(cv, dataset.y, classifier=self.classifier)
        if getattr(splitter, "random_state", 0) is None and getattr(splitter, "shuffle", True):
            splitter.random_state = seed  # or a resumed run would get other folds
        return list(splitter.split(dataset.x, dataset.y, dataset.groups))

    def test_rows(self, dataset: Dataset, fraction: float, seed: int) -> tuple[Any, Any]:
        known = [getattr(model_selection, name) for name in EXCHANGEABLE]
        if not isinstance(self.cv, Integral) and type(self.cv) not in known:
            raise Unsupported(
                f"cv={type(self.cv).__name__} may depend on the rows' positions, so no test rows "
                "can be set aside; return a Dataset with x_test and y_test, or pass test_size=0"
            )
        # Stratifying would take more groups than leave-one-group-out often has.
        stratify = self.classifier and dataset.groups is None and _has_one_class_per_row(dataset)
        kept, sealed = Holdout(fraction, stratify).test_rows(dataset, fraction, seed)
        return np.sort(kept), np.sort(sealed)  # a splitter that does not shuffle sees their order


@dataclass(frozen=True)
class TimeSplitter(TimeFolds):
    """The folds of a `TimeSeriesSplit`. The test rows are the last."""

    cv: Any = None

    def folds(self, dataset: Dataset, seed: int) -> Folds:
        if dataset.times is not None and not pd.Index(dataset.times).is_monotonic_increasing:
            raise InputError("cv=TimeSeriesSplit needs the rows sorted by their times")
        return list(self.cv.split(dataset.x))


def _has_one_class_per_row(dataset: Dataset) -> bool:
    return type_of_target(dataset.y) in ("binary", "multiclass")
