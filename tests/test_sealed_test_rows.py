"""Through every way in, no trainable receives a test label, and coin flips score at chance."""

import uuid

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

import harness
from harness.execution.messages import TrainingSpec

GENERATOR = np.random.default_rng(0)
X = pd.DataFrame(GENERATOR.normal(size=(500, 30)).astype("float32")).add_prefix("x")
Y = GENERATOR.integers(2, size=500)
TRAIN, TEST = slice(200), slice(200, None)
# Three standard deviations of the accuracy on 300 coin flips.
CHANCE = pytest.approx(0.5, abs=0.087)
ACCURACY = {"space": {"n": harness.Choice([100, 200])}, "metric": "accuracy", "mode": "max"}
SMALL = {"trials": 2, "finalists": 1, "seeds": 2, "scheduler": "none"}


def peeking(config, split):
    """Fits its validation rows, which is the worst that early stopping could do with them."""
    model = DecisionTreeClassifier(max_leaf_nodes=config["n"], random_state=0)
    return {"model": model.fit(split.x_val, split.y_val)}


def with_scorer(data):
    return harness.task(data=data, scorer=harness.metrics.accuracy, **ACCURACY)(peeking)


def without_scorer(data):
    def own_score(config, split):
        return {"accuracy": peeking(config, split)["model"].score(split.x_val, split.y_val)}

    return harness.task(data=data, **ACCURACY)(own_score)


def packed(data):
    define = harness.task(data=data, scorer=harness.metrics.accuracy, pack_size=2, **ACCURACY)
    return define(lambda configs, split: [peeking(config, split) for config in configs])


def scikit_learn(data):
    return harness.from_sklearn(LogisticRegression(), {"C": [1, 9]}, data=data, scoring="accuracy")


def keras_tuner(data):
    import keras

    def build(hp):
        model = keras.Sequential([keras.Input((30,)), keras.layers.Dense(1, "sigmoid")])
        optimizer = keras.optimizers.SGD(hp.Choice("rate", [0.5, 1.0]))
        model.compile(optimizer, "binary_crossentropy", metrics=["accuracy"])
        return model

    stop = keras.callbacks.EarlyStopping("val_accuracy", patience=2, restore_best_weights=True)
    options = {"objective": "val_accuracy", "fit": {"callbacks": [stop]}}
    return harness.from_keras_tuner(build, data=data, epochs=3, **options)


@pytest.fixture
def received(monkeypatch, tmp_path):
    """Returns digests of the splits that trainables have been called with since it last did."""

    def spied_spec(trainable, **fields):
        def spy(configs, split):
            tables = [split.x_train, split.y_train, split.x_val, split.y_val]
            digest = joblib.hash([np.asarray(table).tolist() for table in tables])
            (tmp_path / f"{uuid.uuid4()}.digest").write_text(digest)
            return trainable(configs, split)

        return TrainingSpec(trainable=spy, **fields)

    def collect():
        files = list(tmp_path.glob("*.digest"))
        digests = sorted(file.read_text() for file in files)
        for file in files:
            file.unlink()
        return digests

    monkeypatch.setattr("harness.protocol.specs.TrainingSpec", spied_spec)
    return collect


@pytest.mark.parametrize(
    "make_task", [with_scorer, without_scorer, packed, scikit_learn, keras_tuner]
)
def test_flipping_the_test_labels_changes_nothing_that_a_trainable_gets(sweep, received, make_task):
    runs, digests = [], []
    for y_test in (Y[TEST], 1 - Y[TEST]):
        data = harness.Dataset(X[TRAIN].to_numpy(), Y[TRAIN], X[TEST].to_numpy(), y_test)
        runs.append(sweep(make_task(lambda data=data: data), **SMALL))
        digests.append(received())
    assert digests[0] and digests[0] == digests[1]
    scores = [run.final["test_mean"][0] for run in runs]
    if make_task is without_scorer:
        assert np.isnan(scores).all()
    else:
        assert scores == [CHANCE, pytest.approx(1 - scores[0])]


def test_the_same_holds_for_a_table(shared_ray, received, tmp_path):
    scores, digests = [], []
    for number, y_test in enumerate((Y[TEST], 1 - Y[TEST])):
        tables = X[TRAIN].assign(y=Y[TRAIN]), X[TEST].assign(y=y_test)
        options = SMALL | {"metric": "accuracy", "models": "linear,boosting", "quiet": True}
        run = harness.tune(tables[0], "y", test=tables[1], out=tmp_path / str(number), **options)
        scores.append(run.final["test_mean"][0])
        digests.append(received())
    assert digests[0] and digests[0] == digests[1]
    assert scores == [CHANCE, pytest.approx(1 - scores[0])]


@pytest.mark.parametrize("make_task", [with_scorer, packed])
def test_the_rows_that_the_harness_seals_score_at_chance_too(sweep, make_task):
    x = np.random.default_rng(1).normal(size=(1500, 5))
    run = sweep(make_task(lambda: (x, np.resize(Y, 1500))), **SMALL)
    assert run.final["validation_mean"][0] > 0.95
    assert run.final["test_mean"][0] == CHANCE


def test_a_tune_function_and_search_cv_have_no_test_rows_to_leak(shared_ray, tmp_path):
    with pytest.raises(harness.InputError, match="data"):
        harness.from_tune(print, data=lambda: (X, Y), **ACCURACY)
    tree, grid = DecisionTreeClassifier(random_state=0), {"max_depth": [3, None]}
    search = harness.SearchCV(tree, grid, out=tmp_path).fit(X[TRAIN], Y[TRAIN])
    assert harness.Run(tmp_path).final is None
    assert search.score(X[TEST], Y[TEST]) == CHANCE
