"""The intervals and verdicts in seeded simulation, through the bootstrap that workers run."""

import numpy as np
import pytest
from scipy.signal import lfilter

from harness.results import intervals
from harness.results.bootstrap import independent_units, resampled_scores, time_blocks
from harness.results.intervals import verdicts

EXPERIMENTS = 1000


def independent(generator, rows):
    return (lambda: generator.exponential(1, rows) - 1), None


def grouped(generator, rows):
    """Groups of uneven size, whose rows share most of their error."""
    groups = np.unique(generator.integers(rows // 10, size=rows), return_inverse=True)[1]
    return (lambda: generator.normal(0, 1, rows)[groups] + generator.normal(0, 0.3, rows)), groups


def in_time(generator, rows):
    """Each error keeps 0.9 of the one before it. The rows are shuffled, and have their times."""
    times = generator.permutation(rows)

    def errors():
        return lfilter([0.44], [1, -0.9], generator.normal(0, 1, rows + 100))[100:][times]

    return errors, time_blocks(times)


def mean_loss(_, losses):
    return losses.sum() / len(losses)


def simulate(generator, kind, true_scores, rows, seed_noise, seeds):
    """Each row has a difficulty, each model its own quirk on each row, and each seed a shift."""
    errors, groups = kind(generator, rows)
    difficulty, units = errors(), independent_units(rows, groups)
    evidence = []
    for score in true_scores:
        losses = score + difficulty + 0.4 * errors()
        resampled = np.array(resampled_scores(mean_loss, losses, losses, groups))
        shifts = generator.normal(0, seed_noise, seeds)
        evidence.append(
            intervals.TestScores(losses.mean() + shifts, resampled + shifts[:, None], units)
        )
    return evidence


@pytest.mark.parametrize(
    ("kind", "rows", "seed_noise", "seeds"),
    [
        (independent, 80, 0, 1),
        (independent, 80, 0.1, 5),
        (independent, 300, 0.5, 5),
        (independent, 300, 0.1, 3),
        (grouped, 300, 0, 1),
        (grouped, 300, 0.1, 5),
        (in_time, 300, 0.1, 5),
        (in_time, 1000, 0, 1),
    ],
)
def test_equal_models_are_rarely_called_different_and_intervals_cover(
    kind, rows, seed_noise, seeds
):
    generator, alarms, covered = np.random.default_rng(0), [], []
    for _ in range(EXPERIMENTS):
        winner, *others = simulate(generator, kind, [2, 2, 2], rows, seed_noise, seeds)
        alarms.append(verdicts(winner, others, "min") != ["tied", "tied"])
        low, high = winner.interval()
        covered.append(low < 2 < high)
    print(f"false alarms {np.mean(alarms):.3f}, coverage {np.mean(covered):.3f}")
    assert np.mean(alarms) <= 0.065
    assert 0.925 <= np.mean(covered) <= 0.975


@pytest.mark.parametrize(
    ("mode", "expected"), [("min", ["worse", "better"]), ("max", ["better", "worse"])]
)
def test_a_clear_difference_is_found(mode, expected):
    generator = np.random.default_rng(0)
    runs = (simulate(generator, independent, [2, 2.4, 1.6], 300, 0.1, 5) for _ in range(100))
    assert np.mean([verdicts(winner, others, mode) == expected for winner, *others in runs]) >= 0.95


def test_equal_times_share_a_block():
    times = np.repeat(np.arange(np.datetime64("2020-01-01"), np.datetime64("2020-01-08")), 30)
    blocks = time_blocks(times).reshape(7, 30)
    assert (blocks == blocks[:, :1]).all() and len(np.unique(blocks)) == 4
