"""What a task's loader returns, and what its trainable receives."""

import hashlib
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import scipy.sparse

from harness.errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Dataset:
    """Features `x` and targets `y`, as arrays, sparse matrices or pandas objects.

    Rows with the same value in `groups` stay on one side of every split. Without `x_test` and
    `y_test`, the task's `test_size` is split off.
    """

    x: Any
    y: Any
    x_test: Any = None
    y_test: Any = None
    groups: Any = None

    def __post_init__(self) -> None:
        if (self.x_test is None) != (self.y_test is None):
            raise InputError("a Dataset needs both x_test and y_test, or neither")
        for first, second in (("x", "y"), ("x", "groups"), ("x_test", "y_test")):
            if getattr(self, second) is not None:
                rows, others = count_rows(getattr(self, first)), count_rows(getattr(self, second))
                if rows != others:
                    raise InputError(f"{first} has {rows} rows, but {second} has {others}")

    def digest(self) -> str:
        digest = hashlib.sha256()
        for table in vars(self).values():
            for part in _hashable_parts(table):
                digest.update(f"{part.dtype}{part.shape}".encode())
                digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()


@dataclass(frozen=True)
class Split:
    """One fold's training and validation rows, already preprocessed. Its arrays are read-only."""

    x_train: Any
    y_train: Any
    x_val: Any
    y_val: Any
    features: list[str] | None = None
    fold: int = 0
    _cache: dict[Hashable, Any] = field(default_factory=dict, repr=False, compare=False)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, run once per worker and shared by all its trials on this split."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]


def count_rows(table: Any) -> int:
    return table.shape[0] if hasattr(table, "shape") else len(table)


def take_rows(table: Any, rows: np.ndarray) -> Any:
    if isinstance(table, pd.DataFrame | pd.Series):
        return table.iloc[rows]
    if scipy.sparse.issparse(table):
        return table.tocsr()[rows]
    if isinstance(table, list | tuple):
        return [table[row] for row in rows]
    return table[rows]


def _hashable_parts(table: Any) -> list[np.ndarray]:
    """Numeric arrays that together determine the table."""
    if table is None:
        return []
    if scipy.sparse.issparse(table):
        rows = table.tocsr()
        return [rows.data, rows.indices, rows.indptr]
    if isinstance(table, pd.DataFrame):
        columns = [table.columns, *(column for _, column in table.items())]
        return [part for column in columns for part in _hashable_parts(column)]
    array = np.asarray(table, dtype=object if isinstance(table, list | tuple) else None)
    if array.dtype.kind in "biuf":
        return [array]
    return [pd.util.hash_array(np.array(list(map(repr, array.ravel())), dtype=object))]
