"""Pitchfork review scores (Pinter et al. 2020), as split for Buffalo's course CSE 474."""

from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.compose import ColumnTransformer
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from harness.datasets.sources import FILES
from harness.splitting.dataset import Dataset
from harness.table_reader.reading import read_table

CATEGORICAL = ["artist", "reviewauthor", "recordlabel", "genre"]


def load() -> Dataset:
    """Load the course's training and test rows."""
    return _dataset(read_table(FILES["pitchfork"][0].path()))


def load_with_folds() -> Dataset:
    """Load the same rows from the course's five fold files, with the fold of each."""
    folds = [read_table(file.path()) for file in FILES["pitchfork"][2:]]
    fold_of_row = np.repeat(range(len(folds)), list(map(len, folds)))
    return replace(_dataset(pd.concat(folds, ignore_index=True)), folds=fold_of_row)


def encoder() -> ColumnTransformer:
    """Make an encoder that one-hot encodes categories and standardises the other columns.

    A missing value is a category of its own, and an unseen one is all zeros.
    """
    one_hot = OneHotEncoder(drop="if_binary", handle_unknown="ignore")
    return ColumnTransformer(
        [("categories", one_hot, CATEGORICAL)],
        remainder=StandardScaler(),
        verbose_feature_names_out=False,
    )


def source_column(feature: str) -> str:
    """The column that an encoded feature came from."""
    return feature.partition("_")[0]


def _dataset(train: pd.DataFrame) -> Dataset:
    test = read_table(FILES["pitchfork"][1].path())
    y, y_test = train.pop("score").to_numpy(), test.pop("score").to_numpy()
    return Dataset(train, y, test, y_test)
