"""Parse dates from text and from spreadsheet serial numbers."""

import re
import warnings
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from harness.errors import InputError
from harness.table_reader.cells import Cells, matches, require_agreement, without_marks
from harness.table_reader.formats import ColumnFormat

ORDERS = ("dmy", "mdy")
ISO = "ISO8601"
DTYPE = "datetime64[us]"
CLOCK = r"\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[AaPp][Mm])?|T\d{4,6}"
OFFSET = (
    rf"(?P<clock>{CLOCK}) ?(?:(?:UTC|GMT)?(?P<sign>[-+])(?P<hours>\d\d):?(?P<minutes>\d\d)?"
    r"|Z|UTC|GMT)(?P<end> |$)"
)
DATE_AND_CLOCK = re.compile(r"(.*?)(,? )\d\d?:\d\d(:\d\d)?(\.\d+)?( ?[AaPp][Mm])?")
DAY_AND_MONTH = re.compile(r"%([dm])(.)%([dm])(?=.%[Yy])")
CELLS_TO_GUESS_FROM = 5

# A spreadsheet counts days from here. Five digits reach from 1927 to 2173.
SERIAL_ORIGIN = pd.Timestamp("1899-12-30")
SERIAL = r"^\d{5}(?:[.,]\d+)?$"
DATE_NAME = re.compile(
    r"(?i:(^|[\W_])(date|datetime|timestamp|datum|fecha|dob|day|when)($|[\W_])|[ _](at|on)$)"
    r"|[a-z]Date|(?i:(birth|start|end|due|order)date)"
)
EVENT_NAME = re.compile(r"(?i)^(\w{3,}ed|sold|bought|paid|sent|seen|start|end|due|time|expiry)$")
# The range in which a name makes numbers dates: 1954 to 2064, or for a vaguer name 2000 to 2034.
LIKELY_SERIALS = {DATE_NAME: (20_000, 60_000), EVENT_NAME: (36_526, 49_000)}


def count_dates(text: pa.Array) -> int:
    """How many of the cells are dates, in either order."""
    day_first, month_first = _readings(text, [], None)
    return int((~np.isnat(day_first) | ~np.isnat(month_first)).sum())


def read_dates(
    cells: Cells, given: str | None, trained: ColumnFormat
) -> tuple[pd.Series, ColumnFormat]:
    """Parse a column of dates, and return them with the format that was found.

    `given` is the order that the user named, and `trained` the format that training saved.
    """
    patterns, dates = list(trained.patterns), np.empty(len(cells), DTYPE)
    shown: dict[str, int] = {}
    is_unclear, offsets = np.zeros(len(cells), bool), False
    for positions, piece in cells.pieces():
        distinct = without_marks(piece).dictionary_encode(null_encoding="encode")
        text, codes = distinct.dictionary, distinct.indices.to_numpy()
        day_first, month_first = _readings(text, patterns, trained.zone)
        offsets = offsets or bool(matches(text, OFFSET).any())
        fits = {"dmy": ~np.isnat(day_first), "mdy": ~np.isnat(month_first)}
        is_read = fits[given] if given else fits["dmy"] | fits["mdy"]
        if (unread := (~is_read & text.is_valid().to_numpy(zero_copy_only=False))[codes]).any():
            cell = cells.describe(positions.start + int(unread.argmax()))
            raise InputError(f"{cell} is not a date{f' in the order {given}' * bool(given)}")
        for order, other in (ORDERS, ORDERS[::-1]):
            if (proves := (fits[order] & ~fits[other])[codes]).any():
                shown.setdefault(order, positions.start + int(proves.argmax()))
        dates[positions] = np.where(fits["dmy"], day_first, month_first)[codes]
        is_unclear[positions] = (fits["dmy"] & fits["mdy"] & (day_first != month_first))[codes]

    chosen = given or trained.order or (next(iter(shown)) if len(shown) == 1 else None)
    if is_unclear.any():
        if chosen is None:
            raise InputError(
                f"{cells.describe(int(is_unclear.argmax()))} could have the day or the month "
                "first; say which with --dates dmy or --dates mdy"
            )
        require_agreement(cells, chosen, shown, int(is_unclear.argmax()), "--dates")
        if chosen == "mdy":
            for positions, piece in cells.pieces():
                unclear = is_unclear[positions]
                dates[positions][unclear] = _readings(
                    piece.filter(unclear), patterns, trained.zone
                )[1]
    found = replace(trained, order=chosen, patterns=tuple(patterns), offsets=offsets)
    return pd.Series(dates, copy=False), found


def are_serials(name: str, numbers: np.ndarray) -> bool:
    """Whether a column of numbers holds dates that lost their format in a spreadsheet."""
    return any(
        pattern.search(name)
        and not np.isnan(numbers).all()
        and low <= np.nanmin(numbers) <= np.nanmax(numbers) <= high
        for pattern, (low, high) in LIKELY_SERIALS.items()
    )


def from_serials(days: np.ndarray) -> np.ndarray:
    """Convert a spreadsheet's day counts to dates."""
    return (SERIAL_ORIGIN + pd.to_timedelta((days * 86_400).round(), "s")).to_numpy(DTYPE)


def _readings(
    text: pa.Array, patterns: list[str], zone: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """The cells read with the day first, and with the month first. Adds to `patterns`."""
    local = pc.replace_substring_regex(text, OFFSET, r"\1\5").to_pandas()
    readings = {order: np.full(len(text), "NaT", DTYPE) for order in ORDERS}
    if (is_serial := matches(text, SERIAL)).any():
        days = local[is_serial].str.replace(",", ".").astype(float).to_numpy()
        readings["dmy"][is_serial] = readings["mdy"][is_serial] = from_serials(days)
    untried, is_filled = list(patterns), local.notna().to_numpy()
    while True:
        for pattern in untried:
            orders = _orders(pattern)
            gaps = is_filled & np.any([np.isnat(readings[order]) for order in orders], axis=0)
            dates = _parse(local[gaps], pattern)
            for order in orders:
                known = readings[order][gaps]
                readings[order][gaps] = np.where(np.isnat(known), dates, known)
        unread = local[is_filled & np.isnat(readings["dmy"]) & np.isnat(readings["mdy"])]
        some = unread.iloc[:: len(unread) // CELLS_TO_GUESS_FROM + 1]
        guesses = dict.fromkeys(guess for cell in some for guess in _guess_patterns(cell))
        if not (untried := [guess for guess in guesses if guess not in patterns]):
            break
        patterns += untried
    if zone:
        return _in_zone(readings["dmy"], text, zone), _in_zone(readings["mdy"], text, zone)
    return readings["dmy"], readings["mdy"]


def _guess_patterns(cell: str) -> list[str]:
    """Guess a cell's `strptime` patterns: both orders, if day and month could change places."""
    if re.match(r"\d{4}-\d\d-\d\d", cell):
        return [ISO]
    date, clock = cell, ""
    # pandas guesses neither a two-digit year nor every hour of a 12-hour clock.
    if found := DATE_AND_CLOCK.fullmatch(cell):
        date, gap, seconds, fraction, half = found.groups()
        clock = f"{gap}{'%I' if half else '%H'}:%M{':%S' * bool(seconds)}{'.%f' * bool(fraction)}"
        clock += half[:-2] + "%p" if half else ""
    if found := re.fullmatch(r"\d\d?([./-])\d\d?\1\d\d(\d\d)?", date):
        pattern = found[1].join(["%d", "%m", "%Y" if found[2] else "%y"])
    elif found := re.fullmatch(r"\d\d?([ -])[A-Za-z]{3}\1\d\d", date):
        pattern = found[1].join(["%d", "%b", "%y"])
    else:
        with warnings.catch_warnings(action="ignore"):
            pattern = (len(date) < 40 and guess_datetime_format(date)) or ""
        if "%Y" not in pattern or "%d" not in pattern or re.match("%Y.?%d", pattern):
            return []
    return [pattern + clock, DAY_AND_MONTH.sub(r"%\3\2%\1", pattern) + clock]


def _orders(pattern: str) -> tuple[str, ...]:
    found = DAY_AND_MONTH.search(pattern)
    return ORDERS if found is None else ("dmy",) if found[1] == "d" else ("mdy",)


def _parse(text: pd.Series, pattern: str) -> np.ndarray:
    dates = pd.to_datetime(text, format=pattern, errors="coerce", utc=True, cache=False)
    # pandas reads these two words as the present moment, whatever the pattern.
    return dates.mask(text.isin(["now", "today"])).dt.tz_localize(None).to_numpy(DTYPE)


def _in_zone(dates: np.ndarray, text: pa.Array, zone: str) -> np.ndarray:
    """The time in `zone` for each cell that has an offset."""
    has_offset = matches(text, OFFSET)
    parts = text.filter(has_offset).to_pandas().str.extract(OFFSET)
    hours, minutes = (pd.to_numeric(parts[name]).fillna(0) for name in ("hours", "minutes"))
    offsets = pd.to_timedelta((60 * hours + minutes) * np.where(parts["sign"] == "-", -1, 1), "m")
    instants = pd.DatetimeIndex(dates[has_offset] - offsets.to_numpy(), tz="UTC")
    dates[has_offset] = instants.tz_convert(zone).tz_localize(None).to_numpy(DTYPE)
    return dates
