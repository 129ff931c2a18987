"""Tables as text, in which a user's text stays text: no formula, markup or escape code."""

import re
from collections.abc import Callable

import pandas as pd

from harness.results.tables import PARAM_PREFIX
from harness.terminal import printable

FORMULA = re.compile(r"^(?=\s*[=+\-@]|[\t\r])(?![+-]?\d+(\.\d*)?([eE][+-]?\d+)?\Z)")
MARKUP = re.compile(r"[\\`*\[\]<>|&~!$]|(?<![^\W_])_|_(?![^\W_])")
MAX_CELL = 40


def to_csv(table: pd.DataFrame) -> str:
    """A leading apostrophe keeps spreadsheets from running text as a formula."""
    safe = _map_text(table, lambda text: FORMULA.sub("'", printable(text)))
    return safe.to_csv(index=False, lineterminator="\n")


def escape_markdown(text: str) -> str:
    return MARKUP.sub(r"\\\g<0>", _on_one_line(text))


def to_markdown(table: pd.DataFrame) -> str:
    cells = _cells(_map_text(table, escape_markdown))
    rows = [list(cells), ["---"] * cells.shape[1], *cells.to_numpy().tolist()]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def to_terminal(table: pd.DataFrame, widest: int | None = MAX_CELL) -> str:
    cells = _cells(_map_text(table, _on_one_line))
    cells.columns = [name.removeprefix(PARAM_PREFIX) for name in cells]
    if cells.empty:
        return "No trial has ended.\n"
    with pd.option_context("display.unicode.east_asian_width", True):
        return cells.to_string(index=False, max_colwidth=widest) + "\n"


def _on_one_line(text: str) -> str:
    return re.sub(r"[\t\n]", " ", printable(text))


def _map_text(table: pd.DataFrame, change: Callable[[str], str]) -> pd.DataFrame:
    table = table.copy()
    for name in table.select_dtypes("str"):
        changed = {text: change(text) for text in table[name].dropna().unique()}
        table[name] = table[name].map(changed)
    return table.rename(columns=change)


def _cells(table: pd.DataFrame) -> pd.DataFrame:
    def cell(value: object) -> str:
        return "" if pd.isna(value) else f"{value:.6g}" if isinstance(value, float) else str(value)

    return table.astype(object).map(cell)
