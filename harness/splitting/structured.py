"""Several arrays with the same rows as one structured array, which is split like any other.

A model with several inputs or outputs takes a dict, list or tuple of arrays. `to_structured` makes
a table of one column from it, whose field names keep the nesting. `from_structured` undoes that.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse

from harness.errors import InputError

# The field that holds the targets, in a `y` that also holds weights or other values for each row.
TARGET = "<target>"
BRACKETS = {list: "[{}]", tuple: "({})"}


def is_nested(table: Any) -> bool:
    """Whether this is a dict, list or tuple of arrays."""
    if isinstance(table, list | tuple) and table:
        return all(len(getattr(part, "shape", ())) or is_nested(part) for part in table)
    return isinstance(table, Mapping)


def is_structured(table: Any) -> bool:
    return isinstance(table, np.ndarray) and bool(table.dtype.names) and table.shape[1:] == (1,)


def to_structured(table: Any) -> Any:
    """Nested arrays as one structured array. Anything else is returned as it is."""
    if not is_nested(table):
        return table
    if isinstance(table, Mapping):
        parts = {name: table[name] for name in sorted(table)}
    else:
        brackets = BRACKETS[list if isinstance(table, list) else tuple]
        parts = {brackets.format(at): part for at, part in enumerate(table)}
    arrays = {
        name: part.toarray() if scipy.sparse.issparse(part) else np.asarray(to_structured(part))
        for name, part in parts.items()
    }
    rows = {name: len(array) for name, array in arrays.items()}
    if len(set(rows.values())) != 1:
        raise InputError(f"arrays that belong together must have the same number of rows: {rows}")
    fields = [(name, array.dtype, array.shape[1:]) for name, array in arrays.items()]
    structured = np.empty((max(rows.values()), 1), fields)
    for name, array in arrays.items():
        structured[name][:, 0] = array
    return structured


def from_structured(table: Any) -> Any:
    """The nested arrays that `to_structured` was given. Anything else is returned as it is."""
    if not is_structured(table):
        return table
    parts = {name: from_structured(part) for name, part in fields_of(table).items()}
    for kind, brackets in BRACKETS.items():
        if list(parts) == [brackets.format(at) for at in range(len(parts))]:
            return kind(parts.values())
    return parts


def fields_of(structured: np.ndarray) -> dict[str, np.ndarray]:
    return {
        name: np.ascontiguousarray(structured[name][:, 0]) for name in structured.dtype.names or ()
    }


def with_row_values(target: Any, row_values: Mapping[str, Any]) -> Any:
    """A `y` that also holds other values for each row, such as weights."""
    return to_structured({TARGET: target, **row_values}) if row_values else target


def target_and_row_values(y: Any) -> tuple[Any, dict[str, np.ndarray]]:
    """The two arguments of `with_row_values`. A plain `y` has no other values."""
    if not is_structured(y) or TARGET not in y.dtype.names:
        return y, {}
    fields = fields_of(y)
    return fields.pop(TARGET), fields


def target_of(y: Any) -> Any:
    return target_and_row_values(y)[0]
