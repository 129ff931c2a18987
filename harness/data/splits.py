"""From a data set to the splits that trials see: test rows out first, then folds."""

from dataclasses import replace
from typing import Any

from sklearn.base import clone

from harness.data.dataset import Dataset, Split, take_rows
from harness.data.validation import Holdout, ValidateOnTest, Validation
from harness.errors import InputError
from harness.seeds import derive_seed


def seal_test_rows(dataset: Dataset, test_size: float, seed: int) -> Dataset:
    """Move a share of the rows to the test set, unless the data set came with one."""
    if dataset.x_test is not None or not test_size:
        return dataset
    [(kept, sealed)] = Holdout(test_size).folds(dataset, derive_seed(seed, "test"))
    return Dataset(
        take_rows(dataset.x, kept),
        take_rows(dataset.y, kept),
        take_rows(dataset.x, sealed),
        take_rows(dataset.y, sealed),
        None if dataset.groups is None else take_rows(dataset.groups, kept),
    )


def make_splits(
    dataset: Dataset, validation: Validation, preprocess: Any, seed: int
) -> list[Split]:
    if isinstance(validation, ValidateOnTest):
        if dataset.x_test is None:
            raise InputError("ValidateOnTest needs test rows, and test_size is 0")
        splits = [Split(dataset.x, dataset.y, dataset.x_test, dataset.y_test)]
    else:
        folds = validation.folds(dataset, derive_seed(seed, "validation"))
        splits = [
            Split(
                take_rows(dataset.x, train),
                take_rows(dataset.y, train),
                take_rows(dataset.x, held_out),
                take_rows(dataset.y, held_out),
                fold=fold,
            )
            for fold, (train, held_out) in enumerate(folds)
        ]
    return [_preprocessed(split, preprocess) for split in splits]


def _preprocessed(split: Split, preprocess: Any) -> Split:
    if preprocess is None:
        columns = getattr(split.x_train, "columns", None)
        return replace(split, features=None if columns is None else list(map(str, columns)))
    transformer = clone(preprocess)
    x_train = transformer.fit_transform(split.x_train, split.y_train)
    try:
        features = list(transformer.get_feature_names_out())
    except AttributeError:  # not every transformer names its output
        features = None
    x_val = transformer.transform(split.x_val)
    return replace(split, x_train=x_train, x_val=x_val, features=features)
