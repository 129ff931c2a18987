"""The intervals and verdicts in seeded simulation, where the truth is known."""

import numpy as np
import pytest

from harness.results.verdict import Evidence, verdicts

EXPERIMENTS = 1000


def simulate(generator, true_scores, rows, seed_noise, seeds):
    """Each row has a difficulty, each model its own quirk on each row, and each seed a shift."""
    difficulty = generator.exponential(1, rows) - 1
    weights = generator.multinomial(rows, np.full(rows, 1 / rows), 200).T / rows
    evidence = []
    for score in true_scores:
        shifts = generator.normal(0, seed_noise, (seeds, 1))
        losses = score + difficulty + generator.normal(0, 0.4, rows) + shifts
        evidence.append(Evidence(losses.mean(axis=1), losses @ weights, rows))
    return evidence


noise = pytest.mark.parametrize(
    ("rows", "seed_noise", "seeds"), [(80, 0, 1), (80, 0.1, 5), (300, 0.5, 5), (300, 0.1, 3)]
)


@noise
def test_equal_models_are_rarely_called_different_and_intervals_cover(rows, seed_noise, seeds):
    generator, alarms, covered = np.random.default_rng(0), [], []
    for _ in range(EXPERIMENTS):
        winner, *others = simulate(generator, [2, 2, 2], rows, seed_noise, seeds)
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
    runs = (simulate(generator, [2, 2.4, 1.6], 300, 0.1, 5) for _ in range(100))
    assert np.mean([verdicts(winner, others, mode) == expected for winner, *others in runs]) >= 0.95
