import numpy as np
import pytest
from scipy.optimize import approx_fprime
from sklearn.linear_model import LogisticRegression

from harness import Choice, InputError
from harness.solvers import (
    logistic_gradient,
    logistic_hessian,
    logistic_objective,
    problems,
    run_gradient_descent,
    run_newton,
    run_newton_raphson,
)

every_solver = pytest.mark.parametrize(
    "solve", [run_gradient_descent, run_newton_raphson, run_newton]
)
X, Y = problems.simulated(300, features=4)
W = np.array([0.3, -1, 2, 0.5])


def optimum(x, y):
    model = LogisticRegression(C=np.inf, fit_intercept=False, solver="newton-cholesky", tol=1e-12)
    return model.fit(x, y).coef_[0]


def test_derivatives_agree_with_finite_differences():
    gradient = approx_fprime(W, logistic_objective, 1e-7, X, Y)
    assert logistic_gradient(W, X, Y) == pytest.approx(gradient, abs=1e-6)
    hessian = approx_fprime(W, logistic_gradient, 1e-7, X, Y)
    assert logistic_hessian(W, X, Y) == pytest.approx(hessian, abs=1e-6)


def test_margins_of_a_thousand_are_exact():
    arguments = [1000.0], [[1], [1]], [1, -1]
    with np.errstate(over="raise", invalid="raise"):
        assert logistic_objective(*arguments) == 500
        assert logistic_gradient(*arguments).tolist() == [0.5]
        assert logistic_hessian(*arguments).tolist() == [[0]]


def test_columns_and_zero_one_labels_are_taken_too():
    as_columns = W[:, None], X, (Y[:, None] > 0) * 1
    assert logistic_objective(*as_columns) == logistic_objective(W, X, Y)
    assert logistic_gradient(*as_columns).tolist() == logistic_gradient(W, X, Y)[:, None].tolist()
    with pytest.raises(InputError, match="labels must be"):
        logistic_objective(W, X, Y + 1)


@every_solver
def test_the_default_problem_is_solved_by_default(solve):
    x, y = problems.simulated()
    result = solve(x, y)
    assert (result.status, result.success) == ("converged", True)
    assert result.x == pytest.approx(optimum(x, y), abs=1e-3)


@pytest.mark.parametrize("rare_feature", [False, True])
def test_newton_is_exact_when_it_starts_from_a_sample(rare_feature):
    x, y = problems.simulated(30_000, 6, "bad")
    if rare_feature:
        x[:, 5] = np.isin(np.arange(len(y)), [1, 2, 3, 4, 5, 6, 7])
    assert run_newton(x, y).x == pytest.approx(optimum(x, y), rel=1e-6)


@every_solver
@pytest.mark.parametrize("flaw", ["separable", "separable in part", "singular"])
def test_a_problem_with_no_single_optimum_is_never_called_converged(solve, flaw):
    x, y = {
        "separable": (X, np.sign(X[:, 1] + X[:, 2])),
        "separable in part": (np.c_[X, (np.arange(300) < 30) & (Y > 0)], Y),
        "singular": (np.c_[X, X[:, 1] - 3 * X[:, 2]], Y),
    }[flaw]
    result = solve(x, y)
    assert (result.status, result.success) == (flaw.split()[0], False)


def test_plain_steps_that_stop_short_say_so():
    result = run_gradient_descent(*problems.simulated(), step_size=0.01, max_iterations=200)
    assert result.status == "not_converged"


def test_the_headline_the_leaderboard_and_the_race_agree(sweep):
    solvers = Choice(["sklearn-saga", "sklearn-sag", "newton"])
    run = sweep("logistic", set={"solver": solvers, "rows": 500})
    board, race = run.leaderboard, run.tables["race"]
    assert board["score"].tolist() == [1e-8] * 3
    assert board["solver_seconds"].is_monotonic_increasing
    assert board["param_solver"].tolist() == race["solver"].tolist()
    fastest = race["solver"][0]
    assert f"(solver={fastest})" in str(run) and f"place 1 to 1e-08: {fastest}," in str(run)
