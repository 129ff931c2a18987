"""What a task's loader returns, and what its trainable receives."""

import hashlib
import warnings
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import scipy.sparse

from harness.errors import InputError, unknown
from harness.splitting import structured

T = TypeVar("T")


@dataclass(frozen=True)
class Dataset:
    """Features `x` and targets `y`, as arrays, sparse matrices or pandas objects.

    Without `x_test` and `y_test`, the task's `test_size` is split off. `groups`, `times` and
    `folds` have a value per row of `x`. Rows of one group stay on one side of every split.
    `classes` names the classes of a `y` that holds 0, 1, 2 and so on. For a Keras model with
    several inputs or outputs, `x` and `y` may each be a dict or a list of arrays.
    """

    x: Any
    y: Any
    x_test: Any = None
    y_test: Any = None
    groups: Any = None
    groups_test: Any = None
    times: Any = None
    folds: Any = None
    classes: list[Any] | None = None
    times_test: Any = None

    def __post_init__(self) -> None:
        self._pack_nested_tables()
        if (self.x_test is None) != (self.y_test is None):
            raise InputError("a Dataset needs both x_test and y_test, or neither")
        for second in ("y", "groups", "times", "folds", "y_test", "groups_test", "times_test"):
            first = "x_test" if second.endswith("_test") else "x"
            if getattr(self, second) is not None:
                rows, others = count_rows(getattr(self, first)), count_rows(getattr(self, second))
                if rows != others:
                    raise InputError(f"{first} has {rows} rows, but {second} has {others}")

    def _pack_nested_tables(self) -> None:
        """Pack each dict, and each list of arrays that is not a list of rows."""
        for pair in (("x", "y"), ("x_test", "y_test")):
            x, y = (getattr(self, name) for name in pair)
            has_dict = isinstance(x, Mapping) or isinstance(y, Mapping)
            are_parts = count_rows(_first_part(x)) == count_rows(_first_part(y))
            if has_dict or (are_parts and count_rows(x) != count_rows(y)):
                for name in pair:
                    object.__setattr__(self, name, structured.pack(getattr(self, name)))

    @property
    def rows(self) -> int:
        return count_rows(self.x)

    @property
    def target(self) -> Any:
        """`y` without the weights that an adapter may keep beside it."""
        return structured.target_of(self.y)

    def with_numbered_classes(self) -> "Dataset":
        """`y` as 0, 1, 2 and so on, with the labels in `classes`."""
        if self.classes is not None:
            return self
        classes = pd.Index(np.unique(self.target))

        def numbered(y: Any) -> Any:
            labels, row_values = structured.target_and_row_values(y)
            if ((numbers := classes.get_indexer(np.ravel(labels))) < 0).any():
                raise InputError("y_test holds a class that y does not")
            return structured.with_row_values(numbers, row_values)

        y_test = None if self.y_test is None else numbered(self.y_test)
        return replace(self, y=numbered(self.y), y_test=y_test, classes=classes.tolist())

    def digest(self) -> str:
        digest = hashlib.sha256()
        # The times of test rows shape only the bootstrap, and no trial's result.
        for table in (vars(self) | {"times_test": None}).values():
            for part in _hashable_parts(table):
                digest.update(f"{part.dtype}{part.shape}".encode())
                digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()


@dataclass(frozen=True)
class Split:
    """One fold's training and validation rows, already preprocessed. Its arrays are read-only.

    `refit` is true when a finalist trains on all training rows, to be scored on the test rows.
    """

    x_train: Any
    y_train: Any
    x_val: Any
    y_val: Any
    features: list[str] | None = None
    fold: int = 0
    refit: bool = False
    rows: np.ndarray = field(default_factory=lambda: np.array([], int))  # validation's, in `x`
    _cache: dict[Hashable, Any] = field(default_factory=dict, repr=False, compare=False)

    def indicator(self, directions: Mapping[Any, int]) -> tuple[int, ...]:
        """A value per feature: its entry in `directions`, by name or position, or else 0."""
        indicator, names = [0] * np.shape(self.x_train)[1], self.features or []
        for feature, direction in directions.items():
            if isinstance(feature, str) and feature not in names:
                raise ValueError(unknown("feature", feature, names))
            indicator[names.index(feature) if isinstance(feature, str) else feature] = direction
        return tuple(indicator)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, run once per worker and shared by all its trials on this split."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]


def count_rows(table: Any) -> int:
    if table is None:
        return 0
    return table.shape[0] if hasattr(table, "shape") else len(table)


def take_rows(table: Any, rows: np.ndarray) -> Any:
    if table is None:
        return None
    if isinstance(table, pd.DataFrame | pd.Series):
        return table.iloc[rows]
    if scipy.sparse.issparse(table):
        return table.tocsr()[rows]
    if isinstance(table, list | tuple):
        return [table[row] for row in rows]
    return table[rows]


def transform(fitted: Any, x: Any) -> Any:
    """Apply fitted preprocessing, if there is any."""
    with warnings.catch_warnings():
        # Held-out rows are bound to have some, and the encoder was told how to treat them.
        warnings.filterwarnings("ignore", "Found unknown categories")
        return x if fitted is None else fitted.transform(x)


def _first_part(table: Any) -> Any:
    return table[0] if isinstance(table, list | tuple) and structured.is_nested(table) else table


def _hashable_parts(table: Any) -> list[np.ndarray]:
    """Numeric arrays that together determine the table."""
    if table is None:
        return []
    if scipy.sparse.issparse(table):
        rows = table.tocsr()
        return [rows.data, rows.indices, rows.indptr]
    if structured.is_packed(table):
        fields = structured.fields_of(table)
        return [part for each in (list(fields), *fields.values()) for part in _hashable_parts(each)]
    if isinstance(table, pd.DataFrame):
        columns = [table.columns, *(column for _, column in table.items())]
        return [part for column in columns for part in _hashable_parts(column)]
    if isinstance(table, pd.Series | pd.Index) and table.dtype.kind not in "biuf":
        return [pd.util.hash_pandas_object(table.astype("str"), index=False).to_numpy()]
    array = np.asarray(table, dtype=object if isinstance(table, list | tuple) else None)
    if array.dtype.kind in "biuf":
        return [array]
    return [pd.util.hash_array(np.array(list(map(repr, array.ravel())), dtype=object))]
