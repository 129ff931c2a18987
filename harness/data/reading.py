"""The one reader of tables, as people really save them."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeAlias

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from harness.data.cells import Numerals, plain_numbers, read_dates, without_marks
from harness.data.columns import check_names
from harness.data.grids import check_size, check_width, sheet_grid, text_grid
from harness.errors import InputError, one_line, unknown

MAX_CELLS = 500_000_000
TableSource: TypeAlias = pd.DataFrame | str | os.PathLike[str]


def read_table(
    source: TableSource,
    *,
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    sheet: str | None = None,
    keep: Callable[[str], bool] = lambda name: True,
) -> pd.DataFrame:
    """Read a CSV, TSV, Parquet or xlsx file, or tidy a DataFrame, into numbers, dates and text.

    `decimal` ("." or ",") and `dates` ("dmy" or "mdy") are needed only where the file does not
    show which it uses. Columns that `keep` rejects are left out unread.
    """
    for name, value, allowed in (("decimal", decimal, ".,"), ("dates", dates, ("dmy", "mdy"))):
        if value not in (None, *allowed):
            raise InputError(unknown(name, value, map(repr, allowed)))
    try:
        table, delimiter = _cells(source, encoding, sheet)
        table = table.rename(columns=lambda name: " ".join(str(name).split()))
        check_names(list(table))
        if not len(table):
            raise InputError("the table has no rows")
        table = table[[name for name in table if keep(name)]]
        return _typed(table, delimiter, decimal, dates).reset_index(drop=True)
    except OSError as error:
        raise InputError(f"{source}: {error.strerror or one_line(error)}") from None
    except InputError as error:
        label = "the DataFrame" if isinstance(source, pd.DataFrame) else source
        raise InputError(f"{label}: {error}") from None


def _cells(
    source: TableSource, encoding: str | None, sheet: str | None
) -> tuple[pd.DataFrame, str | None]:
    if isinstance(source, pd.DataFrame):
        _check_shape(*source.shape)
        return source.reset_index(drop=True), None
    path = Path(source).expanduser()
    check_size(path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix in (".xlsx", ".xlsm"):
        return sheet_grid(path, sheet), None
    if suffix not in (".parquet", ".pq"):
        return text_grid(path, encoding)
    try:
        metadata = pyarrow.parquet.read_metadata(path)
        _check_shape(metadata.num_rows, metadata.num_columns)
        return pd.read_parquet(path).reset_index(drop=True), None
    except pa.ArrowException as error:
        raise InputError(f"not a Parquet file ({one_line(error)})") from None


def _check_shape(rows: int, columns: int) -> None:
    check_width(columns)
    if rows * columns > MAX_CELLS:
        raise InputError(f"{rows:,} x {columns:,} is over the limit of {MAX_CELLS:,} cells")


def _typed(
    table: pd.DataFrame, delimiter: str | None, decimal: str | None, dates: str | None
) -> pd.DataFrame:
    is_text = table.dtypes.map(lambda dtype: dtype == "object" or isinstance(dtype, pd.StringDtype))
    columns, texts, shown = dict(table.items()), {}, set()
    for name in table.columns[is_text]:
        text = columns[name].astype("str")
        if plain := plain_numbers(text):
            columns[name] = plain[0]
            shown |= {"."} if plain[1] else set()
        else:
            texts[name] = without_marks(text.str.strip())
    numerals = {name: found for name, text in texts.items() if (found := Numerals.of(text))}
    shown |= {found.marks[0] for found in numerals.values() if len(found.marks) == 1}
    if decimal is None and len(shown) == 1:
        [decimal] = shown

    def typed(name: str) -> pd.Series:
        if name in numerals:
            # Unless semicolons hint at decimal commas, 1.234 is what it seems.
            plain = delimiter != ";" and not numerals[name].bare.str.contains(",").any()
            return numerals[name].read(decimal or ("." if plain else None))
        if texts[name].isna().all():
            return texts[name].astype("float64")
        found = read_dates(texts[name], dates)
        return texts[name] if found is None else found

    for name in texts:
        try:
            columns[name] = typed(name).reindex(table.index)
        except InputError as error:
            raise InputError(f"column {name!r}, {error}") from None
    return pd.DataFrame(columns, index=table.index)
