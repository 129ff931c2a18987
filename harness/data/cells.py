"""Columns of text as the numbers, dates or text that they spell."""

import re
import warnings

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from harness.errors import InputError

MISSING = ["", "na", "n/a", "n.a.", "nan", "null", "<na>", "#n/a", "#na", "nat", "?", "-", "--"]
MISSING += ["\N{EN DASH}", "\N{EM DASH}", "\\n"]
# Among numbers and dates these mean missing too. Among words they may be a category.
ALSO_MISSING = ["none", "nil", "missing", "unknown", ".", "#div/0!", "#value!", "#num!", "#ref!"]
# With this share of numbers or dates, the rest of a column is taken for mistakes.
MOSTLY = 0.9
FEWEST_EXAMPLES = 4
SAMPLE = 200
DMY, MDY = ("%d", "%m", "%y"), ("%m", "%d", "%y")
# Spaces and apostrophes that group digits, and currency signs.
DECORATION = "[ '\u2019\u00a0\u202f$€£¥]"


def _number(point: str, group: str) -> str:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+|\d+)"
    return rf"[-+]?(?:{whole}(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?%?|[-+]?(?i:inf)"


NUMBER = {".": _number(".", ","), ",": _number(",", ".")}
PLAIN_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?"
SPACED_NUMBER = "[-+(]?[$€£¥]? ?[-+]?\\d{1,3}(?:[ '\u2019\u00a0\u202f]\\d{3})*\\S*(?:\\s?[$€£¥%])?"


def plain_numbers(column: pd.Series) -> tuple[pd.Series, bool] | None:
    """A column that can be read in one way only, as programs write them, and whether it has a
    decimal point. Most columns are such, and need none of the care of `Numerals`.
    """
    text = pa.array(column)

    def fits(pattern: str) -> bool:
        return bool(pc.all(pc.match_substring_regex(text, f"^(?:{pattern})?$")).as_py())

    has_point = not fits(r"-?(?:0|[1-9]\d*)")
    if has_point and (not fits(PLAIN_NUMBER) or fits(NUMBER[","])):
        return None
    numbers = pc.if_else(pc.equal(text, ""), None, text).cast(pa.float64())
    return pd.Series(numbers.to_numpy(zero_copy_only=False), column.index), has_point


def without_marks(column: pd.Series, marks: list[str] = MISSING) -> pd.Series:
    return column.mask(column.str.lower().isin(marks))


class Numerals:
    """A column that spells numbers, and which decimal marks it could be using."""

    def __init__(self, text: pd.Series) -> None:
        self.text = text
        self.bare = _undecorated(text)
        self.fits = {mark: self.bare.str.fullmatch(pattern) for mark, pattern in NUMBER.items()}
        self.marks = [mark for mark, fits in self.fits.items() if fits.all()]

    @classmethod
    def of(cls, column: pd.Series) -> "Numerals | None":
        """None for a column of something else. Codes such as 007 are text."""
        text = without_marks(column, ALSO_MISSING).dropna()
        sample = cls(text.iloc[:: len(text) // SAMPLE + 1])
        if text.empty or not _mostly(sample.fits["."] | sample.fits[","]):
            return None
        return None if sample.bare.str.fullmatch(r"0\d+").any() else cls(text)

    def read(self, decimal: str | None) -> pd.Series:
        """`decimal` is the file's mark, if that is known. It settles a column that fits both."""
        if not self.marks:
            fits = max(self.fits.values(), key=pd.Series.sum)
            raise InputError(f"{_cell(self.text[~fits])} is not a number like the column's others")
        if len(self.marks) == 2 and decimal is None:
            unclear = self.text[self.bare.str.contains("[.,]")]
            if len(unclear):
                raise InputError(
                    f"{_cell(unclear)} could have a decimal mark or a thousands mark; "
                    "say which is decimal with --decimal . or --decimal ,"
                )
        mark = decimal if decimal in self.marks else self.marks[0]
        plain = self.bare.str.replace("," if mark == "." else ".", "").str.replace(",", ".")
        numbers = plain.str.rstrip("%").astype("float64[pyarrow]").astype("float64")
        return numbers.mask(plain.str.endswith("%"), numbers / 100)


def read_dates(column: pd.Series, order: str | None) -> pd.Series | None:
    """None for a column of something else. `order` is "dmy" or "mdy", if that is known."""
    text = without_marks(column, ALSO_MISSING).dropna()
    sample = text.iloc[:: len(text) // SAMPLE + 1]
    formats = [each for each in _date_formats(sample) if order in (None, _order(each) or order)]
    formats = [each for each in formats if _mostly(_parse(sample, each).notna())]
    if not formats:
        return None
    readings = [_parse(text, each) for each in formats]
    whole = [dates for dates in readings if dates.notna().all()]
    if not whole:
        unread = text[max(readings, key=pd.Series.count).isna()]
        raise InputError(f"{_cell(unread)} is not a date like the column's others")
    if len(unclear := text[whole[0] != whole[-1]]):
        raise InputError(
            f"{_cell(unclear)} could have the day or the month first; "
            "say which with --dates dmy or --dates mdy"
        )
    return whole[0]


def _mostly(fits: pd.Series) -> bool:
    """In a short column, one stray value is still a mistake."""
    return bool(fits.mean() >= MOSTLY or fits.sum() == len(fits) - 1 >= FEWEST_EXAMPLES)


def _undecorated(text: pd.Series) -> pd.Series:
    if not text.str.contains(f"{DECORATION}|[(\u2212\uff0b-\uff19]|-$").any():
        return text
    text = text.str.normalize("NFKC").str.replace("\u2212", "-")
    bare = text.str.replace(DECORATION, "", regex=True).str.replace(
        r"^\((.*)\)$|^([^-]+)-$", r"-\1\2", regex=True
    )
    return bare.where(text.str.fullmatch(SPACED_NUMBER), text)


def _date_formats(sample: pd.Series) -> list[str]:
    formats: dict[str, None] = {}
    for text in sample.iloc[:: len(sample) // 5 + 1]:
        if re.match(r"\d{4}-\d\d-\d\d", text):
            formats["ISO8601"] = None
        elif found := re.fullmatch(r"\d\d?([./-])\d\d?\1\d\d", text):
            formats |= dict.fromkeys(found[1].join(each) for each in (DMY, MDY))
        elif len(text) < 40:
            with warnings.catch_warnings(action="ignore"):
                guesses = [guess_datetime_format(text, dayfirst=first) for first in (False, True)]
            guesses = guesses[:1] if re.match(r"\d{4}", text) else guesses
            formats |= dict.fromkeys(g for g in guesses if g and "%Y" in g and "%d" in g)
    return list(formats)


def _order(date_format: str) -> str | None:
    return {"%d": "dmy", "%m": "mdy"}.get(date_format[:2]) if "%m" in date_format else None


def _parse(text: pd.Series, date_format: str) -> pd.Series:
    dates = pd.to_datetime(text, format=date_format, errors="coerce", utc=True)
    return dates.dt.tz_localize(None).astype("datetime64[us]")


def _cell(cells: pd.Series) -> str:
    return f"row {cells.index[0]}: {cells.iloc[0]!r:.60}"
