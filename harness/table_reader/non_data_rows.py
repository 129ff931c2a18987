"""Reject rows that are not data: units below the header, and totals or notes at the end."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from harness.errors import InputError
from harness.table_reader.grids import Grid

TOTAL = (
    r"(?i)^(?:(?:grand|sub)[ -]?)?"
    r"(?:totals?|totale|totaal|sum|summe|suma|gesamt|insgesamt|合計|合计|итого)\s?:?$"
)
# Among numbers, these mark a row of statistics too. Among words they can be a grade.
SUMMARY = TOTAL + r"|^(?:average|mean|median)\s?:?$"
# A number can be the sum of a few others by chance.
FEWEST_TERMS = 5


def refuse_notes(
    words: Mapping[int, Mapping[str, str]],
    numbers: Mapping[str, np.ndarray],
    table: pd.DataFrame,
    grid: Grid,
) -> None:
    """Refuse a first or last row that has words where the others have numbers, and no number.

    `words` has, for each of the two positions, the columns whose only word is there. `numbers`
    holds the columns of numbers, with NaN for a word.
    """
    for position, found in words.items():
        others = table.iloc[position].drop(list(found))
        has_no_number = all(np.isnan(values[position]) for values in numbers.values())
        if has_no_number and (len(numbers) > 1 or others.isna().all()):
            name, word = next(iter(found.items()))
            raise InputError(
                f"column {name!r}, row {grid.row_number(position)}: {word!r:.60} is not a number, "
                "and its row holds none; remove a row of units or notes"
            )


def refuse_totals(numbers: Mapping[str, np.ndarray], grid: Grid, needs_label: bool) -> None:
    """Refuse a last row that sums the rows above it.

    With `needs_label` it must also say so, since a few rows can add up to the next by chance.
    """
    filled = {name: values for name, values in numbers.items() if np.isfinite(values[-1])}
    terms = {name: _terms_summed(values) for name, values in filled.items()}
    if any(re.match(TOTAL, cell) for cell in grid.last_row):
        sums = [name for name, count in terms.items() if count > 1]
    else:
        sums = [name for name, count in terms.items() if count >= FEWEST_TERMS]
        has_gaps = "" in grid.last_row or len(filled) < len(numbers)
        is_sure = len(sums) > 1 or has_gaps or grid.rows > 4 * FEWEST_TERMS
        if needs_label or len(sums) < len(filled) / 2 or not is_sure:
            return
    if sums:
        raise InputError(
            f"row {grid.row_number(grid.rows - 1)} holds totals: its {sums[0]!r} is the sum of the "
            "rows above; remove the row"
        )


def _terms_summed(values: np.ndarray) -> int:
    """How many numbers add up to the last one, or 0 if they do not."""
    above, last = values[:-1], values[-1]
    is_term = np.isfinite(above) & (above != 0)
    total = above.sum(where=is_term, dtype="float64")
    is_sum = last != 0 and np.isclose(total, last, rtol=1e-4, atol=0)
    # One large number among small ones is close to the sum without being it.
    return int(is_term.sum()) if is_sum and not (above == last).any() else 0
