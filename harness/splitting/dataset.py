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
    """The data that a task's loader returns, as arrays, sparse matrices or pandas objects.

    Args:
        x: The features. For a Keras model with several inputs, a dict or a list of arrays.
        y: The targets. For a Keras model with several outputs, a dict or a list of arrays.
        x_test: The test features. Without them, the task's `test_size` is split off from `x`.
        y_test: The test targets.
        groups: A group for each row of `x`. Rows of one group stay on one side of every split.
        groups_test: A group for each test row.
        times: A time for each row of `x`, by which `TimeFolds` orders them.
        folds: A fold for each row of `x`, for `GivenFolds`.
        classes: The names of the classes, if `y` holds 0, 1, 2 and so on.
        times_test: A time for each test row.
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
        """Turn each dict or list of input or output arrays into one structured array."""
        for pair in (("x", "y"), ("x_test", "y_test")):
            x, y = (getattr(self, name) for name in pair)
            has_dict = isinstance(x, Mapping) or isinstance(y, Mapping)
            are_parts = count_rows(_first_part(x)) == count_rows(_first_part(y))
            if has_dict or (are_parts and count_rows(x) != count_rows(y)):
                for name in pair:
                    object.__setattr__(self, name, structured.to_structured(getattr(self, name)))

    @property
    def rows(self) -> int:
        """The number of rows in `x`."""
        return count_rows(self.x)

    @property
    def target(self) -> Any:
        """The targets in `y`, without any sample weights that an adapter keeps with them."""
        return structured.target_of(self.y)

    def with_numbered_classes(self) -> "Dataset":
        """Return a copy whose `y` holds 0, 1, 2 and so on, with the labels in `classes`."""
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
        """Return a hash of the data, by which `resume` notices a change."""
        digest = hashlib.sha256()
        # The times of test rows shape only the bootstrap, and no trial's result.
        for table in (vars(self) | {"times_test": None}).values():
            for part in _hashable_parts(table):
                digest.update(f"{part.dtype}{part.shape}".encode())
                digest.update(np.ascontiguousarray(part).data)
        return digest.hexdigest()


@dataclass(frozen=True)
class Split:
    """One fold's training and validation rows, as a trainable receives them.

    Attributes:
        x_train: The training features, already preprocessed.
        y_train: The training targets.
        x_val: The validation features, already preprocessed.
        y_val: The validation targets.
        features: The names of the features, if they have names.
        fold: The fold's number, from 0.
        refit: True when a finalist is refitted, to be scored on the test rows.
        rows: The positions of the validation rows in the data set's `x`.

    The arrays are read-only, since trials share them.
    """

    x_train: Any
    y_train: Any
    x_val: Any
    y_val: Any
    features: list[str] | None = None
    fold: int = 0
    refit: bool = False
    rows: np.ndarray = field(default_factory=lambda: np.array([], int))
    _cache: dict[Hashable, Any] = field(default_factory=dict, repr=False, compare=False)

    def indicator(self, directions: Mapping[Any, int]) -> tuple[int, ...]:
        """Return a monotonicity constraint for each feature, in the features' order.

        Args:
            directions: 1 or -1 for some features, keyed by name or position. The others get 0.
        """
        indicator, names = [0] * np.shape(self.x_train)[1], self.features or []
        for feature, direction in directions.items():
            if isinstance(feature, str) and feature not in names:
                raise ValueError(unknown("feature", feature, names))
            indicator[names.index(feature) if isinstance(feature, str) else feature] = direction
        return tuple(indicator)

    def cached(self, key: Hashable, compute: Callable[[], T]) -> T:
        """Compute a value once per worker, and share it among the trials on this split.

        Args:
            key: What to keep the value under.
            compute: A function without arguments that returns the value.
        """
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
    if structured.is_structured(table):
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
