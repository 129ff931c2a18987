"""Refusing rows that are not data: units below the header, and totals or notes at the end."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from harness.errors import InputError

TOTAL = (
    r"(?i)^(?:(?:grand|sub)[ -]?)?"
    r"(?:totals?|totale|totaal|sum|summe|suma|gesamt|insgesamt|average|mean|合計|合计|итого)\s?:?$"
)
# A number can be the sum of a few others by chance.
FEWEST_TERMS = 5


@dataclass
class Margins:
    """What the first and last rows hold, gathered as the columns are read.

    `words` has, for each of the two positions, the columns of numbers whose only word is there.
    `last` has the last row's text.
    """

    words: dict[int, dict[str, str]] = field(default_factory=dict)
    last: dict[str, str] = field(default_factory=dict)


def check_margins(
    numbers: Mapping[str, np.ndarray],
    table: pd.DataFrame,
    margins: Margins,
    row_number: Callable[[int], int],
) -> None:
    """`numbers` holds the columns of numbers, with NaN for a word."""
    for position, words in margins.words.items():
        others = table.iloc[position].drop(list(words))
        has_no_number = all(np.isnan(values[position]) for values in numbers.values())
        if has_no_number and (len(numbers) > 1 or others.isna().all()):
            name, word = next(iter(words.items()))
            raise InputError(
                f"column {name!r}, row {row_number(position)}: {word!r:.60} is not a number, and "
                "its row holds none; remove a row of units or notes"
            )

    filled = {name: values for name, values in numbers.items() if np.isfinite(values[-1])}
    terms = {name: _terms_summed(values) for name, values in filled.items()}
    label = next((cell for cell in margins.last.values() if re.match(TOTAL, cell)), None)
    sums = [name for name, count in terms.items() if count >= (2 if label else FEWEST_TERMS)]
    has_word = label or len(table) - 1 in margins.words
    is_mostly_sums = len(sums) >= len(filled) / 2 and (
        len(sums) > 1 or table.iloc[-1].isna().any() or len(table) > 4 * FEWEST_TERMS
    )
    if sums and (has_word or is_mostly_sums):
        raise InputError(
            f"row {row_number(len(table) - 1)} holds totals: its {sums[0]!r} is the sum of the "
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
