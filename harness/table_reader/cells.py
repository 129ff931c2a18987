"""Compact storage for a column of unparsed text, and the spellings of a missing value."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, cached_property

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from harness.errors import InputError

# Marks for a missing value, in lower case. These mean missing in any feature.
MISSING = ("n/a", "n.a.", "nan", "null", "<na>", "#n/a", "#na", "?", "\\n")
# These mean missing among numbers and dates. Among words they are values: NA is also a region.
NAMES = ("na", "nat", "-", "--", "\N{EN DASH}", "\N{EM DASH}")
WORDS = ("none", "nil", "missing", "unknown", ".", "#div/0!", "#value!", "#num!", "#ref!")
LONGEST_MARK = max(map(len, MISSING + NAMES + WORDS))
SAMPLE = 200
EMPTY, NO = pa.scalar(""), pa.scalar(False)
# The byte that ends each stored cell. No UTF-8 text holds it.
END = b"\xff"
# Cells are worked on in pieces of about this many bytes, so that temporary copies stay small.
PIECE = 2**19
# Cells shorter than this take much less memory as indices into their distinct values.
SHORT_CELL = 8


class Cells:
    """The text of one column, in as little memory as it takes in a file.

    `data` holds the cells as `terminated` gives them. `row_number` gives the row in the file for
    a position in the column.
    """

    def __init__(self, data: bytes | bytearray, row_number: Callable[[int], int] = int) -> None:
        self.data, self.row_number, self._count = data, row_number, data.count(END)

    @classmethod
    def of(cls, column: pd.Series, row_number: Callable[[int], int] = int) -> "Cells":
        return cls(bytes(terminated(as_arrow(column))[0]), row_number)

    def __len__(self) -> int:
        return self._count

    def pieces(self, trim: bool = True) -> Iterator[tuple[slice, pa.Array]]:
        """Yield the column in chunks, as (positions, cells). An empty cell is null."""
        start = position = 0
        while start < len(self.data):
            stop = self.data.find(END, start + PIECE) + 1 or len(self.data)
            piece = _cleaned(_split(self.data[start:stop]), trim)
            yield slice(position, position + len(piece)), piece
            start, position = stop, position + len(piece)

    @cached_property
    def sample(self) -> pa.Array:
        """Cells from all over the column that are neither empty nor a mark for missing."""
        if len(self) > SAMPLE:
            found = without_marks(_cleaned(self._spread_cells())).drop_null()
            if len(found) >= SAMPLE / 4:
                return found
        filled = (without_marks(piece).drop_null() for _, piece in self.pieces())
        return _some(pa.concat_arrays(list(map(_some, filled))))

    def _spread_cells(self) -> pa.Array:
        if len(data := self.data) < PIECE / 8:
            return _some(_split(data))
        starts = dict.fromkeys(data.find(END, place) + 1 for place in _spread(len(data)).tolist())
        return _split(b"".join(data[start : data.find(END, start) + 1] for start in starts))

    def at(self, position: int) -> str:
        if position == len(self) - 1:
            return self.data[self.data.rfind(END, 0, -1) + 1 : -1].decode().strip()
        positions, piece = next(each for each in self.pieces() if position < each[0].stop)
        return piece[position - positions.start].as_py() or ""

    def describe(self, position: int) -> str:
        """The cell's row number and text, for an error message."""
        return f"row {self.row_number(position)}: {self.at(position)!r:.60}"

    def marks(self) -> tuple[str, ...]:
        """The marks for a missing value that occur in the column."""
        return tuple(sorted({mark for _, piece in self.pieces() for mark in marks_among(piece)}))

    def text(
        self, names: Collection[str], padded: bool = False, categorical: bool = False
    ) -> pd.Series:
        """The cells as written. A mark for a missing value is missing, unless it is in `names`."""
        marks = tuple(mark for mark in MISSING + NAMES if mark not in names)
        pieces = (without_marks(piece, marks) for _, piece in self.pieces(trim=not padded))
        if categorical and len(self.data) < SHORT_CELL * len(self):
            return pa.chunked_array([piece.dictionary_encode() for piece in pieces]).to_pandas()
        whole = pa.chunked_array([piece.cast(pa.large_string()) for piece in pieces])
        return pd.Series(pd.array(whole, dtype="str"), copy=False)


def terminated(text: pa.Array) -> tuple[memoryview, np.ndarray]:
    """Join the cells into bytes, each followed by `END`. Also returns the cells' offsets."""
    empty, end = (pa.scalar(each, pa.large_binary()) for each in (b"", END))
    cells = pc.binary_join_element_wise(text.cast(pa.large_binary()).fill_null(empty), empty, end)
    _, offsets, data = cells.buffers()
    bounds = np.frombuffer(offsets, "int64", len(cells) + 1)
    return memoryview(data)[: bounds[-1]], bounds


def as_arrow(column: pd.Series) -> pa.Array:
    """The values as text, in one array."""
    text = pa.array(column.astype("str"))
    return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text


def without_marks(text: pa.Array, marks: tuple[str, ...] = MISSING + NAMES + WORDS) -> pa.Array:
    """Replace each mark for a missing value with null."""
    is_mark = pc.is_in(_as_mark(text), _array_of(marks))
    return pc.if_else(is_mark, pa.scalar(None, text.type), text) if is_mark.true_count else text


def marks_among(text: pa.Array) -> tuple[str, ...]:
    """The marks for a missing value that occur in these cells."""
    marks = _array_of(MISSING + NAMES)
    return tuple(marks.filter(pc.is_in(marks, _as_mark(text).cast(pa.string()))).to_pylist())


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Which cells hold the regular expression."""
    found = pc.match_substring_regex(text, pattern)
    return found.fill_null(NO).to_numpy(zero_copy_only=False)


def require_agreement(
    cells: Cells, expected: str, shown: Mapping[str, int], unclear: int, option: str
) -> None:
    """Raise if an ambiguous cell's column uses another convention than the training rows did.

    A convention is a decimal mark or a date order. `expected` is that of training, `shown` has the
    position of a cell that proves each one found here, and `unclear` is the ambiguous cell's.
    """
    for other, position in shown.items():
        if other != expected and expected not in shown:
            raise InputError(
                f"{cells.describe(position)} is not written like the training rows, so "
                f"{cells.at(unclear)!r:.60} is unclear; if the file is right, pass {option} {other}"
            )


@cache
def _array_of(marks: tuple[str, ...]) -> pa.Array:
    return pa.array(marks, pa.string())


def _split(data: bytes | bytearray) -> pa.Array:
    ends = np.flatnonzero(np.frombuffer(data, "uint8") == ord(END))
    offsets = np.concatenate([[0], ends - np.arange(len(ends))], dtype="int32")
    text = pa.py_buffer(data.translate(None, END))
    return pa.StringArray.from_buffers(len(ends), pa.py_buffer(offsets), text)


def _spread(size: int) -> np.ndarray:
    """Sample positions below `size`. Golden-ratio steps avoid matching any period in the rows."""
    return (np.arange(SAMPLE) * 0.6180339887 % 1 * size).astype(int)


def _some(text: pa.Array) -> pa.Array:
    return text if len(text) <= SAMPLE else text.take(_spread(len(text)))


def _cleaned(text: pa.Array, trim: bool = True) -> pa.Array:
    text = pc.utf8_trim_whitespace(text) if trim else text
    is_empty = pc.equal(text, EMPTY)
    return pc.if_else(is_empty, pa.scalar(None, text.type), text) if is_empty.true_count else text


def _as_mark(text: pa.Array) -> pa.Array:
    return pc.ascii_lower(pc.utf8_slice_codeunits(text, 0, LONGEST_MARK + 1))
