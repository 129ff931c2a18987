import os
import warnings

import numpy as np
import pytest
from scipy import stats
from sklearn.callback import ScoringMonitor
from sklearn.datasets import load_iris, make_regression
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, RandomizedSearchCV
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import estimator_checks_generator

import harness

X, Y = make_regression(200, 4, noise=5, random_state=0)
ROWS = np.arange(200)
IRIS = load_iris(return_X_y=True)


def assert_same_search(ours, theirs):
    assert set(ours.cv_results_) == set(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if "_test_" in key or "_train_" in key:
            np.testing.assert_allclose(ours.cv_results_[key], expected, rtol=1e-12, err_msg=key)
    assert (ours.best_params_, ours.best_score_) == (
        theirs.best_params_,
        pytest.approx(theirs.best_score_),
    )


def test_search_cv_gives_grid_search_cvs_scores(shared_ray):
    pipeline = make_pipeline(StandardScaler(), SVC())
    grid = [{"svc__C": [-1, 0.1, 1], "svc__kernel": ["linear", "rbf"]}, {"standardscaler": [None]}]
    options = {"scoring": ["accuracy", "f1_macro"], "refit": "f1_macro", "return_train_score": True}
    fit = {"groups": np.arange(150) % 10, "svc__sample_weight": np.linspace(1, 2, 150)}
    with pytest.warns(FitFailedWarning):
        ours = harness.SearchCV(pipeline, grid, cv=GroupKFold(3), **options).fit(*IRIS, **fit)
    with pytest.warns((FitFailedWarning, UserWarning)):
        theirs = GridSearchCV(pipeline, grid, cv=GroupKFold(3), **options).fit(*IRIS, **fit)
    assert_same_search(ours, theirs)
    assert ours.predict(IRIS[0]).tolist() == theirs.predict(IRIS[0]).tolist()


def test_search_cv_gives_randomized_search_cvs_scores(shared_ray):
    forest, params = (
        RandomForestRegressor(5, random_state=0),
        {"max_features": stats.uniform(0.1, 0.9)},
    )
    ours = harness.SearchCV(forest, params, n_iter=4, random_state=1).fit(X, Y)
    assert_same_search(ours, RandomizedSearchCV(forest, params, n_iter=4, random_state=1).fit(X, Y))


def test_search_cv_with_asha_stops_poor_ensembles(shared_ray, tmp_path):
    forest, grid = RandomForestRegressor(64, random_state=0), {"max_depth": [1, 2, 3, 8]}
    search = harness.SearchCV(forest, grid, scheduler="asha", n_jobs=1, out=tmp_path).fit(X, Y)
    board = harness.leaderboard(tmp_path).set_index("param_max_depth")
    assert board.loc[[1, 2], ["status", "steps"]].to_numpy().tolist() == [["pruned", 1]] * 2
    assert search.cv_results_["rank_test_score"].tolist() == board["rank"].sort_index().tolist()
    assert search.best_score_ == pytest.approx(GridSearchCV(forest, grid).fit(X, Y).best_score_)


def test_asha_compares_an_ensemble_only_with_its_own_kind(shared_ray, tmp_path):
    pipeline = Pipeline([("last", Ridge())])
    slow = GradientBoostingRegressor(n_estimators=48, random_state=0)
    grid = {"last": [slow, RandomForestRegressor(16, random_state=0), Ridge(), Ridge(2), Ridge(3)]}
    ours = harness.SearchCV(pipeline, grid, scheduler="asha", cv=2, n_jobs=1, out=tmp_path)
    assert_same_search(ours.fit(X, Y), GridSearchCV(pipeline, grid, cv=2).fit(X, Y))
    assert sorted(harness.leaderboard(tmp_path)["steps"]) == [1, 1, 1, 16, 16]


class Fragile(Ridge):
    def fit(self, x, y):
        if self.alpha == 2:
            os._exit(1)
        if self.alpha == 3:
            warnings.warn("it did not settle", ConvergenceWarning, stacklevel=1)
        return super().fit(x, y)


def test_a_fit_that_kills_its_worker_gets_the_error_score(shared_ray):
    search = harness.SearchCV(Fragile(), {"alpha": [1, 2]}, cv=[(ROWS[50:], ROWS[:50])])
    with pytest.warns(FitFailedWarning, match="its worker died"):
        search.set_params(error_score=-7, scoring=["r2"], refit="r2").fit(X, Y)
    assert search.cv_results_["mean_test_r2"].tolist() == [pytest.approx(1, abs=0.1), -7]


def test_the_workers_warnings_and_errors_reach_the_caller(shared_ray):
    with pytest.warns(ConvergenceWarning, match="it did not settle"):
        harness.SearchCV(Fragile(), {"alpha": [3]}, refit=False).fit(X, Y)
    with pytest.raises(ValueError, match="Invalid parameter 'alfa'"):
        harness.SearchCV(Ridge(), {"alfa": [1]}).fit(X, Y)
    with pytest.raises(ValueError, match="'alpha' parameter of Ridge"):
        harness.SearchCV(Ridge(), {"alpha": [1, -1]}, error_score="raise").fit(X, Y)


def test_search_cv_needs_no_labels_and_leaves_the_refit_its_own_jobs(shared_ray):
    folds = KFold(2).split(X)  # a generator, which cannot be sent to a worker
    ours = harness.SearchCV(KernelDensity(), {"bandwidth": [0.2, 1]}, cv=folds).fit(X)
    assert_same_search(ours, GridSearchCV(KernelDensity(), {"bandwidth": [0.2, 1]}, cv=2).fit(X))
    forest = RandomForestRegressor(3, n_jobs=2, random_state=0)
    search = harness.SearchCV(forest, {"max_depth": [2]}, cv=2).fit(X, Y)
    assert search.predict(X) == pytest.approx(forest.set_params(max_depth=2).fit(X, Y).predict(X))


def test_search_cv_refuses_callbacks_by_name():
    search = harness.SearchCV(Ridge(), {"alpha": [1]}).set_callbacks(ScoringMonitor(scoring="r2"))
    with pytest.raises(harness.InputError, match="set_callbacks"):
        search.fit(X, Y)


def test_a_huge_grid_is_refused_at_once():
    with pytest.raises(harness.InputError, match="over the limit of 1,000,000"):
        harness.SearchCV(Ridge(), dict.fromkeys("abcdefg", range(10))).fit(X, Y)


def applicable_checks():
    """Arrays other than NumPy's are not supported."""
    for model, grid in [
        (Ridge(), {"alpha": [0.1, 1.0]}),
        (LogisticRegression(), {"C": [0.1, 1.0]}),
    ]:
        search = harness.SearchCV(model, grid, cv=2, error_score="raise")
        for estimator, check in estimator_checks_generator(search):
            if "array_api" not in check.func.__name__:
                yield pytest.param(estimator, check, id=f"{model}-{check.func.__name__}")


@pytest.mark.parametrize(("search", "check"), list(applicable_checks()))
def test_search_cv_passes_the_estimator_checks_that_grid_search_cv_passes(
    shared_ray, search, check
):
    try:
        check(search)
    except AssertionError:
        with pytest.raises(AssertionError):
            check(GridSearchCV(search.estimator, search.param_grid, cv=2, error_score="raise"))
        assert check.func.__name__ == "check_supervised_y_2d"
