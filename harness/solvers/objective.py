"""The logistic loss and its derivatives, exact for margins m = y * (X @ w) of any size."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from harness.errors import InputError

# A block this large stays in the cache between its two products, so memory is read once.
BLOCK_BYTES = 2**19


@dataclass(frozen=True)
class Problem:
    """The features and labels of a logistic regression, with its mean loss and derivatives."""

    x: np.ndarray
    y: np.ndarray  # -1 and +1

    @classmethod
    def of(cls, x: ArrayLike, y: ArrayLike) -> "Problem":
        """Check and convert the data. `y` is flat or a column of -1 and +1, or of 0 and 1."""
        x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float).ravel()
        if x.ndim != 2 or len(x) != len(y) or not x.size:
            raise InputError(f"X must have a row per label, not {x.shape} for {len(y)} labels")
        if not ((np.abs(y) == 1).all() or ((y == 0) | (y == 1)).all()):
            raise InputError("the labels must be -1 and +1, or 0 and 1")
        return cls(x, np.where(y > 0, 1.0, -1.0))

    def loss(self, w: np.ndarray) -> float:
        return float(np.logaddexp(0, -self.y * (self.x @ w)).mean())

    def loss_and_gradient(self, w: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = 0.0, np.zeros(len(w))
        for x, y in self._blocks():
            margins = y * (x @ w)
            small = np.exp(-np.abs(margins))
            loss += np.log1p(small).sum() - np.minimum(margins, 0).sum()
            gradient -= (y * np.where(margins > 0, small, 1) / (1 + small)) @ x
        return loss / len(self.y), gradient / len(self.y)

    def hessian(self, w: np.ndarray) -> np.ndarray:
        hessian = np.zeros((len(w), len(w)))
        for x, _ in self._blocks():
            margins = x @ w
            weighted = x * np.sqrt(expit(margins) * expit(-margins))[:, None]
            hessian += weighted.T @ weighted
        return hessian / len(self.y)

    def every(self, stride: int) -> "Problem":
        """The problem on every `stride`-th row."""
        return Problem(np.ascontiguousarray(self.x[::stride]), self.y[::stride].copy())

    def _blocks(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        rows = max(256, BLOCK_BYTES // self.x[0].nbytes)
        for start in range(0, len(self.y), rows):
            yield self.x[start : start + rows], self.y[start : start + rows]


def logistic_objective(w: ArrayLike, X: ArrayLike, y: ArrayLike) -> float:
    """The mean logistic loss: mean log(1 + exp(-m)), where m = y * (X @ w).

    >>> logistic_objective([0, 0], [[1, 2], [3, 4]], [1, -1])  # log 2
    0.6931471805599453
    """
    return Problem.of(X, y).loss(_weights(w, X))


def logistic_gradient(w: ArrayLike, X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """The gradient of the loss, in the shape of `w`: -mean y x / (1 + exp(m))."""
    return Problem.of(X, y).loss_and_gradient(_weights(w, X))[1].reshape(np.shape(w))


def logistic_hessian(w: ArrayLike, X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """The Hessian of the loss: mean exp(m) / (1 + exp(m))² x xᵀ."""
    return Problem.of(X, y).hessian(_weights(w, X))


def _weights(w: ArrayLike, x: ArrayLike) -> np.ndarray:
    flat = np.asarray(w, dtype=float).ravel()
    if len(flat) != np.shape(x)[1]:
        raise InputError(f"w has {len(flat)} weights, but X has {np.shape(x)[1]} columns")
    return flat
