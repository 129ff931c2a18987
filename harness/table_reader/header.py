"""Finding the header among a file's first rows."""

import csv
import io
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa

from harness.errors import InputError
from harness.table_reader.columns import name_key
from harness.table_reader.dates import count_dates
from harness.table_reader.numerals import WORD, scan

DELIMITERS = [",", ";", "\t", "|"]
# Sniffing is slow, so it sees about this many characters of a wide file.
SNIFFED, FEWEST_LINES = 100_000, 4
YEARS = (1900, 2100)
# So many numbers in rising or falling order are no accident.
LONG_SERIES = 6
Rows = Sequence[Sequence[str]]


def csv_rows(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True)


def split_rows(head: str, delimiter: str) -> list[list[str]]:
    try:
        return [[cell.strip() for cell in row] for row in csv_rows(io.StringIO(head), delimiter)]
    except csv.Error as error:
        raise InputError(f"not a table: {error}") from None


def find_delimiter(head: str, expected: Collection[str]) -> str:
    """The delimiter that shows the most `expected` names, or else the one that fits the rows."""

    def merit(delimiter: str) -> tuple[int, int, int]:
        rows = split_rows(head, delimiter)
        named, width = max((count_names(row, expected), len(row)) for row in rows)
        return named, width, sum(len(row) == width for row in rows)

    merits = {delimiter: merit(delimiter) for delimiter in DELIMITERS if expected}
    if any(named for named, *_ in merits.values()):
        return max(merits, key=merits.__getitem__)
    import clevercsv

    filled = [line for line in io.StringIO(head) if line.strip()]
    sample = "".join(filled[: max(FEWEST_LINES, SNIFFED // max(map(len, filled)))])
    dialect = clevercsv.Sniffer().detect(sample, delimiters=DELIMITERS)
    return dialect.delimiter if dialect and dialect.delimiter else ","


def find_header(rows: Rows, expected: Collection[str]) -> int:
    """The position of the header: the row with the most `expected` names, which are `name_key`s.

    Without any, it is the first row that fills more cells than a title would.
    """
    filled = [sum(map(bool, row)) for row in rows]
    if not any(filled):
        raise InputError("the file is empty")
    widths = Counter(count for count in filled if count)
    usual = max(widths, key=lambda count: (widths[count], count))
    named = {n: count_names(row, expected) for n, row in enumerate(rows) if filled[n] > usual / 2}
    best = max(named, key=named.__getitem__)
    if named[best] > 1 or (named[best] and not _numbers(list(expected))[1].all()):
        return best
    position = next(n for n in named if filled[n] > max(filled) / 2 or filled[n] == usual)
    header = rows[position]
    if cause := _why_data(header, [row for row in rows[position + 1 :] if row != header]):
        raise InputError(f"row {position + 1} {cause}; the table needs a header of column names")
    return position


def count_names(row: Sequence[str], expected: Collection[str]) -> int:
    return len({key for key in map(name_key, row) if key in expected}) if expected else 0


def _why_data(first: Sequence[str], body: Rows) -> str | None:
    """The reason to take the first row for data and not a header, or None."""
    values, is_number = _numbers(first)
    filled = [n for n, cell in enumerate(first) if cell]
    if is_number[filled].all():
        return "holds numbers"
    typed, repeats, overlaps = [], 0, False
    for n in filled:
        below = [row[n] for row in body if n < len(row) and row[n]]
        numbers, are_numbers = _numbers(below)
        if are_numbers.sum() > len(below) / 2:
            if not is_number[n]:
                return None
            typed.append(n)
            overlaps |= bool(((numbers >= YEARS[0]) & (numbers <= YEARS[1])).any())
        elif below and count_dates(pa.array(below[:5])) == len(below[:5]):
            if not count_dates(pa.array([first[n]])):
                return None
            typed.append(n)
        else:
            repeats += first[n] in below
    if typed:
        is_data = repeats or not _is_series(values[typed], overlaps)
    else:
        is_data = len(filled) > 1 and repeats > len(filled) / 2
    return "holds values like the rows below it" if is_data else None


def _is_series(numbers: np.ndarray, years_below: bool) -> bool:
    """Whether numbers could name columns, as years, positions and wavelengths do."""
    steps = np.diff(numbers)
    if np.isnan(numbers).any() or not ((steps > 0).all() or (steps < 0).all()):
        return False
    are_years = ((numbers % 1 == 0) & (numbers >= YEARS[0]) & (numbers <= YEARS[1])).all()
    is_even = len(steps) > 1 and np.allclose(steps, steps[0])
    from_zero = numbers.tolist() == [0, 1]
    return bool(are_years and not years_below) or is_even or from_zero or len(steps) >= LONG_SERIES


def _numbers(cells: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """The cells' values, and which of them are numbers or marks for a missing one."""
    values, shapes = scan(pa.array([cell or None for cell in cells], pa.string()))
    return values, shapes != WORD
