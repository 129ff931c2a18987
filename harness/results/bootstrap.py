"""Bootstraps test scores. Every model of a run is scored on the same resamples of the rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

RESAMPLES = 400
# The same in every run, so that runs on the same test rows can be paired.
RESAMPLING_SEED = 0
MIN_BLOCKS, MAX_BLOCKS = 4, 20


def resampled_scores(
    scorer: Callable[[Any, Any], float], actual: Any, predicted: np.ndarray, groups: Any
) -> list[float]:
    """Score the predictions on each resample of the rows, or of whole groups if there are any.

    A resample that cannot be scored gives NaN.
    """
    actual, generator = np.asarray(actual), np.random.default_rng(RESAMPLING_SEED)
    rows = np.arange(len(actual))
    group_of = rows if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    count, scores = group_of.max() + 1, []
    for _ in range(RESAMPLES):
        drawn = generator.integers(count, size=count)
        if groups is not None:
            drawn = np.repeat(rows, np.bincount(drawn, minlength=count)[group_of])
        try:
            scores.append(float(scorer(actual[drawn], predicted[drawn])))
        except ValueError:  # as when a rare class is not drawn
            scores.append(float("nan"))
    return scores


def independent_units(rows: int, groups: Any) -> int:
    """Return how many rows or groups the test set is worth. Uneven groups count for less."""
    if groups is None:
        return rows
    sizes = np.unique(np.asarray(groups), return_counts=True)[1].astype(float)
    # Kish's effective sample size. Two groups are the fewest that give an interval.
    return max(round(sizes.sum() ** 2 / (sizes**2).sum()), min(2, len(sizes)))


def time_blocks(times: Any) -> np.ndarray:
    """Split rows into blocks of consecutive times, and return each row's block number.

    Errors at neighbouring times are alike, so such rows are resampled in whole blocks. A few long
    blocks stay nearly independent even where errors are correlated for long. Equal times share a
    block.
    """
    import pandas as pd

    earlier_rows = pd.Series(np.asarray(times)).rank(method="min", na_option="bottom") - 1
    blocks = np.clip(int(len(earlier_rows) ** 0.25), MIN_BLOCKS, MAX_BLOCKS)
    return (earlier_rows * blocks // len(earlier_rows)).to_numpy("int64")
