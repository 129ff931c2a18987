"""A CSV or TSV file as a grid, read block by block so that its text is in memory only once."""

import codecs
import contextlib
import io
import itertools
import lzma
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from pandas.io.common import get_handle

from harness.errors import InputError, one_line
from harness.table_reader.cells import END, Cells, terminated
from harness.table_reader.grids import (
    HEAD_ROWS,
    MAX_CELLS,
    Grid,
    Selection,
    check_shape,
    check_size,
    column_names,
)
from harness.table_reader.header import csv_rows, find_delimiter, find_header, split_rows

READ = 2**18
LONGEST_HEAD = 2**20
# Arrow reads 32 blocks ahead, so they are a small share of the file. A row has to fit in one.
BLOCKS, SMALLEST_BLOCK, LARGEST_BLOCK = 256, 2**17, 2**26
BLOCK_PER_COLUMN = 110  # each column of each block has a fixed cost
# From this many short cells, values of eight bytes would outweigh the file by much.
MANY_CELLS = 5_000_000
DAMAGED = (EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)


def text_grid(path: Path, encoding: str | None, selection: Selection) -> Grid:
    """Read the selected columns of a delimited text file, leaving their cells unparsed."""
    with _opened(path, encoding) as file:
        head = _head(file)
        delimiter = find_delimiter(head, selection.expected)
        rows = split_rows(head, delimiter)
        top = find_header(rows, selection.expected)
        header = _fitted(rows[top], rows[top + 1 :])
        rest = iter(lambda: file.read(READ), "")
        size, longest = _measure(itertools.chain([head], rest), delimiter, len(header))

    # Whether a column with no name counts, and so what it is called, depends on its cells.
    names = [" ".join(name.split()) for name in header]
    block = max(size // BLOCKS, 2 * longest, BLOCK_PER_COLUMN * len(names), SMALLEST_BLOCK)
    stored = {n: bytearray() for n, name in enumerate(names) if not name or selection.keep(name)}
    with _opened(path, encoding) as file:
        records = _Records(file, delimiter, header, top, selection.empty_rows)
        for batch in records.batches(min(block, LARGEST_BLOCK)):
            _append(batch, stored)
    pa.default_memory_pool().release_unused()

    used = [n for n, name in enumerate(names) if name or stored[n].strip(END + b" \t")]
    columns: dict[str, Cells | pd.Series] = {
        name: Cells(stored[n], records.row_number)
        for n, name in zip(used, column_names([names[n] for n in used]), strict=True)
        if n in stored and (names[n] or selection.keep(name))
    }
    compact = MANY_CELLS <= records.count * len(names) > size / 6
    return Grid(columns, records.count, records.last_row, records.row_number, delimiter, compact)


class _Records:
    """The rows below the header, without blank lines and repeats of the header."""

    def __init__(
        self, file: TextIO, delimiter: str, header: list[str], top: int, empty_rows: bool
    ) -> None:
        self.file, self.delimiter, self.header = file, delimiter, header
        self.top, self.empty_rows = top, empty_rows
        self.count, self._last = 0, pa.record_batch([])
        self._ragged: list[int] = []  # their row numbers
        self._dropped: list[int] = []  # their positions among the rows that are not ragged
        self._misfit: Any = None

    @property
    def last_row(self) -> list[str]:
        return [column[-1].as_py().strip() for column in self._last.columns]

    def row_number(self, position: int) -> int:
        for dropped in self._dropped:
            position += dropped <= position
        number = position + self.top + 2
        for ragged in self._ragged:
            number += ragged <= number
        return number

    def batches(self, block: int) -> Iterator[pa.RecordBatch]:
        for batch in filter(len, map(self._data_rows, self._blocks(block))):
            self._last = batch
            yield batch
        if row := self._misfit:
            found = f"{row.actual_columns} fields where the header has {row.expected_columns}"
            raise InputError(f"row {row.number + self.top + 1} has {found}: {row.text!r:.80}")

    def _blocks(self, block: int) -> Iterator[pa.RecordBatch]:
        names = list(map(str, range(len(self.header))))
        for _ in itertools.islice(csv_rows(self.file, self.delimiter), self.top + 1):
            pass
        # Arrow gives a blank line the cells of an empty record, so it has to skip the line itself.
        # With one column, a blank line is how an empty record is written.
        skip_blank_lines = self.empty_rows and len(names) > 1
        stream, last = _Utf8Blocks(self.file), ""
        if not stream.ending:
            return
        try:
            for batch in pyarrow.csv.open_csv(
                stream,
                pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=block),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    newlines_in_values=True,
                    ignore_empty_lines=skip_blank_lines,
                    invalid_row_handler=self._set_aside,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()), check_utf8=False
                ),
            ):
                last = batch.column(len(names) - 1)[-1].as_py() if len(batch) else last
                yield batch
        except pa.ArrowInvalid as error:
            cause = f"a row is over {block:,} bytes long, or a quote is never closed"
            raise InputError(f"{cause} ({one_line(error):.60})") from None
        # Arrow takes all that follows such a quote for the last cell.
        if "\n" in last and not stream.ending.endswith('"'):
            raise InputError(f"the quote before {last!r:.40} is never closed")

    def _set_aside(self, row: Any) -> str:
        if not row.text.replace(self.delimiter, "").strip():
            self._ragged.append(row.number + self.top + 1)
        elif self._misfit is None:
            self._misfit = row
        return "skip"

    def _data_rows(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        unwanted = np.zeros(len(batch), bool)
        if not self.empty_rows:
            unwanted[_rows_equal_to(batch, [""] * len(self.header))] = True
        if len(self.header) > 1:  # a report repeats its header on each page
            unwanted[_rows_equal_to(batch, self.header)] = True
        start = self.count + len(self._dropped)
        self._dropped += (start + np.flatnonzero(unwanted)).tolist()
        self.count += int((~unwanted).sum())
        return batch.filter(~unwanted) if unwanted.any() else batch


class _Utf8Blocks(io.RawIOBase):
    """Text as the UTF-8 that Arrow reads, without the blank lines at its end."""

    def __init__(self, file: TextIO) -> None:
        self._file, self._bytes, self._line_ends = file, bytearray(), ""
        self.ending = ""  # the last character so far that is no line end
        self._fill(1)

    def readable(self) -> bool:
        return True

    def read(self, size: int = READ) -> bytes:
        self._fill(size)
        block = bytes(self._bytes[:size])
        del self._bytes[:size]
        return block

    def _fill(self, size: int) -> None:
        while len(self._bytes) < size and (more := self._file.read(READ)):
            text = self._line_ends + more.replace("\0", "")  # fixed-width exports pad with these
            lines = text.rstrip("\n")
            self._bytes += lines.encode()
            self._line_ends, self.ending = text[len(lines) :], lines[-1:] or self.ending


@contextlib.contextmanager
def _opened(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """The file's text, decompressed if its name ends in .gz, .zip or the like."""
    try:
        codec = codecs.lookup(encoding or "utf-8").name
    except LookupError:
        raise InputError(f"unknown encoding {encoding!r}") from None
    try:
        handles = get_handle(path, "rb", compression="infer", is_text=False)
    except (ValueError, ImportError, *DAMAGED) as error:
        raise InputError(f"cannot decompress it ({one_line(error)})") from None
    try:
        with handles:
            yield io.TextIOWrapper(handles.handle, "utf-8-sig" if codec == "utf-8" else codec)
    except UnicodeError:
        raise _not_text(encoding or "UTF-8", "cp1252") from None
    except DAMAGED as error:
        raise InputError(f"cannot decompress it ({one_line(error)})") from None


def _not_text(wanted: str, example: str) -> InputError:
    return InputError(
        f"not {wanted} text; name its encoding, as in --encoding {example}. "
        "If it is compressed or a workbook, its name must end in .gz, .zip, .xlsx or the like"
    )


def _head(file: TextIO) -> str:
    lines: list[str] = []
    size = filled = 0
    while filled < HEAD_ROWS and size < LONGEST_HEAD and (line := file.readline(LONGEST_HEAD)):
        lines.append(line)
        size, filled = size + len(line), filled + bool(line.strip())
    head = "".join(lines)
    if "\0" in head.partition("\n")[0]:
        raise _not_text("UTF-8", "utf-16")
    if not head.strip():
        raise InputError("the file is empty")
    return head.replace("\0", "")


def _measure(texts: Iterable[str], delimiter: str, width: int) -> tuple[int, int]:
    """Count the bytes in the text and in its longest row. Raises if the table is too large."""
    size = lines = delimiters = quotes = longest = row_start = 0
    check_shape(0, width)
    for text in texts:
        codes = np.frombuffer(text.encode(), "uint8")
        line_ends, marks = (np.flatnonzero(codes == ord(each)) for each in '\n"')
        is_quoted = (quotes + np.searchsorted(marks, line_ends)) % 2 == 1
        row_ends = np.append(row_start, size + line_ends[~is_quoted])
        size, lines, quotes = size + len(codes), lines + len(line_ends), quotes + len(marks)
        row_start, longest = (
            int(row_ends[-1]),
            max(longest, int(np.diff(row_ends, append=size).max())),
        )
        delimiters += int(np.count_nonzero(codes == ord(delimiter)))
        check_size(size)
        # Quoted text can hold either, so neither count alone proves that there are so many cells.
        if min((lines - 1) * width, lines + delimiters) > MAX_CELLS:
            raise InputError(f"it is over the limit of {MAX_CELLS:,} cells")
    return size, longest


def _fitted(header: Sequence[str], body: Sequence[Sequence[str]]) -> list[str]:
    """Pad or trim the header to the rows' width, if they differ only by trailing delimiters."""
    widths = Counter(len(row) for row in body if any(row))
    width = max(widths, key=widths.__getitem__, default=len(header))
    if any(header[width:]) or any(any(row[len(header) :]) for row in body):
        return list(header)
    return [*header, *[""] * width][:width]


def _rows_equal_to(batch: pa.RecordBatch, cells: Sequence[str]) -> np.ndarray:
    positions = np.arange(len(batch))
    for n, cell in enumerate(cells):
        is_equal = pc.equal(pc.utf8_trim_whitespace(batch.column(n).take(positions)), cell)
        positions = positions[is_equal.to_numpy(zero_copy_only=False)]
        if not len(positions):
            break
    return positions


def _append(batch: pa.RecordBatch, stored: dict[int, bytearray]) -> None:
    """Add the batch's cells to the columns at these positions."""
    if not stored:
        return
    data, bounds = terminated(pa.concat_arrays(batch.select(list(stored)).columns))
    spans = itertools.pairwise(bounds[:: len(batch)].tolist())
    for column, (start, stop) in zip(stored.values(), spans, strict=True):
        column += data[start:stop]
