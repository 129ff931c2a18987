"""TPE against random search, at an equal number of trials, on three test functions."""

import math
import statistics
from collections.abc import Callable
from itertools import pairwise
from typing import Any

from harness import Float
from harness.search import SEARCHERS
from harness.space.from_python import build_space
from harness.trials.records import Status, TrialState

TRIALS, SEEDS = 60, 10


def branin(x: float, y: float) -> float:
    valley = y - 5.1 * x**2 / (4 * math.pi**2) + 5 * x / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * math.cos(x) + 10


def rosenbrock(*point: float) -> float:
    return sum(100 * (b - a**2) ** 2 + (1 - a) ** 2 for a, b in pairwise(point))


def styblinski_tang(*point: float) -> float:
    return sum(x**4 - 16 * x**2 + 5 * x for x in point) / 2


FUNCTIONS: dict[str, tuple[Callable[..., float], list[Any]]] = {
    "branin": (branin, [Float(-5, 10), Float(0, 15)]),
    "rosenbrock": (rosenbrock, [Float(-2, 2)] * 4),
    "styblinski-tang": (styblinski_tang, [Float(-5, 5)] * 4),
}


def best_by_seed(name: str, search: str) -> list[float]:
    function, domains = FUNCTIONS[name]
    space, best = build_space({f"x{n}": domain for n, domain in enumerate(domains)}), []
    for seed in range(SEEDS):
        searcher, scores = SEARCHERS[search](space, seed, "min", []), []
        for trial_id in range(TRIALS):
            scores.append(function(*searcher.suggest(trial_id).values()))
            searcher.on_trial_complete(
                TrialState(trial_id, Status.COMPLETED, steps=1, score=scores[-1])
            )
        best.append(min(scores))
    return best


def main() -> None:
    for name in FUNCTIONS:
        tpe, random = (statistics.mean(best_by_seed(name, search)) for search in ("tpe", "random"))
        print(f"  {name}: mean best {tpe:.4g} with TPE, {random:.4g} with random search")
