"""Read a DataFrame, Parquet file or Excel sheet into a `Grid`, within the limits on size."""

import zipfile
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from harness.errors import InputError, one_line, unknown
from harness.table_reader.cells import Cells
from harness.table_reader.columns import check_names, name_key
from harness.table_reader.formats import Formats, attached_formats
from harness.table_reader.header import count_names, find_header

MAX_BYTES = 2 * 2**30
MAX_COLUMNS = 10_000
MAX_CELLS = 500_000_000
HEAD_ROWS = 60


@dataclass(frozen=True)
class Selection:
    """Which part of a file to read.

    `expected` holds the `name_key`s of columns that the file should have, which show its header.
    With `empty_rows`, a record whose cells are all empty is a row like any other.
    """

    keep: Callable[[str], bool] = lambda name: True
    expected: Collection[str] = ()
    empty_rows: bool = False


@dataclass
class Grid:
    """A table before parsing. A column of text is `Cells`, and one that has a type is a Series.

    `last_row` is the last row's text, in columns that were left out too.
    `compact` asks for the smallest types that lose nothing. `formats` came with a DataFrame.
    """

    columns: dict[str, Cells | pd.Series]
    rows: int
    last_row: Sequence[str]
    row_number: Callable[[int], int] = int
    delimiter: str | None = None
    compact: bool = False
    formats: Formats = field(default_factory=dict)


def frame_grid(table: pd.DataFrame, selection: Selection) -> Grid:
    names = column_names(list(table))
    columns = {
        name: column.reset_index(drop=True)
        for name, (_, column) in zip(names, table.items(), strict=True)
        if selection.keep(name)
    }
    return Grid(
        columns,
        len(table),
        _texts(table[-1:].to_numpy(object).ravel()),
        formats=attached_formats(table),
    )


def parquet_grid(path: Path, selection: Selection) -> Grid:
    try:
        metadata = pyarrow.parquet.read_metadata(path)
        check_shape(metadata.num_rows, metadata.num_columns)
        table = pyarrow.parquet.read_table(path)
        # What pandas saved as its index is a column only for one who asks for it by name.
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        table = table.drop_columns(
            [n for n in index if isinstance(n, str) and name_key(n) not in selection.expected]
        )
        frame = table.to_pandas(
            types_mapper={pa.int64(): pd.Int64Dtype()}.get,  # so that ids with gaps stay exact
            ignore_metadata=True,  # it can name types that pandas cannot make again
            split_blocks=True,
            self_destruct=True,
        )
    except pa.ArrowException as error:
        raise InputError(f"not a Parquet file ({one_line(error)})") from None
    return frame_grid(frame, selection)


def sheet_grid(path: Path, sheet: str | None, selection: Selection) -> Grid:
    cells = _sheet_cells(path, sheet, selection.expected)
    check_shape(len(cells), len(cells[0]))
    head = [[str(_whole(cell)).strip() for cell in row] for row in cells[:HEAD_ROWS]]
    top = find_header(head, selection.expected)
    header, filled = head[top], sum(map(bool, head[top]))

    def is_data(row: list[Any]) -> bool:
        if all(isinstance(cell, str) and not cell.strip() for cell in row):
            return selection.empty_rows
        return filled == 1 or row != cells[top]  # a report repeats its header on each page

    positions = [n for n in range(top + 1, len(cells)) if is_data(cells[n])]
    columns = [
        (name, pd.Series([_whole(cells[n][column]) for n in positions], dtype=object))
        for column, name in enumerate(header)
    ]
    columns = [(name, values) for name, values in columns if name or (values != "").any()]
    names = column_names([name for name, _ in columns])
    kept = {
        name: values.mask(values == "")
        for name, (_, values) in zip(names, columns, strict=True)
        if selection.keep(name)
    }
    last_row = _texts(cells[positions[-1]]) if positions else []
    return Grid(kept, len(positions), last_row, lambda position: positions[position] + 1)


def column_names(header: Sequence[object]) -> list[str]:
    names = [" ".join(str(name).split()) or f"column_{n}" for n, name in enumerate(header, 1)]
    check_names(names)
    return names


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{size / 2**30:.1f} GiB is over the limit of {MAX_BYTES >> 30} GiB")


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{columns:,} columns are over the limit of {MAX_COLUMNS:,}")
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} columns are over the limit of {MAX_CELLS:,} cells"
        )


def _sheet_cells(path: Path, sheet: str | None, expected: Collection[str]) -> list[list[Any]]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(sum(member.file_size for member in archive.infolist()))
        with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as workbook:
            sheets = {
                name: workbook.get_sheet_by_name(name, load_merged_cells=False)
                for name in workbook.sheet_names
            }
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(f"not an Excel workbook ({one_line(error)})") from None
    sheets = {name: each for name, each in sheets.items() if each.height}
    if not sheets:
        raise InputError("the file is empty")
    if sheet is not None and sheet not in sheets:
        raise InputError(unknown("sheet", sheet, sheets))
    if sheet is None and len(sheets) > 1:
        sheet = _only_sheet_with(expected, sheets)
    if sheet is None and len(sheets) > 1:
        raise InputError(f"it has the sheets {', '.join(sheets)}; choose one with --sheet")
    return sheets[sheet or next(iter(sheets))].to_python(skip_empty_area=False)


def _only_sheet_with(expected: Collection[str], sheets: Mapping[str, Any]) -> str | None:
    """The sheet whose first rows name expected columns, if no other's do."""
    heads = {name: each.to_python(nrows=HEAD_ROWS) for name, each in sheets.items()}
    named = [
        name
        for name, rows in heads.items()
        if any(count_names(_texts(row), expected) > len(expected) / 2 for row in rows)
    ]
    return named[0] if len(named) == 1 else None


def _texts(row: Iterable[object]) -> list[str]:
    return [cell.strip() for cell in row if isinstance(cell, str)]


def _whole(cell: Any) -> Any:
    """Convert a whole float to an int, since a spreadsheet stores 2 as 2.0."""
    is_whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return int(cell) if is_whole else cell
