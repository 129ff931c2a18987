import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.cluster import KMeans
from sklearn.datasets import make_classification, make_friedman1
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import KFold, TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

import harness
from harness.adapters.estimator_scorer import EstimatorScorer
from harness.definition.options import Options
from harness.definition.plan import make_plan

X, Y = make_friedman1(120, 5, random_state=0)


def task_of(estimator, params, **options):
    return harness.from_sklearn(estimator, params, **{"data": lambda: (X, Y)} | options)


def test_no_candidate_is_pruned_unless_asha_is_asked_for(sweep):
    booster = GradientBoostingRegressor(n_estimators=18, random_state=0)
    task = task_of(booster, {"learning_rate": [0.5, 0.4, 0.01]}, cv=2)
    assert sweep(task, search_only=True).count("completed") == 3
    board = sweep(task, search_only=True, scheduler="asha", cpus=1).leaderboard
    assert board.iloc[-1][["param_learning_rate", "status"]].tolist() == [0.01, "pruned"]


def test_a_staged_booster_is_scored_and_saved_whole_even_if_it_overfits(sweep):
    noise = np.random.default_rng(0).normal(size=120)
    booster = GradientBoostingRegressor(n_estimators=18, learning_rate=1, random_state=0)
    data = harness.Dataset(X, noise, X[:30], noise[:30])
    run = sweep(task_of(booster, {"max_depth": [3]}, data=lambda: data, cv=2, scheduler="asha"))
    whole = cross_val_score(booster, X, noise, cv=2).mean()
    assert run.history.groupby("step")["r2"].mean().max() > whole + 0.1
    assert run.leaderboard["score"][0] == pytest.approx(whole)
    assert run.refits["score"][0] == pytest.approx(booster.fit(X, noise).score(X[:30], noise[:30]))


def test_the_default_score_is_the_estimators_own():
    assert task_of(Ridge(), {"alpha": [1]}).metric == "r2"
    assert task_of(KNeighborsClassifier(), {"p": [1]}).metric == "accuracy"
    assert task_of(PoissonRegressor(), {"alpha": [1]}).metric == "score"


def test_only_a_candidate_that_is_left_to_chance_is_rerun_on_several_seeds():
    forest = RandomForestClassifier()
    task = task_of(Pipeline([("last", KNeighborsClassifier())]), {"last": [forest]})
    assert not task.is_deterministic({"last": forest})
    assert task.is_deterministic({"last": forest, "last__random_state": 0})
    assert task.is_deterministic({})


def test_an_estimator_that_writes_to_its_input_spoils_no_other_trial(sweep):
    pipeline = make_pipeline(StandardScaler(copy=False), SVR())
    task = task_of(pipeline, {"svr__C": [1, 1.0]}, cv=2, test_size=0)
    expected = cross_val_score(pipeline, X, Y, cv=2).mean()
    assert sweep(task, cpus=1).leaderboard["score"].tolist() == pytest.approx([expected] * 2)


def test_a_list_of_grids_may_hold_distributions():
    grids = [{"kernel": ["linear"]}, {"kernel": ["rbf"], "gamma": stats.uniform()}]
    drawn = list(make_plan(task_of(SVR(), grids, trials=12)).proposals())
    assert len(drawn) == 12
    assert {tuple(each) for each in drawn} == {("kernel",), ("gamma", "kernel")}


def test_rows_in_time_order_are_tested_on_the_last():
    data = make_plan(task_of(Ridge(), {"alpha": [1]}, cv=TimeSeriesSplit(2))).dataset
    assert (data.y.tolist(), data.y_test.tolist()) == (Y[:96].tolist(), Y[96:].tolist())


def test_an_unseeded_splitter_follows_the_runs_seed():
    task = task_of(Ridge(), {"alpha": [1]}, cv=KFold(2, shuffle=True))
    first, again, other = (make_plan(task, Options(seed=seed)).splits[None] for seed in (0, 0, 1))
    assert first[0].rows.tolist() == again[0].rows.tolist() != other[0].rows.tolist()


def test_a_scorer_and_an_extra_scorer_of_predictions_still_get_predictions(sweep):
    options = {"cv": 2, "extra_scorer": lambda *pair: {"mae": harness.metrics.mae(*pair)}}
    for own in ({}, {"scorer": harness.metrics.r2}):
        run = sweep(task_of(Ridge(), {"alpha": [1]}, test_size=0, **options, **own))
        expected = -cross_val_score(Ridge(), X, Y, cv=2, scoring="neg_mean_absolute_error").mean()
        assert run.leaderboard["mae"][0] == pytest.approx(expected)


def weighted_by_index(model, x, y):
    return np.average(y.eq(model.predict(x)), weights=y.index)


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss", "accuracy", weighted_by_index])
def test_a_resample_gets_the_score_of_its_rows_without_predicting_again(scoring, monkeypatch):
    x, y = make_classification(60, 4, random_state=0)
    x, y = pd.DataFrame(x, range(100, 160)), pd.Series(np.array(["a", "b"])[y], range(100, 160))
    model, scorer = LogisticRegression().fit(x, y), EstimatorScorer(scoring, None, {})
    first, second = np.random.default_rng(0).integers(60, size=(2, 60))
    expected = get_scorer(scoring)(model, x.iloc[second], y.iloc[second])

    predicted = scorer.respond(model, x)
    assert scorer(y, predicted) == get_scorer(scoring)(model, x, y)
    scorer(y.to_numpy()[first], predicted[first])
    monkeypatch.delattr(model, "coef_")
    assert scorer(y.to_numpy()[second], predicted[second]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("estimator", "params", "options", "message"),
    [
        (Ridge(), {"solver": "svd"}, {}, "'solver' needs to be a list"),
        (Ridge(), {"alpha": []}, {}, "'alpha' need to be a non-empty"),
        (Ridge(), {}, {"scoring": "r22"}, "did you mean 'r2'"),
        (Ridge(), {}, {"scoring": ["r2", "explained_variance"]}, "refit= must name one of"),
        (Ridge(), {}, {"cv": "five"}, "five"),
        (Ridge(), {}, {"cv": 2, "validation": harness.KFold(2)}, "cv= and validation="),
        (Ridge(), {}, {"sample_weight": Y}, "not support sample_weight="),
        (Ridge(), {}, {"patience": 2}, "patience= is not supported"),
        (SVR(), {"kernel": ["rbf", "precomputed"]}, {}, "not support a precomputed kernel"),
        (PCA(), {"n_components": [1]}, {}, "no predict method"),
        (KMeans(), {"n_clusters": [2]}, {"data": lambda: (X, None)}, "not support y=None"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(estimator, params, options, message):
    with pytest.raises(harness.InputError, match=message):
        make_plan(task_of(estimator, params, **options))
