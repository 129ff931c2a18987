"""Time until the loss is within 1e-8 of the optimum, on 500,000 x 100, with all cores."""

import math
import statistics
from functools import partial

from harness.solvers import problems, run_newton
from harness.solvers.objective import Problem
from harness.solvers.race import SKLEARN, checkpoints, sklearn_checkpoint

TOLERANCE = 1e-8
REPEATS = 3
# A scikit-learn solver is dropped once it has had this many times the best time so far.
PATIENCE = 1.5


def our_seconds(problem: Problem, goal: float) -> float:
    points = checkpoints(problem, "newton", None, math.inf)
    return next(point.seconds for point in points if problem.loss(point.w) <= goal)


def sklearn_seconds(problem: Problem, solver: str, goal: float, limit: float) -> float:
    """Time a solver with the fewest iterations that reach the goal, found by bisection."""
    fit, enough = partial(sklearn_checkpoint, problem, solver), 1
    while problem.loss((point := fit(enough)).w) > goal:
        if point.seconds > limit or point.iterations < enough:
            return math.inf
        enough *= 2
    too_few = enough // 2
    while enough - too_few > 1:
        middle = (enough + too_few) // 2
        too_few, enough = (
            (too_few, middle) if problem.loss(fit(middle).w) <= goal else (middle, enough)
        )
    return statistics.median(fit(enough).seconds for _ in range(REPEATS))


def main() -> None:
    for scaling in problems.SCALINGS:
        problem = Problem.of(*problems.simulated(500_000, 100, scaling))
        goal = run_newton(problem.x, problem.y).fun + TOLERANCE
        ours = statistics.median(our_seconds(problem, goal) for _ in range(REPEATS))
        times: dict[str, float] = {}
        for solver in sorted(SKLEARN, key=lambda name: name != "newton-cholesky"):
            limit = PATIENCE * min(times.values(), default=math.inf)
            times[solver] = sklearn_seconds(problem, solver, goal, limit)
        best = min(times, key=times.__getitem__)
        print(
            f"  {scaling} scaling: harness {ours:.3f} s, scikit-learn's best ({best})"
            f" {times[best]:.3f} s, {times[best] / ours:.1f}x faster"
        )
