"""A CSV, TSV or Excel file as a grid of text, under its header."""

import csv
import io
import itertools
import zipfile
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from harness.errors import InputError, one_line, unknown

MAX_BYTES = 2 * 2**30
MAX_COLUMNS = 10_000
DELIMITERS = [",", ";", "\t", "|"]
HEAD_LINES, HEAD_CHARACTERS = 60, 1_000_000


def text_grid(path: Path, encoding: str | None) -> tuple[pd.DataFrame, str]:
    """The cells, indexed by row number, and the delimiter."""
    import clevercsv

    try:
        text = path.read_text(encoding or "utf-8-sig")
    except UnicodeError:
        wanted = encoding or "UTF-8"
        raise InputError(f"not {wanted} text; name its encoding, as in --encoding cp1252") from None
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    if not text.strip():
        raise InputError("the file is empty")
    if "\0" in text:
        raise InputError("not UTF-8 text; name its encoding, as in --encoding utf-16")

    lines = (line for line in io.StringIO(text[:HEAD_CHARACTERS]) if line.strip())
    head = "".join(itertools.islice(lines, HEAD_LINES))
    dialect = clevercsv.Sniffer().detect(head, delimiters=DELIMITERS)
    delimiter = dialect.delimiter if dialect and dialect.delimiter else ","
    try:
        widths = Counter(map(len, csv.reader(io.StringIO(head), delimiter=delimiter)))
    except csv.Error as error:
        raise InputError(f"not a table: {error}") from None
    width = max(widths, key=lambda each: (widths[each], each))
    check_width(width)

    ragged: list[Any] = []

    def set_aside(row: Any) -> str:
        ragged.append(row)
        return "skip"

    names = list(map(str, range(width)))
    grid = pyarrow.csv.read_csv(
        pa.BufferReader(text.encode() + b"\n"),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**26),
        pyarrow.csv.ParseOptions(
            delimiter=delimiter,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    ).to_pandas()
    numbers = np.arange(1, len(grid) + len(ragged) + 1)
    grid.index = np.setdiff1d(numbers, [row.number for row in ragged])
    table, header_row = under_header(grid)
    for row in ragged:
        if row.number > header_row and row.text.replace(delimiter, "").strip():
            found = f"{row.actual_columns} fields where the header has {width}"
            raise InputError(f"row {row.number} has {found}: {row.text!r:.80}")
    return table, delimiter


def sheet_grid(path: Path, sheet: str | None) -> pd.DataFrame:
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(member.file_size for member in archive.infolist()))
        sheets = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    except InputError:
        raise
    except Exception as error:  # each layer of a workbook has errors of its own
        raise InputError(f"not an Excel workbook ({one_line(error)})") from None
    sheets = {name: cells for name, cells in sheets.items() if cells.size}
    if not sheets:
        raise InputError("the file is empty")
    if sheet is not None and sheet not in sheets:
        raise InputError(unknown("sheet", sheet, sheets))
    if sheet is None and len(sheets) > 1:
        raise InputError(f"it has the sheets {', '.join(sheets)}; choose one with --sheet")
    grid = sheets[sheet or next(iter(sheets))].map(str).astype("str")
    check_width(grid.shape[1])
    return under_header(grid.set_axis(grid.index + 1))[0]


def under_header(grid: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """The rows below the header, and its row number. A title fills too few cells to be it."""
    grid = grid.apply(lambda column: column.str.strip())
    filled = grid != ""
    grid = grid.loc[filled.any(axis=1), filled.any(axis=0)]
    if grid.empty:
        raise InputError("the file is empty")
    counts = filled.loc[grid.index[:HEAD_LINES]].sum(axis=1)
    row = int(counts.index[counts > counts.max() / 2][0])
    grid = grid.loc[:, filled.loc[row:, grid.columns].any()]
    header = grid.loc[row]
    if pd.to_numeric(header.str.replace(",", "."), errors="coerce").notna().all():
        raise InputError(f"row {row} holds numbers; the table needs a header of column names")
    names = [name or f"column_{position}" for position, name in enumerate(header, start=1)]
    body = grid.loc[row + 1 :]
    # A report repeats its header on each page.
    body = body[(body != header).any(axis=1)] if len(names) > 1 else body
    return body.set_axis(names, axis=1), row


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{size / 2**30:.1f} GiB is over the limit of {MAX_BYTES >> 30} GiB")


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"{columns:,} columns are over the limit of {MAX_COLUMNS:,}")
