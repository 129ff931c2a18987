"""Data for comparing solvers: simulated at any size, or read from a user's table."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from harness.errors import InputError, require_whole, unknown
from harness.table_reader.columns import as_labels, find_column, kind_of
from harness.table_reader.reading import read_table

SCALINGS = ("good", "bad")
MAX_CELLS = 10**9
MAX_CATEGORIES = 100


def simulated(
    rows: int = 10_000, features: int | None = None, scaling: str = "good", seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Simulate features and labels of -1 and +1 from a logistic model.

    By default the columns are 1, a random bit and an integer in 18..77, with the weights
    [-9, 3.5, 0.2]. With `features`, they are 1 and then normal columns. With `scaling` "bad", those
    are also correlated, and their scales run from 0.01 to 100.
    """
    require_whole("rows", rows)
    require_whole("features", features or 2, minimum=2)
    if scaling not in SCALINGS:
        raise InputError(unknown("scaling", scaling, SCALINGS))
    if rows * (features or 3) > MAX_CELLS:
        raise InputError(f"{rows:,} x {features or 3:,} is over the limit of {MAX_CELLS:,} cells")
    generator = np.random.default_rng(seed)
    if features is None:
        x = np.c_[np.ones(rows), generator.integers(2, size=rows), generator.integers(18, 78, rows)]
        margins = x @ [-9, 3.5, 0.2]
    else:
        x = generator.standard_normal((rows, features))
        x[:, 0] = 1
        margins = x @ generator.normal(0, 2 / np.sqrt(features), features)
        if scaling == "bad":
            x[:, 2:] += 2 * x[:, 1:2]
            x[:, 1:] *= np.geomspace(0.01, 100, features - 1)
    return x, np.where(generator.random(rows) < expit(margins), 1.0, -1.0)


def from_table(source: Any, target: str | None, **reading: Any) -> tuple[np.ndarray, np.ndarray]:
    """Read features and labels from a table whose `target` column has two classes.

    The features are a column of ones, the numeric columns, and the others coded 1-of-(C-1).
    """
    if target is None:
        raise InputError("name the table's label column with --set target=COLUMN")
    table = read_table(source, **reading)
    if len(gaps := table.columns[table.isna().any()]):
        raise InputError(f"{source}: column {gaps[0]!r} has missing values")
    labels = as_labels(table.pop(find_column(target, table)))
    if labels.nunique() != 2:
        raise InputError(f"{source}: {target!r} must have two classes, not {labels.nunique()}")
    for name in table:
        if kind_of(table[name]) != "number":
            table[name] = as_labels(table[name])
            if table[name].nunique() > MAX_CATEGORIES:
                raise InputError(f"{source}: {name!r} has over {MAX_CATEGORIES} categories")
    x = pd.get_dummies(table, drop_first=True).to_numpy(float)
    return np.c_[np.ones(len(x)), x], np.where(labels == labels.max(), 1.0, -1.0)
