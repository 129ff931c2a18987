"""Gradient descent and Newton's method, as iterators that yield weights until they converge."""

from collections.abc import Iterator

import numpy as np

from harness.solvers.objective import Problem

# The Hessian of this many rows per feature is within about a tenth of that of all rows.
SAMPLE_ROWS_PER_FEATURE = 250
# An inexact Hessian is kept while each step shrinks the loss still to gain this many times.
SLOWEST_SHRINK = 8
RANK_TOLERANCE = 1e-13
SUFFICIENT_DECREASE, SMALLEST_STEP, ROUNDING = 1e-4, 1e-10, 1e-15
MAX_NEWTON_STEPS = 100


def gradient_descent(
    problem: Problem, step_size: float, metric: np.ndarray | None = None, tolerance: float = 0.0
) -> Iterator[np.ndarray]:
    """Descend from zeros with a fixed step size. `metric` is a preconditioning matrix."""
    w = np.zeros(problem.x.shape[1])
    while True:
        gradient = problem.loss_and_gradient(w)[1]
        direction = gradient if metric is None else metric @ gradient
        if not gradient @ direction > tolerance:
            return
        yield (w := w - step_size * direction)


def newton(
    problem: Problem, w: np.ndarray | None = None, tolerance: float = 1e-20
) -> Iterator[np.ndarray]:
    """Newton's method with a line search, which reads a large X only once per step.

    It starts from the optimum of a sample of the rows, with that sample's Hessian, and corrects
    the Hessian by BFGS. Only if progress is slow does it compute the Hessian of all rows.
    """
    inverse = None
    if w is None:
        w, inverse = _start_from_sample(problem)
    loss, gradient = problem.loss_and_gradient(w)
    to_gain = np.inf
    for _ in range(MAX_NEWTON_STEPS):
        if inverse is None or gradient @ inverse @ gradient > to_gain / SLOWEST_SHRINK:
            inverse = pseudo_inverse(problem.hessian(w))[0]
        direction = -inverse @ gradient
        if not (to_gain := -gradient @ direction) > tolerance:
            return
        size = 1.0
        while True:
            new_loss, new_gradient = problem.loss_and_gradient(w + size * direction)
            if new_loss <= loss * (1 + ROUNDING) - SUFFICIENT_DECREASE * size * to_gain:
                break
            if (size := size / 2) < SMALLEST_STEP:
                return
        inverse = _bfgs(inverse, size * direction, new_gradient - gradient)
        w, loss, gradient = w + size * direction, new_loss, new_gradient
        yield w


def pseudo_inverse(matrix: np.ndarray) -> tuple[np.ndarray, bool]:
    """The pseudo-inverse of a symmetric matrix, and whether the matrix has full rank.

    It is scaled to a unit diagonal first, so that a feature's units do not decide the rank.
    """
    diagonal = np.diag(matrix)
    scale = 1 / np.sqrt(np.where(diagonal > 1e-300, diagonal, 1))
    values, vectors = np.linalg.eigh(matrix * scale * scale[:, None])
    spanned = values > RANK_TOLERANCE * max(values[-1], 1)
    basis = vectors[:, spanned] * scale[:, None]
    return basis / values[spanned] @ basis.T, bool(spanned.all())


def _start_from_sample(problem: Problem) -> tuple[np.ndarray, np.ndarray | None]:
    rows, features = problem.x.shape
    w = np.zeros(features)
    stride = rows // (SAMPLE_ROWS_PER_FEATURE * features)
    if stride < 3:
        return w, None
    # An odd stride, so that rows which alternate between two kinds give both.
    sample = problem.every(stride | 1)
    *_, w = w, *newton(sample, w, tolerance=features / len(sample.y) / 4)
    inverse, is_regular = pseudo_inverse(sample.hessian(w))
    return (w, inverse) if is_regular else (np.zeros(features), None)


def _bfgs(inverse: np.ndarray, step: np.ndarray, change: np.ndarray) -> np.ndarray:
    curvature = step @ change
    if not curvature > 0:
        return inverse
    across = np.eye(len(step)) - np.outer(step, change) / curvature
    return across @ inverse @ across.T + np.outer(step, step) / curvature
