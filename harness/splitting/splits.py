"""From a data set to the splits that trainables see: test rows out first, then folds."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone

from harness.seeds import derive_seed
from harness.splitting.dataset import Dataset, Split, take_rows, transform
from harness.splitting.structured import target_of
from harness.splitting.validation import Holdout, ValidateOnTest, Validation


def seal_test_rows(
    dataset: Dataset, validation: Validation | None, test_size: float, seed: int
) -> Dataset:
    """Move a share of the rows to the test set, unless the data set came with one."""
    if dataset.x_test is not None or not test_size:
        return dataset
    kept, sealed = (validation or Holdout()).test_rows(
        dataset, test_size, derive_seed(seed, "test")
    )
    training = {
        name: take_rows(getattr(dataset, name), kept)
        for name in ("x", "y", "groups", "times", "folds")
    }
    test = {
        f"{name}_test": take_rows(getattr(dataset, name), sealed)
        for name in ("x", "y", "groups", "times")
    }
    return replace(dataset, **training, **test)


def make_splits(dataset: Dataset, validation: Validation | None, seed: int) -> list[Split]:
    if validation is None:
        return [Split(dataset.x, dataset.y, None, None)]
    if isinstance(validation, ValidateOnTest) and dataset.x_test is not None:
        return [Split(dataset.x, dataset.y, dataset.x_test, dataset.y_test)]
    folds = validation.folds(dataset, derive_seed(seed, "validation"))
    return [split_of(dataset, *rows, fold=fold) for fold, rows in enumerate(folds)]


def split_of(dataset: Dataset, train: np.ndarray, held_out: np.ndarray, fold: int = 0) -> Split:
    x, y = dataset.x, dataset.y
    tables = (
        take_rows(x, train),
        take_rows(y, train),
        take_rows(x, held_out),
        take_rows(y, held_out),
    )
    return Split(*tables, fold=fold, rows=np.asarray(held_out, dtype="int64"))


def preprocessed(split: Split, preprocess: Any) -> tuple[Split, Any]:
    """The split after a copy of `preprocess` is fitted on its training rows, and that copy."""
    if preprocess is None:
        columns = getattr(split.x_train, "columns", None)
        features = None if columns is None else list(map(str, columns))
        return replace(split, features=features, _cache={}), None
    fitted = clone(preprocess)
    x_train = fitted.fit_transform(split.x_train, target_of(split.y_train))
    try:
        features = list(fitted.get_feature_names_out())
    except AttributeError:  # not every transformer names its output
        features = None
    x_val = None if split.x_val is None else transform(fitted, split.x_val)
    return replace(split, x_train=x_train, x_val=x_val, features=features, _cache={}), fitted
