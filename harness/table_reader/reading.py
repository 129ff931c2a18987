"""The one reader of tables, as people really save them."""

import contextlib
import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TypeAlias, Unpack

import pandas as pd

from harness.errors import InputError, one_line, unknown
from harness.signatures import documents_options, refuse_unknown
from harness.table_reader.cells import MISSING, NAMES, Cells
from harness.table_reader.columns import (
    Names,
    find_column,
    find_columns,
    name_key,
    possible_keys,
    select_named,
)
from harness.table_reader.delimited import text_grid
from harness.table_reader.formats import ColumnFormat, Formats, Kind
from harness.table_reader.grids import (
    Grid,
    Selection,
    check_shape,
    check_size,
    frame_grid,
    parquet_grid,
    sheet_grid,
)
from harness.table_reader.options import ReadOptions
from harness.table_reader.parsing import Rules, parse_grid

TableSource: TypeAlias = pd.DataFrame | str | os.PathLike[str]
# The kinds that a user can declare, and how each is read.
KINDS: dict[str, Kind] = {"number": "number", "date": "date", "category": "text", "text": "text"}
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
UNREAD_ARCHIVES = (".7z", ".rar", ".lz4", ".br", ".z")


@documents_options
def read_table(
    source: TableSource,
    *,
    target: str | None = None,
    keep: Callable[[str], bool] = lambda name: True,
    **options: Unpack[ReadOptions],
) -> pd.DataFrame:
    """Read a table into a DataFrame whose columns are numbers, dates or text.

    Args:
        source: A CSV, TSV, Parquet or Excel file, or a DataFrame to clean up.
        target: The column to predict, if any. In it, text such as `NA` is a class and not a missing
            value.
        keep: `f(column_name)`. Columns for which it is false are not read.

    How each column was read stays with the DataFrame, and is saved with a model that is trained on
    it, so that `predict` reads new rows in the same way.
    """
    refuse_unknown(options, ["target", "keep", *ReadOptions.__annotations__])
    decimal, dates, kinds = options.get("decimal"), options.get("dates"), options.get("kinds")
    _check_options(decimal, dates)
    for kind in (kinds or {}).values():
        if kind not in KINDS:
            raise InputError(unknown("kind", kind, KINDS))
    expected = [] if target is None else [name_key(target)]
    with _naming(source):
        if isinstance(source, pd.DataFrame):
            check_shape(*source.shape)
        grid = _grid(
            source, options.get("encoding"), options.get("sheet"), Selection(keep, expected)
        )
        declared = {
            find_column(name, grid.columns): ColumnFormat(KINDS[kind])
            for name, kind in (kinds or {}).items()
        }
        target = None if target is None else find_column(target, grid.columns)
        return parse_grid(grid, Rules(declared, decimal, dates, target))


def read_like_training(
    source: TableSource,
    formats: Formats,
    names: Collection[str] | None,
    *,
    copied: Names = None,
    every_record: bool = True,
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    sheet: str | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns of these `names`, read by their `formats`, and the `copied` ones as written.

    Without `names`, every column that is not copied is read. Unless `every_record` is set, empty
    rows are skipped and a row of totals is refused, as in training.
    """
    _check_options(decimal, dates)
    wanted, header = set(map(name_key, names or [])) | possible_keys(copied), []

    def keep(name: str) -> bool:
        header.append(name)
        return names is None or name_key(name) in wanted

    with _naming(source):
        grid = _grid(source, encoding, sheet, Selection(keep, wanted, every_record))
        copies = {name: grid.columns[name] for name in find_columns(copied, header)}
        if names is None:
            grid.columns = {n: column for n, column in grid.columns.items() if n not in copies}
        else:
            grid.columns = select_named(grid.columns, names)
        table = parse_grid(grid, Rules(formats, decimal, dates, is_training=not every_record))
    written = {n: c.text(MISSING + NAMES) if isinstance(c, Cells) else c for n, c in copies.items()}
    return table, pd.DataFrame(written, table.index)


def _check_options(decimal: str | None, dates: str | None) -> None:
    for name, value, allowed in (("decimal", decimal, ".,"), ("dates", dates, ("dmy", "mdy"))):
        if value not in (None, *allowed):
            raise InputError(unknown(name, value, map(repr, allowed)))


@contextlib.contextmanager
def _naming(source: TableSource) -> Iterator[None]:
    label = "the DataFrame" if isinstance(source, pd.DataFrame) else source
    try:
        yield
    except OSError as error:
        raise InputError(f"{label}: {error.strerror or one_line(error)}") from None
    except InputError as error:
        raise InputError(f"{label}: {error}") from None


def _grid(
    source: TableSource, encoding: str | None, sheet: str | None, selection: Selection
) -> Grid:
    if isinstance(source, pd.DataFrame):
        grid = frame_grid(source, selection)
    else:
        path = Path(source).expanduser()
        check_size(size := path.stat().st_size)
        if not size:
            raise InputError("the file is empty")
        suffix = path.suffix.lower()
        if suffix in UNREAD_ARCHIVES:
            raise InputError(f"it is compressed as {suffix}; unpack it, or use .gz or .zip")
        if suffix in WORKBOOKS:
            grid = sheet_grid(path, sheet, selection)
        elif suffix in (".parquet", ".pq"):
            grid = parquet_grid(path, selection)
        else:
            grid = text_grid(path, encoding, selection)
    if not grid.rows:
        raise InputError("the table has no rows")
    return grid
