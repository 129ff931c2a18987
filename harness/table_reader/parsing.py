"""Parse a grid's cells into numbers, dates and text.

A column with a known format is read by it. For any other, the format is decided from its cells.
"""

import contextlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Number

import numpy as np
import pandas as pd
import pyarrow as pa

from harness.errors import InputError
from harness.table_reader.cells import NAMES, Cells, matches
from harness.table_reader.dates import SERIAL, are_serials, count_dates, from_serials, read_dates
from harness.table_reader.formats import ColumnFormat, Formats, attach_formats, format_of
from harness.table_reader.grids import Grid
from harness.table_reader.non_data_rows import SUMMARY, refuse_notes, refuse_totals
from harness.table_reader.numerals import WORD, Numerals, unit_of, words_among

# With this share of dates, or of numbers in a target, the other cells are taken for mistakes.
NEARLY_ALL = 0.9
FEWEST_EXAMPLES = 4
USUAL_MARK = {",": ".", ";": ","}  # for each delimiter
TRUTH = {"true": True, "false": False, "1": True, "0": False, "yes": True, "no": False}
CODE = re.compile(r"0\d+")
SWAP_MARKS = str.maketrans(".,", ",.")
MASKED = (pd.arrays.IntegerArray, pd.arrays.FloatingArray, pd.arrays.BooleanArray)


@dataclass(frozen=True)
class Rules:
    """The formats and options that are known before any cell is parsed.

    `decimal` and `dates` are the user's options. In the `target`, any text can name a class.
    Unless `is_training`, a last row counts as totals only if it is labelled so, since the table
    may be a few rows that add up by chance.
    """

    formats: Formats
    decimal: str | None = None
    dates: str | None = None
    target: str | None = None
    is_training: bool = True


def parse_grid(grid: Grid, rules: Rules) -> pd.DataFrame:
    """The table, with its formats attached. Takes the columns out of `grid`, to free them."""
    return _Parser(grid, rules).table()


class _Parser:
    def __init__(self, grid: Grid, rules: Rules) -> None:
        self.grid, self.rules = grid, rules
        self.columns: dict[str, pd.Series] = {}
        self.formats: dict[str, ColumnFormat] = {}
        self.numbers: dict[str, np.ndarray] = {}
        self.end_words: dict[int, dict[str, str]] = {}
        self.marks_shown: set[str] = set()
        self.money: set[str] = set()
        # Columns whose decimal mark has to come from the rest of the file.
        self.waiting: dict[str, tuple[Numerals, bool]] = {}
        # For each decimal mark of training: a column that now shows the other mark, and an
        # ambiguous cell that was read with training's.
        self.contradicted: dict[str, str] = {}
        self.assumed: dict[str, str] = {}

    def table(self) -> pd.DataFrame:
        names = list(self.grid.columns)
        for name in names:
            with _errors_naming(name):
                self._read(name, self.grid.columns.pop(name))
        for name, (numerals, is_mixed) in self.waiting.items():
            with _errors_naming(name):
                self._keep_numbers(name, numerals, self._file_mark(name, numerals), is_mixed)
        for trained in self.contradicted.keys() & self.assumed.keys():
            raise InputError(
                f"{self.assumed[trained]} could have a decimal mark or a thousands mark, since "
                f"{self.contradicted[trained]!r} is not written as in training; say which is "
                "decimal with --decimal . or --decimal ,"
            )
        if mark := self._file_mark():
            for name, each in self.formats.items():
                if each.kind in ("number", "mixed") and not each.decimal and name not in self.money:
                    self.formats[name] = replace(each, decimal=mark)
        columns = {name: self.columns[name] for name in names}
        table = pd.DataFrame(columns, pd.RangeIndex(self.grid.rows), copy=False)
        refuse_notes(self.end_words, self.numbers, table, self.grid)
        refuse_totals(self.numbers, self.grid, needs_label=not self.rules.is_training)
        attach_formats(table, self.formats)
        return table

    def _read(self, name: str, column: Cells | pd.Series) -> None:
        known, has_floats = self.rules.formats.get(name), False
        if isinstance(column, pd.Series):
            column = _with_numpy_type(column)
            if self._keep_typed(name, column, known):
                return
            is_number = not known or known.kind in ("number", "mixed")
            mark = (known and (self.rules.decimal or known.decimal)) or "."
            text, has_floats = _as_text(column, mark if is_number else ".")
            column = Cells.of(text, self.grid.row_number)
        known = known or self._decide(name, column)
        if known.kind == "date":
            self.columns[name], self.formats[name] = read_dates(column, self.rules.dates, known)
        elif known.kind == "boolean":
            self.columns[name], self.formats[name] = _booleans(column), known
        elif known.kind == "text":
            self._keep_text(name, column, known)
        else:
            self._read_numbers(name, Numerals(column, known.unit), known, has_floats and mark)

    def _decide(self, name: str, cells: Cells) -> ColumnFormat:
        """The kind that a sample suggests. A column of numbers may yet turn out to be mixed."""
        sample = cells.sample
        if not len(sample):
            return ColumnFormat("text" if cells.text(NAMES).nunique(dropna=False) > 1 else "number")
        if unit := unit_of(sample):
            return ColumnFormat("number", unit=unit)
        is_word = words_among(sample)
        dates = count_dates(sample.filter(is_word)) if is_word.any() else 0
        if dates and _nearly_all(dates + matches(sample, SERIAL).sum(), len(sample)):
            return ColumnFormat("date")
        if is_word.mean() >= 0.5:
            return ColumnFormat("text")
        if any(map(CODE.fullmatch, sample.to_pylist())):  # codes such as 007
            has_fractions = matches(sample, r"\d[.,]\d").any() and name != self.rules.target
            return ColumnFormat("mixed" if has_fractions else "text")
        return ColumnFormat("number")

    def _keep_typed(self, name: str, column: pd.Series, known: ColumnFormat | None) -> bool:
        """Keep a column whose type is already right. False if it has to be read as text."""
        is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
        if column.dtype == "str" or (column.dtype.kind in "Om" and not is_categorical):
            return False
        own = format_of(column, self.grid.formats.get(name))
        if own is None or (
            known and (is_categorical or known.kind != own.kind or own.kind in ("text", "mixed"))
        ):
            return False
        if known and known.zone and getattr(column.dtype, "tz", None):
            column = column.dt.tz_convert(known.zone)
        self.columns[name], self.formats[name] = column, own
        if own.kind == "number" and not is_categorical:
            self._keep_values(name, column.to_numpy(), own)
        return True

    def _keep_text(self, name: str, cells: Cells, known: ColumnFormat) -> None:
        if (names := known.names) is None:
            is_declared = name == self.rules.target or name in self.rules.formats
            names = tuple(mark for mark in cells.marks() if is_declared or mark in NAMES)
        self.columns[name] = cells.text(names, known.padded, categorical=self.grid.compact)
        self.formats[name] = replace(known, names=names)

    def _read_numbers(
        self, name: str, numerals: Numerals, known: ColumnFormat, typed_mark: str | bool
    ) -> None:
        """Read a numeric or mixed column. `typed_mark` is the decimal mark `_as_text` wrote."""
        is_mixed, words = known.kind == "mixed", numerals.counts[WORD]
        if words and name in self.rules.formats and not is_mixed:
            numerals.refuse_words(name)
        elif words and name == self.rules.target:
            numbers = int((~np.isnan(numerals.values)).sum())
            if _nearly_all(numbers, numbers + words):
                numerals.refuse_words(name)
            self._keep_text(name, numerals.cells, ColumnFormat("text"))
            return
        elif words:
            is_mixed = True
            if self.rules.is_training:
                self._note_words(name, numerals)
        if len(numerals.shown) == 1 and not typed_mark:
            self.marks_shown |= set(numerals.shown)
        if not numerals.shown and numerals.is_money:  # the file's mark says nothing of $4,473
            self.money.add(name)
        given = typed_mark if isinstance(typed_mark, str) else self.rules.decimal
        mark = numerals.own_mark(given, known)
        if known.decimal and given is None:
            if set(numerals.shown) - {known.decimal}:
                self.contradicted[known.decimal] = name
            elif numerals.unclear and not numerals.shown and mark == known.decimal:
                cell = numerals.cells.describe(min(numerals.unclear.values()))
                self.assumed[mark] = f"column {name!r}, {cell}"
        if mark is None and numerals.unclear:
            self.waiting[name] = numerals, is_mixed
        else:
            self._keep_numbers(name, numerals, mark, is_mixed)

    def _note_words(self, name: str, numerals: Numerals) -> None:
        cells = numerals.cells
        for positions, piece in cells.pieces():
            if (is_total := matches(piece, SUMMARY)).any():
                cell = cells.describe(positions.start + int(is_total.argmax()))
                raise InputError(f"{cell} is not a number; remove a row of totals")
        ends = [end for end in {0, len(cells) - 1} if numerals.shapes[end] == WORD]
        if len(ends) == numerals.counts[WORD]:
            for end in ends:
                self.end_words.setdefault(end, {})[name] = cells.at(end)

    def _file_mark(self, name: str | None = None, numerals: Numerals | None = None) -> str | None:
        """The decimal mark for a column that does not show its own."""
        delimiter, known = self.grid.delimiter, self.rules.formats.get(name or "")
        shown = next(iter(self.marks_shown)) if len(self.marks_shown) == 1 else None
        if numerals and numerals.shown:  # it shows both
            return None
        if known and known.decimal:
            # Training never met this mark in a number. The delimiter is the same for every row.
            usual = USUAL_MARK.get(delimiter or "")
            return (usual or shown) if shown in (None, usual) or not usual else None
        # Unless semicolons hint at decimal commas, the point in 1.234 is decimal.
        is_plain = delimiter != ";" and not (numerals and "," in numerals.unclear)
        return shown or ("." if is_plain else None)

    def _keep_numbers(self, name: str, numerals: Numerals, mark: str | None, mixed: bool) -> None:
        values, known = numerals.read(mark), self.rules.formats.get(name)
        thousands = bool(mark and (mark == self.rules.decimal or numerals.groups_digits(mark)))
        found = ColumnFormat("mixed" if mixed else "number", mark, thousands, numerals.unit)
        if not mixed:
            if self.grid.compact and np.array_equal(values.astype("float32"), values, True):
                values = values.astype("float32")
            self._keep_values(name, values, found)
            return
        text = numerals.cells.text(names=())
        if known and known.decimal and mark != known.decimal:
            # The model reads the numbers in this text with the mark that it was trained on.
            text = text.mask(~np.isnan(values), text.str.translate(SWAP_MARKS))
        self.columns[name], self.formats[name], self.numbers[name] = text, found, values

    def _keep_values(self, name: str, values: np.ndarray, found: ColumnFormat) -> None:
        is_free = name not in self.rules.formats and name != self.rules.target
        if is_free and are_serials(name, values):
            values, found = from_serials(values.astype(float)), ColumnFormat("date")
        else:
            self.numbers[name] = values
        self.columns[name] = pd.Series(values, copy=not values.flags.writeable)
        self.formats[name] = found


@contextlib.contextmanager
def _errors_naming(column: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"column {column!r}, {error}") from None


def _nearly_all(count: int, total: int) -> bool:
    """Whether `count` is nearly all of `total`. In a short column, all but one is enough."""
    return bool(count >= NEARLY_ALL * total or count == total - 1 >= FEWEST_EXAMPLES)


def _with_numpy_type(column: pd.Series) -> pd.Series:
    """Arrow's types, nullable types and Python's numbers as the types that NumPy has for them."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.ArrowDtype) or isinstance(column.array, MASKED):
        column = pa.array(column).to_pandas()
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.dtype.kind == "M":
        return column.astype(column.cat.categories.dtype)
    if column.dtype == object:
        inferred = pd.api.types.infer_dtype(column)
        if inferred in ("floating", "integer", "mixed-integer-float", "decimal"):
            return column.astype("float64")
    return column


def _as_text(column: pd.Series, decimal: str) -> tuple[pd.Series, bool]:
    """The values as a file would hold them, and whether any was a number with a fraction."""
    if pd.api.types.infer_dtype(column) == "string":
        return column, False
    has_floats = False

    def spell(value: object) -> str:
        nonlocal has_floats
        if isinstance(value, bytes):
            return value.decode(errors="backslashreplace")
        if not isinstance(value, Number):
            return str(value.tolist() if isinstance(value, np.ndarray) else value)
        text = re.sub(r"\.0$", "", str(value))
        has_floats |= "." in text
        return text.replace(".", decimal)

    values = column.to_numpy() if column.dtype.kind == "f" else column.to_numpy(object)
    cells = [None if gap else spell(v) for v, gap in zip(values, column.isna(), strict=True)]
    return pd.Series(cells, dtype="str"), has_floats


def _booleans(cells: Cells) -> pd.Series:
    text = cells.text(names=())
    values = text.str.lower().map(TRUTH)
    if (unread := (values.isna() & text.notna()).to_numpy()).any():
        raise InputError(f"{cells.describe(int(unread.argmax()))} is neither true nor false")
    return values
