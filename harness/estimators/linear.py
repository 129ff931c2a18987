"""Linear models: many fits from one Gram matrix, and a fit whose weights have given signs."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression, lasso_path

# Eigenvalues below this share of the largest are rounding noise on a direction that no row spans.
RANK_TOLERANCE = 1e-12


class Gram:
    """Fits least squares, ridge and lasso models from one Gram matrix (XᵀX), computed once.

    `x` is dense or sparse. Every model has an intercept, and comes as a fitted `LinearRegression`.
    """

    def __init__(self, x: Any, y: Any) -> None:
        self._x = x if scipy.sparse.issparse(x) else np.asarray(x, dtype=float)
        y = np.asarray(y, dtype=float)
        self.rows = len(y)
        self.x_mean, self.y_mean = np.asarray(self._x.mean(axis=0)).ravel(), y.mean()
        self._y = y - self.y_mean
        if scipy.sparse.issparse(x):
            self.xx = (x.T @ x).toarray(order="C") - self.rows * np.outer(self.x_mean, self.x_mean)
        else:
            centred = self._x - self.x_mean
            self.xx = centred.T @ centred
        self.xy = self._x.T @ self._y

    def least_squares(self, columns: Sequence[int]) -> LinearRegression:
        """Fit minimum-norm least squares on some columns. The others get a weight of 0."""
        values, vectors = _spectrum(self.xx[np.ix_(columns, columns)])
        weights = np.zeros(len(self.xy))
        weights[columns] = vectors @ (vectors.T @ self.xy[columns] / values)
        return self._model(weights)

    def ridge(self, alpha: float) -> LinearRegression:
        """Fit what scikit-learn's `Ridge(alpha)` does. One eigendecomposition serves all alphas."""
        values, vectors = self._whole_spectrum
        return self._model(vectors @ (vectors.T @ self.xy / (values + alpha)))

    def lasso(self, alphas: Sequence[float]) -> Iterator[LinearRegression]:
        """Fit scikit-learn's `Lasso` for each alpha, warm-starting from the next larger one."""
        # Given the Gram matrix, the solver reads only the shape of x.
        shape_only = np.broadcast_to(0.0, (self.rows, len(self.xy)))
        solved, path, _ = lasso_path(
            shape_only, self._y, alphas=alphas, precompute=self.xx, Xy=self.xy, check_input=False
        )
        return (self._model(path[:, list(solved).index(alpha)]) for alpha in alphas)

    @property
    def largest_lasso_alpha(self) -> float:
        """The smallest alpha at which every weight is 0."""
        return float(np.abs(self.xy).max() / self.rows)

    def training_rmse(self, model: LinearRegression) -> float:
        """The RMSE of one of these models on the training rows, without predicting them."""
        weights = model.coef_
        squares = self._y @ self._y - weights @ (2 * self.xy - self.xx @ weights)
        return float(np.sqrt(max(squares, 0) / self.rows))

    @cached_property
    def _whole_spectrum(self) -> tuple[np.ndarray, np.ndarray]:
        return _spectrum(self.xx)

    def _model(self, weights: np.ndarray) -> LinearRegression:
        return _linear_regression(weights, self.y_mean - self.x_mean @ weights)


def signed_linear_model(
    x: Any, y: Any, alpha: float, signs: Sequence[int], classifier: bool
) -> LinearRegression | LogisticRegression:
    """Fit ridge, or two-class logistic regression, with each weight held to its sign (0: free)."""
    x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
    mean, scale = (0.0, 1.0) if classifier else (y.mean(), y.std() or 1.0)
    y = (y - mean) / scale

    def loss_and_gradient(point: np.ndarray) -> tuple[float, np.ndarray]:
        weights, outputs = point[:-1], x @ point[:-1] + point[-1]
        slopes = (expit(outputs) if classifier else outputs) - y
        losses = np.logaddexp(0, outputs) - y * outputs if classifier else slopes**2 / 2
        gradient = np.append(slopes @ x + alpha * weights, slopes.sum())
        return (losses.sum() + alpha / 2 * weights @ weights) / len(y), gradient / len(y)

    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in (*signs, 0)]
    start = np.zeros(len(bounds))
    found = minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    if not classifier:
        return _linear_regression(found[:-1] * scale, found[-1] * scale + mean)
    model = LogisticRegression()
    model.coef_, model.intercept_, model.classes_ = found[None, :-1], found[-1:], np.arange(2)
    return model


def _linear_regression(weights: np.ndarray, intercept: float) -> LinearRegression:
    model = LinearRegression()
    model.coef_, model.intercept_, model.n_features_in_ = weights.copy(), intercept, len(weights)
    return model


def _spectrum(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values, vectors = scipy.linalg.eigh(matrix, driver="evd")
    spanned = values > RANK_TOLERANCE * values[-1]
    return values[spanned], vectors[:, spanned]
