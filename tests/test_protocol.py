"""The final stage, on real Ray."""

import json
import os
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import SGDRegressor
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.results.model_files import to_skops
from harness.seeds import derive_seed

GENERATOR = np.random.default_rng(0)
X = pd.DataFrame(GENERATOR.normal(size=(300, 3)), columns=["a", "b", "c"])
Y = (X["a"] - X["b"] + GENERATOR.normal(size=300)).to_numpy()


def make_task(y_test=Y[200:], **options):
    def descend(config, split):
        model = SGDRegressor(alpha=config["alpha"], random_state=config.seed)
        while True:
            model.partial_fit(split.x_train, split.y_train)
            rmse = harness.metrics.rmse(split.y_val, model.predict(split.x_val))
            seen = {"rows": len(split.y_train), "saw": np.isin(y_test, split.y_val).sum()}
            yield {"rmse": rmse} | seen | ({"model": model} if options.get("scorer", 1) else {})

    defaults = {
        "space": {"alpha": harness.Choice([1e-4, 1e-2, 30.0])},
        "data": lambda: harness.Dataset(X[:200], Y[:200], X[200:], y_test),
        "validation": harness.KFold(4),
        "preprocess": StandardScaler(),
        "scorer": harness.metrics.rmse,
        "max_steps": 6,
        "scheduler": "none",
    }
    return harness.task(metric="rmse", mode="min", **defaults | options)(descend)


def test_finalists_are_rerun_refitted_and_judged(sweep):
    run = sweep(make_task())
    final = pd.read_parquet(run.path / "final.parquet")
    assert list(final)[:8] == [
        *["trial_id", "validation_mean", "test_mean", "test_std", "test_low", "test_high"],
        *["seeds", "verdict"],
    ]
    assert final["verdict"].tolist()[::2] == ["winner", "worse"]
    assert final["validation_mean"].is_monotonic_increasing
    assert (final["validation_mean"] != final["search_score"]).all()
    assert (final["test_low"] < final["test_mean"]).all() and (final["seeds"] == 5).all()
    assert run.refits.groupby("trial_id")["score"].nunique().tolist() == [5, 5, 5]
    assert set(run.refits["rows"]) == {200} and set(run.history["rows"]) == {150}
    assert set(run.refits["saw"]) == set(run.history["saw"]) == {0}
    model = harness.load_model(run)
    assert model.model.t_ == 200 * final["steps"][0] + 1
    assert (
        harness.metrics.rmse(Y[200:], model.predict(X[200:][["c", "a", "b"]]))
        == model.card["test_score"]
    )


def test_other_test_labels_change_nothing_but_test_scores_and_verdicts(sweep):
    first, second = sweep(make_task()), sweep(make_task(-Y[200:]))
    times = ["seconds", "ended_at"]
    pd.testing.assert_frame_equal(*(run.leaderboard.drop(columns=times) for run in (first, second)))
    pd.testing.assert_frame_equal(first.history, second.history)
    scored = ["test_mean", "test_std", "test_low", "test_high", "test_rmse", "verdict"]
    pd.testing.assert_frame_equal(
        *(run.final.drop(columns=scored, errors="ignore") for run in (first, second))
    )
    assert np.array_equal(*(harness.load_model(run).predict(X) for run in (first, second)))
    assert (first.final["test_mean"] != second.final["test_mean"]).all()
    assert second.final["verdict"].tolist()[::2] == ["winner", "better"]


def test_without_a_scorer_there_is_no_test_score_and_the_run_says_how_to_get_one(sweep):
    run = sweep(make_task(scorer=None))
    assert run.final["test_mean"].isna().all() and run.refits.empty
    assert run.final["verdict"].dropna().tolist() == ["winner"]
    assert "Give the task a scorer=" in str(run)
    with pytest.raises(harness.InputError, match="no saved model"):
        harness.load_model(run)


def test_a_lucky_trial_loses_on_fresh_seeds_and_the_run_says_so(sweep, cli):
    def noisy(config, split):
        lucky = config.seed == derive_seed(0, "trial", config.trial_id, 0, 0)
        return {"loss": config["x"] - (2.5 if config["x"] == 2 else 0.5) * lucky}

    options = {"space": {"x": harness.Integer(1, 5)}, "data": lambda: (X, Y), "search": "grid"}
    run = sweep(harness.task(metric="loss", mode="min", **options)(noisy))
    assert (run.leaderboard["param_x"][0], run.best_params) == (2, {"x": 1})
    printed = cli("leaderboard", run.path).stdout
    assert "the gap of 0.5 was luck" in printed
    assert "At a bound of the space, so try a wider one: x (lower)" in printed


def test_each_familys_best_is_a_finalist_and_a_deterministic_one_needs_one_seed(sweep):
    space = {"alpha": harness.Choice([1e-4, 1e-2, 30.0]), "kind": harness.Choice(["p", "q"])}
    final = sweep(make_task(space=space, family="kind", deterministic=["q"], finalists=1)).final
    assert dict(zip(final["param_kind"], final["seeds"], strict=True)) == {"p": 5, "q": 1}


def test_search_only_ends_before_the_final_stage(sweep):
    run = sweep(make_task(), search_only=True)
    assert run.final is None
    assert not list(run.path.glob("final.*"))


def test_a_tasks_own_lines_tables_and_charts(sweep):
    def summarize(run, dataset):
        table = pd.DataFrame({"x": [1, 2], "y": [dataset.rows, 0]})
        return {"note": "fine", "../mine": table, "curve": harness.Chart(table, "x", "y")}

    run = sweep(make_task(summarize=summarize), trials=1, search_only=True)
    assert pd.read_csv(run.path / "mine.csv")["y"].tolist() == [200, 0]
    info = json.loads((run.path / "run.json").read_text())
    assert (info["summary"], list(info["charts"])) == ({"note": "fine"}, ["curve"])


def test_predict_names_what_is_wrong_and_loads_no_foreign_code(sweep):
    run = sweep(make_task(), trials=1, seeds=1)
    with pytest.raises(harness.InputError, match="lacks the columns 'b'"):
        harness.predict(run, X[["a", "c"]])
    with pytest.raises(harness.InputError, match="'a' must hold numbers"):
        harness.predict(run, X.assign(a="text"))
    (run.path / "model/preprocess.skops").write_bytes(to_skops(FunctionTransformer(os.system)))
    with pytest.raises(harness.InputError, match=r"would run code from posix\.system"):
        harness.predict(run, X)


@pytest.mark.parametrize(
    "model", [SVC(), KNeighborsClassifier(), DecisionTreeClassifier()], ids=str
)
def test_any_class_labels_go_in_and_come_back_out(sweep, model):
    labels = np.array(["emu", "cat", "dog"])[np.digitize(X["a"], [-0.5, 0.5])]
    options = {"data": lambda: (X, labels), "scorer": harness.metrics.accuracy, "seeds": 2}
    define = harness.task(space={}, metric="accuracy", mode="max", **options)
    run = sweep(
        define(lambda config, split: {"model": clone(model).fit(split.x_train, split.y_train)})
    )
    assert 0.8 < run.final["test_mean"][0] <= run.final["test_high"][0] <= 1
    predicted = harness.predict(run, X[100:])["prediction"]
    assert (predicted == pd.Series(labels)[100:]).mean() > 0.8


def test_a_mode_that_contradicts_the_scorer_is_refused():
    with pytest.raises(harness.InputError, match="would pick the worst"):
        replace(make_task(), mode="max")
