"""Intervals and paired verdicts that allow for both seed noise and a finite test set."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

CONFIDENCE = 0.95
FEW_UNITS = 8


@dataclass(frozen=True)
class TestScores:
    """A model's test score for each seed, and the same on each shared resample of the test set."""

    scores: np.ndarray
    resampled: np.ndarray  # (seeds, resamples)
    test_units: int  # rows, or groups

    @property
    def mean(self) -> float:
        return float(self.scores.mean())

    def seed_noise(self) -> list[tuple[float, int]]:
        """Return the variance of the mean that comes from seeds, with its degrees of freedom."""
        seeds = len(self.scores)
        return [(self.scores.var(ddof=1) / seeds, seeds - 1)] if seeds > 1 else []

    def interval(self) -> tuple[float, float]:
        """Return the 95% confidence interval of the mean."""
        from scipy import special

        sampling = _sampling_noise(self.resampled.mean(axis=0), self.test_units)
        error, freedom = _combined([sampling, *self.seed_noise()])
        half = error * special.stdtrit(freedom, (1 + CONFIDENCE) / 2)
        return self.mean - half, self.mean + half


def p_value(first: TestScores, second: TestScores) -> float:
    """Return the two-sided p-value for the hypothesis that two models score the same.

    The test is paired: both were scored on the same resamples, so noise that they share cancels.
    """
    from scipy import special

    differences = first.resampled.mean(axis=0) - second.resampled.mean(axis=0)
    sampling = _sampling_noise(differences, first.test_units)
    error, freedom = _combined([sampling, *first.seed_noise(), *second.seed_noise()])
    gap = abs(first.mean - second.mean)
    if math.isclose(first.mean, second.mean, rel_tol=1e-9):
        return 1.0
    return float(2 * special.stdtr(freedom, -gap / error)) if error else 0.0


def verdicts(winner: TestScores, others: Sequence[TestScores], mode: str) -> list[str]:
    """Judge each of `others` against the winner: "worse", "tied" or "better".

    Holm's method keeps the chance of any false "worse" or "better" at 5%.
    """
    p_values = [p_value(winner, other) for other in others]
    found = ["tied"] * len(others)
    for rejected, index in enumerate(np.argsort(p_values)):
        if not p_values[index] <= (1 - CONFIDENCE) / (len(others) - rejected):
            break
        is_lower = others[index].mean < winner.mean
        found[index] = "better" if is_lower == (mode == "min") else "worse"
    return found


def _sampling_noise(resampled: np.ndarray, units: int) -> tuple[float, int]:
    """Return the variance that comes from the test set, with its degrees of freedom."""
    finite = resampled[np.isfinite(resampled)]
    if units < 2 or len(finite) < 2:
        return math.nan, 1
    return finite.var(ddof=1) * units / (units - 1), units - 1


def _combined(parts: Sequence[tuple[float, int]]) -> tuple[float, float]:
    """Return the standard error for a sum of variances, and its Welch-Satterthwaite freedom.

    The first part is the test set's.
    """
    variance = sum(part for part, _ in parts)
    if variance == 0:
        return 0.0, 1.0
    freedom = variance**2 / sum(part**2 / own for part, own in parts)
    of_test_set = parts[0][1]
    # From a few blocks or groups, a variance that is low by chance would also raise the freedom.
    return math.sqrt(variance), min(freedom, of_test_set) if of_test_set < FEW_UNITS else freedom
