"""Logistic regression without a penalty or an intercept: its loss, and solvers for it."""

from harness.solvers.objective import logistic_gradient, logistic_hessian, logistic_objective
from harness.solvers.solve import run_gradient_descent, run_newton, run_newton_raphson

__all__ = [
    "logistic_gradient",
    "logistic_hessian",
    "logistic_objective",
    "run_gradient_descent",
    "run_newton",
    "run_newton_raphson",
]
