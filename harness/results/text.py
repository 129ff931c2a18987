"""Formats tables as CSV, Markdown or terminal text.

Text from users is escaped, so that it cannot act as a formula, markup or a terminal code.
"""

import re
from collections.abc import Callable

import pandas as pd
import pyarrow as pa

from harness.results.digits import format_number, format_numbers
from harness.results.leaderboard import PARAM_PREFIX
from harness.terminal import printable

FORMULA = re.compile(r"^(?=\s*[=+\-@]|[\t\r])(?![+-]?\d+(\.\d*)?([eE][+-]?\d+)?\Z)")
MARKUP = re.compile(r"[\\`*\[\]<>|&~!$]|(?<![^\W_])_|_(?![^\W_])")
MAX_CELL = 40
# Measured times, whose further digits are noise.
TIMES, TIME_DIGITS = ("seconds", "ended_at", "search_seconds"), 4


def to_csv(table: pd.DataFrame) -> str:
    """Format as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    safe = _map_text(table, lambda text: FORMULA.sub("'", printable(text)))
    for name in safe.select_dtypes("float64"):
        # Arrow formats floats several times faster than pandas, but writes 1.0 as "1".
        texts = pd.Series(pa.array(safe[name]).cast(pa.string()), safe.index, dtype="str")
        safe[name] = texts.str.replace(r"^(-?\d+)$", r"\1.0", regex=True)
    return safe.to_csv(index=False, lineterminator="\n")


def escape_markdown(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", _on_one_line(text))


def to_markdown(table: pd.DataFrame) -> str:
    cells = _cells(_map_text(table, escape_markdown))
    rows = [list(cells), ["---"] * cells.shape[1], *cells.to_numpy().tolist()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def to_terminal(table: pd.DataFrame, widest: int | None = MAX_CELL) -> str:
    """Format in aligned columns, cutting cells that are longer than `widest`."""
    cells = _cells(_map_text(table, _on_one_line))
    cells.columns = [name.removeprefix(PARAM_PREFIX) for name in cells]
    if cells.empty:
        return "No trial has ended.\n"
    with pd.option_context("display.unicode.east_asian_width", True):
        return cells.to_string(index=False, max_colwidth=widest) + "\n"


def column_text(column: pd.Series) -> list[str]:
    """Format each cell of a column for display. A missing value is blank."""
    if column.name in TIMES:
        texts = [format_number(value, TIME_DIGITS) for value in column.tolist()]
    else:
        texts = format_numbers(column.tolist())
    cells = zip(texts, column.isna().tolist(), strict=True)
    return ["" if missing else text for text, missing in cells]


def _on_one_line(text: str) -> str:
    return re.sub(r"[\t\n]", " ", printable(text))


def _map_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    table = table.copy()
    for name in table.select_dtypes("str"):
        changed = {text: change(text) for text in table[name].dropna().unique()}
        table[name] = table[name].map(changed)
    return table.rename(columns=change)


def _cells(table: pd.DataFrame) -> pd.DataFrame:
    cells = {position: column_text(column) for position, (_, column) in enumerate(table.items())}
    return pd.DataFrame(cells, dtype=object).set_axis(table.columns, axis=1)
