"""Finding columns by name, and holding them to a type."""

import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from harness.errors import InputError, unknown

# A column of words is free text, not a category, if its values are this long and this varied.
TEXT_WORDS, TEXT_DISTINCT_SHARE = 4, 0.3


def name_key(name: object) -> str:
    """Names that differ only in letter case or spacing are the same name."""
    return " ".join(unicodedata.normalize("NFKC", str(name)).split()).casefold()


def check_names(names: Sequence[str]) -> None:
    repeated = pd.Index(names).duplicated()
    if repeated.any():
        raise InputError(f"two columns are named {names[repeated.argmax()]!r}; rename one")


def find_column(name: object, columns: Iterable[object]) -> str:
    names = list(map(str, columns))
    if str(name) in names:
        return str(name)
    alike = [each for each in names if name_key(each) == name_key(name)]
    if len(alike) > 1:
        raise InputError(f"{name!r} could be the column {alike[0]!r} or {alike[1]!r}")
    if not alike:
        raise InputError(unknown("column", name, names))
    return alike[0]


def select_columns(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    """The columns of these names, in this order and spelling."""
    table = table.rename(columns=str)
    present = set(map(name_key, table))
    if missing := [name for name in names if name_key(name) not in present]:
        more = f" and {len(missing) - 5} more" if len(missing) > 5 else ""
        raise InputError(f"the data lacks the columns {', '.join(map(repr, missing[:5]))}{more}")
    found = [name if name in table else find_column(name, table) for name in names]
    return table[found].set_axis(list(names), axis=1)


def kind_of(column: pd.Series) -> str:
    """One of "number", "date", "category" and "text"."""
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
    """Infinity counts as missing."""
    if column.dtype == "float64" and not np.isinf(column.to_numpy()).any():
        return column
    numbers = pd.to_numeric(column, errors="coerce").astype("float64")
    if len(wrong := column[numbers.isna() & column.notna()]):
        raise InputError(f"column {column.name!r} must hold numbers, not {wrong.iloc[0]!r:.60}")
    return numbers.mask(np.isinf(numbers))


def as_dates(column: pd.Series) -> pd.Series:
    if column.dtype.kind == "M" or column.isna().all():
        return pd.to_datetime(column, utc=True).dt.tz_localize(None)
    dates = pd.to_datetime(column.astype("str"), format="ISO8601", errors="coerce", utc=True)
    if len(wrong := column[dates.isna() & column.notna()]):
        raise InputError(f"column {column.name!r} must hold dates, not {wrong.iloc[0]!r:.60}")
    return dates.dt.tz_localize(None)


def as_labels(column: pd.Series) -> pd.Series:
    """Text in which "Rock" is "rock ", and 2.0 is "2" and "02". A missing value is empty."""
    codes, distinct = pd.factorize(column)
    text = pd.Series(distinct.astype(object), dtype=object).map(name_key).astype("str")
    text = text.str.replace(r"^0*(\d+?)(\.0+)?$", r"\1", regex=True)
    return pd.Series(np.append(text.to_numpy(object), "")[codes], column.index, object, column.name)
