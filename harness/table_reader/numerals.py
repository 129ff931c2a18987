"""Parse numbers from text, with decimal and thousands marks, currency signs and units."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.errors import InputError
from harness.table_reader.cells import NO, Cells, matches, require_agreement, without_marks
from harness.table_reader.formats import ColumnFormat

OTHER_MARK = {".": ",", ",": "."}
CURRENCY = "[$€£¥₹]"
# Spaces and apostrophes that group digits, and currency signs.
DECORATION = f"[ '\u2019\u00a0\u202f]|{CURRENCY}"
DECORATED_NUMBER = (
    f"^[-+(]?{CURRENCY}? ?[-+]?\\d{{1,3}}(?:[ '\u2019]\\d{{3}})*\\S*(?: ?(?:{CURRENCY}|%))?$"
)
THREE_DIGITS_AFTER_POINT = r"^[-+]?[1-9]\d{0,2}\.\d{3}$"
WITH_UNIT = re.compile(r"[-+]?[\d.,]*\d\s?((?:[^\W\d_]|°)[^\d\s.,]{0,7}[23]?)")
# Fewer values than this, such as "36 months" and "60 months", are left as categories.
FEWEST_WITH_UNIT = 11

# The bits of a cell's shape: the marks that it has, and the decimal marks that it can be read with.
HAS = {".": 1, ",": 2}
FITS = {".": 4, ",": 8}
FITS_BOTH = FITS["."] | FITS[","]
WORD = 0


def _grammar(decimal: str) -> str:
    group, fraction = f"[{OTHER_MARK[decimal]}]", rf"(?:[{decimal}]\d*)?"
    in_threes, in_lakhs = rf"\d{{0,2}}(?:{group}\d{{3}})+", rf"\d?(?:{group}\d\d)+{group}\d{{3}}"
    grouped = rf"[1-9](?:{in_threes}|{in_lakhs}){fraction}%?"
    plain = rf"(?:\d+{fraction}|[{decimal}]\d+)(?:[eE][-+]?\d+|%)?"
    return rf"^[-+]?(?:{grouped}|{plain}|(?i:inf|infinity))$"


NUMBER = {mark: _grammar(mark) for mark in OTHER_MARK}


def scan(text: pa.Array, unit: str | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Parse each cell, and return its number and its shape: the `HAS` and `FITS` bits that apply.

    If a cell's mark could be decimal or thousands, it is taken as decimal. A missing cell is NaN
    and fits both marks. A word is NaN and fits neither.
    """
    if (values := _plain_numbers(text)) is not None:
        shapes = np.full(len(text), FITS_BOTH, "int8")
        if (has_point := _holds(text, ".")).any():
            shapes[has_point] = HAS["."] | FITS["."]
            shapes[matches(text, THREE_DIGITS_AFTER_POINT)] |= FITS[","]
        return values, shapes

    bare = _undecorated(without_marks(text), unit)
    fits = {mark: matches(bare, pattern) for mark, pattern in NUMBER.items()}
    has = {mark: _holds(bare, mark) & (fits["."] | fits[","]) for mark in HAS}
    shapes = np.sum([HAS[m] * has[m] + FITS[m] * fits[m] for m in HAS], axis=0, dtype="int8")
    shapes[bare.is_null().to_numpy(zero_copy_only=False)] = FITS_BOTH
    values, by_comma = np.full(len(text), np.nan), fits[","] & (has[","] | ~fits["."])
    for mark, chosen in ((",", by_comma), (".", fits["."] & ~by_comma)):
        plain = bare.filter(chosen)
        for old, new in ((OTHER_MARK[mark], ""), (",", "."), ("%", "e-2")):
            plain = pc.replace_substring(plain, old, new)
        values[chosen] = plain.cast(pa.float64()).to_numpy()
    return values, shapes


def words_among(text: pa.Array) -> np.ndarray:
    """Which cells are neither numbers nor missing."""
    return scan(text)[1] == WORD if _plain_numbers(text) is None else np.zeros(len(text), bool)


def read_numbers(text: pa.Array, decimal: str) -> np.ndarray:
    """Each cell's number, or NaN. `decimal` settles a cell such as 1.234."""
    values, shapes = scan(text)
    return _settled(values.copy(), shapes, decimal)


def unit_of(sample: pa.Array) -> str | None:
    """The unit that follows every number, if there is one."""
    if not WITH_UNIT.fullmatch(sample[0].as_py()):
        return None
    cells = set(sample.to_pylist())
    units = {found[1] if (found := WITH_UNIT.fullmatch(cell)) else None for cell in cells}
    return units.pop() if len(units) == 1 and len(cells) >= FEWEST_WITH_UNIT else None


class Numerals:
    """A column of numbers, parsed except for ambiguous cells such as 1,234. See `read`."""

    def __init__(self, cells: Cells, unit: str | None = None) -> None:
        self.cells, self.unit = cells, unit
        self.values, self.shapes = np.empty(len(cells)), np.empty(len(cells), "int8")
        self.counts: Counter[int] = Counter()
        for positions, piece in cells.pieces():
            self.values[positions], self.shapes[positions] = scan(piece, unit)
            counts = np.bincount(self.shapes[positions]).tolist()
            self.counts.update({shape: count for shape, count in enumerate(counts) if count})

    @property
    def shown(self) -> dict[str, int]:
        """For each decimal mark that some cell proves, the position of such a cell."""
        return {
            mark: self.first(shape)
            for mark in FITS
            for shape in self.counts
            if shape & FITS_BOTH == FITS[mark]
        }

    @property
    def unclear(self) -> dict[str, int]:
        """For each mark that could be decimal or thousands, the position of such a cell."""
        shapes = {mark: FITS_BOTH | bit for mark, bit in HAS.items()}
        return {mark: self.first(shape) for mark, shape in shapes.items() if shape in self.counts}

    @property
    def is_money(self) -> bool:
        return any(sign.encode() in self.cells.data for sign in CURRENCY.strip("[]"))

    def first(self, shape: int) -> int:
        """The position of the first cell with this shape."""
        return int((self.shapes == shape).argmax())

    def own_mark(self, given: str | None, trained: ColumnFormat | None) -> str | None:
        """The decimal mark, if the column, the user's option or training settles it."""
        shown, unclear = self.shown, self.unclear
        if given is None and trained and (mark := trained.decimal):
            if not unclear:
                return next(iter(shown)) if len(shown) == 1 else mark
            if trained.thousands or mark in unclear:
                require_agreement(self.cells, mark, shown, min(unclear.values()), "--decimal")
                return mark
        if len(shown) == 1:
            return next(iter(shown))
        if given is None and len(unclear) == 1 and not shown:
            return OTHER_MARK[next(iter(unclear))] if self.is_money else None
        return given

    def read(self, decimal: str | None) -> np.ndarray:
        """The numbers, with NaN for a word."""
        if decimal is None and self.unclear:
            raise InputError(
                f"{self.cells.describe(min(self.unclear.values()))} could have a decimal mark or "
                "a thousands mark; say which is decimal with --decimal . or --decimal ,"
            )
        return _settled(self.values, self.shapes, decimal or ".")

    def groups_digits(self, decimal: str) -> bool:
        """Whether any cell has a thousands mark, given this decimal mark."""
        bits = FITS[decimal] | HAS[OTHER_MARK[decimal]]
        return any(shape & bits == bits for shape in self.counts)

    def refuse_words(self, name: str) -> None:
        if WORD in self.counts:
            cell = self.cells.describe(self.first(WORD))
            raise InputError(f"{cell} is not a number, and {name!r} must hold numbers")


def _plain_numbers(text: pa.Array) -> np.ndarray | None:
    """The numbers, if all are written as programs write them. Most columns are."""
    try:
        text.slice(0, 20).cast(pa.float64())  # a cast that fails is slow, so fail on a few
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def _settled(values: np.ndarray, shapes: np.ndarray, decimal: str) -> np.ndarray:
    """Correct, in place, the ambiguous cells whose mark turns out to be a thousands mark."""
    thousands = shapes == FITS_BOTH | HAS[OTHER_MARK[decimal]]
    values[thousands] = (values[thousands] * 1000).round(2)  # a percentage keeps two decimals
    return values


def _holds(text: pa.Array, mark: str) -> np.ndarray:
    return pc.match_substring(text, mark).fill_null(NO).to_numpy(zero_copy_only=False)


def _undecorated(text: pa.Array, unit: str | None) -> pa.Array:
    """Strip units, currency signs and spaces, and write (5) and 5- as -5."""
    if unit:
        text = pc.replace_substring_regex(text, rf"\s*\Q{unit}\E$", "")
    if not matches(text, f"{DECORATION}|[(\u2212\uff0b-\uff19]|-$").any():
        return text
    text = pc.replace_substring(pc.utf8_normalize(text, "NFKC"), "\u2212", "-")
    bare = pc.replace_substring_regex(text, DECORATION, "")
    bare = pc.replace_substring_regex(bare, r"^\((.*)\)$|^([^-]+)-$", r"-\1\2")
    return pc.if_else(matches(text, DECORATED_NUMBER), bare, text)
