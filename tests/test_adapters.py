import runpy
from pathlib import Path

import keras
import keras_tuner
import numpy as np
import pytest
from ray import tune
from ray.tune import report
from scipy import stats
from sklearn.base import clone
from sklearn.datasets import load_iris, make_regression
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, RandomizedSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import estimator_checks_generator

import harness
from harness.adapters.staging import fit_in_stages
from harness.definition.catalog import find_space
from harness.search.random import random_search
from harness.space.from_keras_tuner import discover_space
from harness.space.from_yaml import read_space

EXAMPLES = Path(__file__).parents[1] / "examples"
X, Y = make_regression(200, 4, noise=5, random_state=0)
IRIS = load_iris(return_X_y=True)


@pytest.mark.parametrize("name", ["keras_tuner_model", "sklearn_pipeline", "tune_function"])
def test_each_example_task_runs(sweep, name):
    run = sweep(EXAMPLES / f"{name}.py", trials=3, seeds=2, finalists=1, max_steps=3)
    assert set(run.leaderboard["status"]) <= {"completed", "pruned"}
    assert (run.path / "model/model.json").exists() == (name != "tune_function")


def test_the_search_cv_example_runs(shared_ray):
    assert runpy.run_path(EXAMPLES / "search_cv.py")["search"].best_score_ > 0.95


def test_a_tune_function_is_pruned_unwound_and_given_its_parameters(sweep, tmp_path):
    def objective(config, offset):
        assert tune.get_checkpoint() is None
        try:
            for step in range(1, 10):
                report({"loss": config["x"] + offset, "step": step})
        finally:
            (tmp_path / tune.get_context().get_trial_id()).write_text(str(step))

    options = {"space": {"x": tune.grid_search([1, 2, 0])}, "max_steps": 9, "repeats": 2}
    task = harness.from_tune(
        tune.with_parameters(objective, offset=10), metric="loss", mode="min", **options
    )
    board = sweep(task, cpus=1).leaderboard.sort_values("trial_id")
    assert board[["status", "score"]].to_numpy().tolist() == [
        ["completed", 11],
        ["pruned", 12],
        ["completed", 10],
    ]
    assert [(tmp_path / name).read_text() for name in "012"] == ["9", "1", "9"]


def blog_hp(hp):
    hp.Fixed("family", "network")
    hp.Fixed("preprocess", "minmax")
    hp.Int("units", 16, 32)
    hp.Fixed("n_layers", 2)
    hp.Fixed("activation", "elu")
    hp.Float("learning_rate", 1e-4, 1e-2, sampling="log")
    hp.Float("weight_decay", 0.03, 0.3, sampling="log")
    hp.Float("dropout", 0, 0.5)
    hp.Float("decay_rate", 0.8, 1, sampling="reverse_log")


def test_blogs_hp_function_samples_like_its_file_and_like_keras_tuner():
    space, from_file = discover_space(blog_hp), read_space(find_space("blog"))
    ours, theirs = random_search(space, 0), random_search(from_file, 0)
    assert all(next(ours) == next(theirs) for _ in range(200))
    blog_hp(hp := keras_tuner.HyperParameters())
    for definition in hp.space:
        for probability in np.random.default_rng(0).random(200):
            expected = definition.prob_to_value(probability)
            assert space.parameters[definition.name].domain.at(probability) == pytest.approx(
                expected
            )


def test_hidden_branches_and_conditional_scopes_are_found():
    def declare(hp):
        for layer in range(hp.Int("layers", 1, 3)):
            hp.Int(f"units_{layer}", 8, 512)
        kind = hp.Choice("kind", ["a", "b", "c"])
        for name, most in (("b", 1), ("c", 9)):
            with hp.conditional_scope("kind", [name]):
                if kind == name and hp.Boolean("more"):
                    hp.Float("rate", most - 1, most)

    space = discover_space(declare)
    configs = [
        space.config(values) for _, values in zip(range(60), random_search(space, 0), strict=False)
    ]
    assert all("units_2" in config for config in configs)
    rates = {kind: [c.get("rate") for c in configs if c["kind"] == kind] for kind in "abc"}
    assert set(rates["a"]) == {None} and max(rates["b"]) < 1 and min(rates["c"]) > 8


def test_a_hypermodel_with_its_own_fit_gets_asha_and_executions(sweep):
    class Model(keras_tuner.HyperModel):
        def build(self, hp):
            model = keras.Sequential([keras.layers.Dense(1)])
            model.compile(keras.optimizers.SGD(hp.Choice("rate", [0.1, 1e-6])), "mse")
            return model

        def fit(self, hp, model, *arguments, **options):
            return model.fit(*arguments, batch_size=hp.Choice("batch", [16, 64]), **options)

    task = harness.from_keras_tuner(Model(), data=lambda: (X, Y), epochs=4, executions_per_trial=2)
    run = sweep(task, search="grid", search_only=True, cpus=1)
    board = run.leaderboard
    assert set(board["param_batch"]) == {16, 64}
    assert board.loc[board["param_rate"] < 0.1, "steps"].tolist() == [1, 1]
    assert run.history.query("trial_id == 0 and step == 1")["val_loss"].nunique() == 2


@pytest.mark.parametrize(
    "ensemble",
    [RandomForestRegressor(20, random_state=0), HistGradientBoostingRegressor(max_iter=20)],
)
def test_a_fit_in_stages_ends_as_a_plain_fit_does(ensemble):
    pipeline = make_pipeline(StandardScaler(), ensemble)
    stages = [fitted.predict(X) for fitted in fit_in_stages(clone(pipeline), X, Y)]
    assert len(stages) == 9 and not np.allclose(stages[0], stages[-1])
    assert stages[-1] == pytest.approx(pipeline.fit(X, Y).predict(X))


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
