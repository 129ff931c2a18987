"""Time a solver, recording its weights at a series of iteration counts."""

import math
import time
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from harness.errors import unknown
from harness.solvers.iterations import gradient_descent, newton
from harness.solvers.objective import Problem
from harness.solvers.solve import scipy_minimum

# Iteration counts that grow by a factor of √2, from 1 to 131,072.
CHECKPOINTS = sorted({round(2 ** (half / 2)) for half in range(35)})
SCIPY = {"newton-cg": "Newton-CG", "l-bfgs": "L-BFGS-B"}
SKLEARN = ("lbfgs", "newton-cholesky", "newton-cg", "liblinear", "sag", "saga")
SOLVERS = ("gradient-descent", "newton", *SCIPY, *(f"sklearn-{name}" for name in SKLEARN))


class Checkpoint(NamedTuple):
    """A solver's weights `w` after so many iterations and seconds."""

    iterations: int
    seconds: float
    w: np.ndarray


def checkpoints(
    problem: Problem, solver: str, step_size: float | None, max_seconds: float
) -> Iterator[Checkpoint]:
    """Run a solver, and yield its state at each of `CHECKPOINTS` until it ends or time is up.

    The clock runs only inside the solver, so the time taken to score a checkpoint does not count.
    """
    if solver not in SOLVERS:
        raise ValueError(unknown("solver", solver, SOLVERS))
    if solver == "newton":
        return _thinned(_timed(newton(problem)), max_seconds)
    if solver == "gradient-descent":
        return _thinned(_timed(gradient_descent(problem, step_size or 0.0)), max_seconds)
    if solver in SCIPY:
        return _thinned(_scipy(problem, SCIPY[solver], max_seconds), max_seconds)
    return _sklearn(problem, solver.removeprefix("sklearn-"), max_seconds)


def _timed(steps: Iterator[np.ndarray]) -> Iterator[Checkpoint]:
    seconds, started = 0.0, time.perf_counter()
    for iterations, w in enumerate(steps, start=1):
        seconds += time.perf_counter() - started
        yield Checkpoint(iterations, seconds, w)
        started = time.perf_counter()


def _thinned(every: Iterator[Checkpoint], max_seconds: float) -> Iterator[Checkpoint]:
    """Keep the checkpoints whose iteration count is in `CHECKPOINTS`, and the last one."""
    wanted, unreported = set(CHECKPOINTS), None
    for point in every:
        unreported = None if point.iterations in wanted else point
        if unreported is None:
            yield point
        if point.seconds > max_seconds:
            break
    if unreported:
        yield unreported


def _scipy(problem: Problem, method: str, max_seconds: float) -> Iterator[Checkpoint]:
    points: list[Checkpoint] = []
    started = time.perf_counter()

    def record(w: np.ndarray) -> None:
        points.append(Checkpoint(len(points) + 1, time.perf_counter() - started, w.copy()))
        if points[-1].seconds > max_seconds:
            raise StopIteration

    scipy_minimum(problem, method, CHECKPOINTS[-1], record)
    yield from points


def sklearn_checkpoint(problem: Problem, solver: str, iterations: int) -> Checkpoint:
    """Fit a scikit-learn solver from scratch for at most `iterations`, and time it."""
    # liblinear cannot drop its penalty, but this one is far below rounding.
    strength = 1e15 if solver == "liblinear" else math.inf
    model = LogisticRegression(
        C=strength, solver=solver, fit_intercept=False, tol=1e-14, max_iter=iterations
    )
    with warnings.catch_warnings(action="ignore"):
        started = time.perf_counter()
        model.set_params(random_state=0).fit(problem.x, problem.y)
        return Checkpoint(int(model.n_iter_[0]), time.perf_counter() - started, model.coef_[0])


def _sklearn(problem: Problem, solver: str, max_seconds: float) -> Iterator[Checkpoint]:
    """Yield a fresh fit for each checkpoint, since scikit-learn's solvers cannot be paused."""
    for iterations in CHECKPOINTS:
        yield (point := sklearn_checkpoint(problem, solver, iterations))
        if point.iterations < iterations or point.seconds > max_seconds:
            return
