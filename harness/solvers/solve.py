"""Run a solver to its end, and check whether it reached the optimum."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, minimize

from harness.errors import InputError
from harness.solvers.iterations import gradient_descent, newton, pseudo_inverse
from harness.solvers.objective import Problem

MESSAGES = {
    "converged": "the weights are at the optimum",
    "not_converged": "the solver stopped short of the optimum",
    "separable": "the classes are separable, so the loss has no minimum and the weights grow",
    "singular": "the Hessian is singular: some columns of X are combinations of others",
}
# Converged means that a further Newton step would move no margin by more than this.
MARGIN_TOLERANCE = 1e-4
FLAT_CURVATURE = 1e-14
# The loss curves by at most a quarter of XᵀX / n, so 4 is the largest step that always descends.
WHITENED_STEP = 4.0


def run_gradient_descent(
    X: ArrayLike, y: ArrayLike, step_size: float | None = None, max_iterations: int = 20_000
) -> OptimizeResult:
    """Gradient descent from zeros. The result's `x` holds the weights.

    By default it descends in coordinates in which the features are uncorrelated and equally
    scaled, which needs no tuning. With `step_size`, it takes plain steps of that size.
    """
    problem = _finite_problem(X, y)
    metric = None if step_size else pseudo_inverse(problem.x.T @ problem.x / len(problem.y))[0]
    steps = gradient_descent(problem, step_size or WHITENED_STEP, metric, tolerance=1e-20)
    return _result(problem, *_last(problem, islice(steps, max_iterations)))


def run_newton_raphson(X: ArrayLike, y: ArrayLike, max_iterations: int = 50) -> OptimizeResult:
    """SciPy's Newton-CG from zeros. The result's `x` holds the weights."""
    problem = _finite_problem(X, y)
    found = scipy_minimum(problem, "Newton-CG", max_iterations)
    return _result(problem, found.x, found.nit)


def run_newton(X: ArrayLike, y: ArrayLike) -> OptimizeResult:
    """Newton's method, the quickest solver on many rows. The result's `x` holds the weights."""
    problem = _finite_problem(X, y)
    return _result(problem, *_last(problem, newton(problem)))


def scipy_minimum(
    problem: Problem, method: str, max_iterations: int, callback: Callable[..., None] | None = None
) -> OptimizeResult:
    """Minimise the loss from zeros with a SciPy method, at very tight tolerances."""
    extras: dict[str, Any] = {"options": {"maxiter": max_iterations, "ftol": 0, "gtol": 1e-12}}
    if method == "Newton-CG":
        extras = {"hess": problem.hessian, "options": {"maxiter": max_iterations, "xtol": 1e-12}}
    start = np.zeros(problem.x.shape[1])
    return minimize(
        problem.loss_and_gradient, start, jac=True, method=method, callback=callback, **extras
    )


def _finite_problem(x: ArrayLike, y: ArrayLike) -> Problem:
    problem = Problem.of(x, y)
    if not np.isfinite(problem.x.sum()):
        raise InputError("X holds NaN or infinity")
    return problem


def _last(problem: Problem, steps: Iterator[np.ndarray]) -> tuple[np.ndarray, int]:
    w, count = np.zeros(problem.x.shape[1]), 0
    for step in steps:
        w, count = step, count + 1
    return w, count


def _result(problem: Problem, w: np.ndarray, iterations: int) -> OptimizeResult:
    status = _status(problem, w)
    return OptimizeResult(
        x=w,
        fun=problem.loss(w),
        nit=iterations,
        status=status,
        success=status == "converged",
        message=MESSAGES[status],
    )


def _status(problem: Problem, w: np.ndarray) -> str:
    """The key of `MESSAGES` for these weights. A solver's own success flag can be wrong."""
    gram = problem.x.T @ problem.x / len(problem.y)
    whiten, is_regular = pseudo_inverse(gram)
    if not is_regular:
        return "singular"

    def is_optimal(w: np.ndarray) -> bool:
        # Along a separating direction, a Newton step always moves some margin by about 1,
        # until the curvature there is lost in rounding.
        hessian = problem.hessian(w)
        if not np.linalg.eigvals(whiten @ hessian).real.min() > FLAT_CURVATURE:
            return False
        step = pseudo_inverse(hessian)[0] @ problem.loss_and_gradient(w)[1]
        return bool(np.abs(problem.x @ step).max() < MARGIN_TOLERANCE)

    if np.isfinite(w).all() and is_optimal(w):
        return "converged"
    return "not_converged" if is_optimal(_last(problem, newton(problem))[0]) else "separable"
