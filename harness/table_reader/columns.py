"""Find columns by name, and convert them to numbers, dates or labels."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np
import pandas as pd

from harness.errors import InputError, unknown
from harness.table_reader.cells import Cells
from harness.table_reader.dates import read_dates
from harness.table_reader.formats import ColumnFormat

# A column of words is free text, not a category, if its values are this long and this varied.
TEXT_WORDS, TEXT_DISTINCT_SHARE = 4, 0.3
T = TypeVar("T")
# Names as an option takes them: a list with commas, or several such lists.
Names = str | Sequence[str] | None


def name_key(name: object) -> str:
    """Normalise a column name, so that names match whatever their letter case and spacing."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()


def check_names(names: Sequence[str]) -> None:
    """Raise InputError if two columns have the same name."""
    repeated = pd.Index(names).duplicated()
    if repeated.any():
        raise InputError(f"two columns are named {names[repeated.argmax()]!r}; rename one")


def find_column(name: object, columns: Iterable[object]) -> str:
    """The column with exactly this name, or else the only one with the same `name_key`."""
    names = list(map(str, columns))
    if str(name) in names:
        return str(name)
    alike = [each for each in names if name_key(each) == name_key(name)]
    if len(alike) > 1:
        raise InputError(f"{name!r} could be the column {alike[0]!r} or {alike[1]!r}")
    if not alike:
        raise InputError(unknown("column", name, names))
    return alike[0]


def split_names(names: Names) -> list[str]:
    """Split comma-separated names into a flat list."""
    return [part.strip() for name in _each(names) for part in name.split(",") if part.strip()]


def find_columns(names: Names, columns: Sequence[str]) -> list[str]:
    """The columns that `names` lists. Commas separate names, unless the whole is a column's."""
    known = set(map(name_key, columns))
    parts = ([name] if name_key(name) in known else split_names(name) for name in _each(names))
    return [find_column(name, columns) for part in parts for name in part]


def possible_keys(names: Names) -> set[str]:
    """The `name_key` of every column that `names` could mean, before the columns are known."""
    return set(map(name_key, [*_each(names), *split_names(names)]))


def select_named(columns: Mapping[str, T], names: Iterable[str]) -> dict[str, T]:
    """The entries of these names, in this order and spelling."""
    present = set(map(name_key, columns))
    if missing := [name for name in names if name_key(name) not in present]:
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        raise InputError(f"the data lacks the columns {', '.join(map(repr, missing[:5]))}{more}")
    return {n: columns[n if n in columns else find_column(n, columns)] for n in names}


def select_columns(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The columns of these names, in this order and spelling."""
    positions = select_named({str(name): n for n, name in enumerate(table)}, names)
    return table.iloc[:, list(positions.values())].set_axis(list(positions), axis=1)


def kind_of(column: pd.Series) -> str:
    """Classify a column as "number", "date", "category" or "text"."""
    if column.dtype.kind in "iuf":
        return "number"
    if column.dtype.kind == "M":
        return "date"
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind == "b":
        return "category"
    words = column.dropna().astype("str")
    is_long = (words.str.count(r"\S+").mean() >= TEXT_WORDS) or words.str.contains("://").any()
    return "text" if is_long and words.nunique() > TEXT_DISTINCT_SHARE * len(words) else "category"


def as_numbers(column: pd.Series) -> pd.Series:
    """Convert to floats, with infinity as missing. Raises InputError for any other text."""
    if column.dtype == "float64" and not np.isinf(column.to_numpy()).any():
        return column
    numbers = pd.to_numeric(column, errors="coerce").astype("float64")
    if len(wrong := column[numbers.isna() & column.notna()]):
        raise InputError(f"column {column.name!r} must hold numbers, not {wrong.iloc[0]!r:.60}")
    return numbers.mask(np.isinf(numbers))


def as_dates(column: pd.Series) -> pd.Series:
    """Convert to dates with no time zone, keeping each one's local time."""
    if column.dtype.kind == "M":
        return column.dt.tz_localize(None)
    text = Cells.of(column)
    try:
        return read_dates(text, None, ColumnFormat("date"))[0].set_axis(column.index)
    except InputError as error:
        raise InputError(f"column {column.name!r} must hold dates: {error}") from None


def as_labels(column: pd.Series) -> pd.Series:
    """Normalise labels: "Rock " becomes "rock", 2.0 and "02" become "2", and missing is empty."""
    codes, distinct = pd.factorize(column)
    text = pd.Series(distinct.astype(object), dtype=object).map(name_key).astype("str")
    text = text.str.replace(r"^0*(\d+?)(\.0+)?$", r"\1", regex=True)
    return pd.Series(np.append(text.to_numpy(object), "")[codes], column.index, object, column.name)


def _each(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names or []))
