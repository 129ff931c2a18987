"""Test scores and saved models of KerasTuner tasks, held to Keras' own `evaluate`."""

import keras
import keras_tuner
import numpy as np
import pytest
from keras import layers

import harness
from harness.adapters.keras_tuner.scorers import CompiledScorer
from harness.definition.plan import make_plan
from harness.results.model_files import model_from_files, model_to_files, predictions
from harness.splitting.structured import from_structured, to_structured, with_row_values

GENERATOR = np.random.default_rng(0)
X = GENERATOR.normal(size=(150, 3)).astype("float32")
LABELS = np.digitize(X[:, 0] + GENERATOR.normal(size=150) / 2, [-0.5, 0.5])
WEIGHTS = GENERATOR.uniform(0, 3, 150).astype("float32")
TOKENS = GENERATOR.integers(0, 3, (150, 5))
LOGITS_LOSS = keras.losses.SparseCategoricalCrossentropy(from_logits=True)


def compiled(stack, loss, shape=(3,), **options):
    keras.backend.clear_session(free_memory=False)
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input(shape), *stack])
    model.compile("sgd", loss, **options)
    return model


def two_outputs():
    inputs = keras.Input((3,))
    model = keras.Model(
        inputs, [layers.Dense(3, name="z")(inputs), layers.Dense(1, name="a")(inputs)]
    )
    model.compile("sgd", {"z": LOGITS_LOSS, "a": "mae"}, loss_weights={"z": 2.0, "a": 0.5})
    return model


CASES = {
    "penalties": lambda: (
        compiled([layers.Dense(1, kernel_regularizer="l2", activity_regularizer="l1")], "huber"),
        X,
        X[:, 0],
    ),
    "saturated": lambda: (
        compiled([layers.Dense(3, "softmax")], "sparse_categorical_crossentropy"),
        X * 100,
        LABELS,
    ),
    "metrics": lambda: (
        compiled([layers.Dense(1, "sigmoid")], "bce", metrics=["auc"], weighted_metrics=["acc"]),
        X,
        LABELS > 0,
    ),
    "masked": lambda: (
        compiled([layers.Embedding(3, 3, mask_zero=True)], LOGITS_LOSS, (5,), metrics=["acc"]),
        TOKENS,
        TOKENS,
    ),
    "two outputs": lambda: (two_outputs(), X, [LABELS, X[:, 0]]),
}


@pytest.mark.parametrize("case", CASES)
def test_the_scorer_gives_what_evaluate_gives_on_any_resample(case):
    model, x, y = CASES[case]()
    weights = None if case == "masked" else WEIGHTS
    actual = with_row_values(
        to_structured(y), {} if weights is None else {"sample_weight": weights}
    )
    rows = GENERATOR.integers(150, size=150)
    resampled = {"sample_weight": None if weights is None else weights[rows], "batch_size": 150}
    logs = model.evaluate(
        x[rows], from_structured(to_structured(y)[rows]), return_dict=True, verbose=0, **resampled
    )
    for name, expected in logs.items():
        scorer = CompiledScorer(keras_tuner.Objective(f"val_{name}", "min"))
        score = scorer(actual[rows], scorer.respond(model, x)[rows])
        # An activity penalty is that of all the rows, whichever are drawn.
        assert score == pytest.approx(expected, rel=2e-3 if case == "penalties" else 1e-5)


def saved(model, folder):
    for name, content in model_to_files(model).items():
        (folder / name).write_bytes(content)
    return model_from_files(folder, ())


def test_logits_become_probabilities_once(tmp_path):
    binary = keras.losses.BinaryCrossentropy(from_logits=True)
    for model, link in [
        (compiled([layers.Dense(3)], LOGITS_LOSS), keras.ops.softmax),
        (compiled([layers.Dense(3)], binary), keras.ops.sigmoid),
        (compiled([layers.Dense(3, "softmax")], LOGITS_LOSS), np.asarray),
        (compiled([layers.Dense(3)], "mse"), np.asarray),
    ]:
        expected = pytest.approx(np.asarray(link(model(X))), abs=1e-6)
        assert predictions(model, X, probabilities=True) == expected
        assert predictions(saved(model, tmp_path), X) == expected
        assert predictions(model, X) == pytest.approx(np.asarray(model(X)), abs=1e-6)


def test_of_several_outputs_only_the_logits_are_converted(tmp_path):
    model = two_outputs()
    logits, values = model(X)
    expected = np.c_[keras.ops.softmax(logits), values]
    assert predictions(saved(model, tmp_path), X) == pytest.approx(expected, abs=1e-6)


def test_a_model_with_an_unregistered_layer_is_refused_with_the_cure(tmp_path):
    class Doubling(layers.Layer):
        def call(self, x):
            return 2 * x

    with pytest.raises(harness.InputError, match="register_keras_serializable"):
        saved(compiled([Doubling()], "mse"), tmp_path)


def two_inputs(hp):
    inputs = [keras.Input((2,), name="left"), keras.Input((1,), name="right")]
    model = keras.Model(
        inputs, layers.Dense(3, kernel_regularizer="l2")(layers.concatenate(inputs))
    )
    model.compile(keras.optimizers.Adam(hp.Fixed("rate", 0.1)), LOGITS_LOSS)
    return model


def test_the_default_objective_gets_a_test_score_and_a_model_that_gives_probabilities(sweep):
    inputs = {"left": X[:, :2], "right": X[:, 2:]}
    task = harness.from_keras_tuner(
        two_inputs, data=lambda: (inputs, LABELS), epochs=4, fit={"sample_weight": WEIGHTS}
    )
    run = sweep(task, seeds=2, cpus=1)
    best, model, data = run.final.iloc[0], harness.load_model(run), make_plan(task).dataset
    assert best["test_low"] < best["test_mean"] < best["test_high"]
    model.model.compile(loss=LOGITS_LOSS)
    expected = model.model.evaluate(
        from_structured(data.x_test),
        *task.trainable.feed.validation_targets(data.y_test)[:1],
        sample_weight=from_structured(data.y_test)["sample_weight"],
        verbose=0,
    )
    assert model.card["test_score"] == pytest.approx(expected, rel=1e-5)
    table = harness.predict(run, inputs)
    assert table.filter(like="probability").sum(axis=1).tolist() == pytest.approx([1] * 150)
    assert table.equals(harness.predict(run, list(inputs.values())))
    assert (table["prediction"] == LABELS).mean() > 0.55


def test_a_refit_runs_all_of_a_fit_that_changes_the_model_after_its_epochs(sweep):
    class Shifted(keras_tuner.HyperModel):
        def build(self, hp):
            return compiled([layers.Dense(1)], hp.Fixed("loss", "mae"))

        def fit(self, hp, model, x, y, **options):
            model.fit(x, y, **options)
            model.set_weights([np.zeros((3, 1)), np.array([7.0])])
            return model.evaluate(*options["validation_data"], verbose=0)

    task = harness.from_keras_tuner(Shifted(), data=lambda: (X, np.full(150, 5.0)), epochs=3)
    run = sweep(task, seeds=2, cpus=1)
    assert run.final["test_mean"][0] == pytest.approx(2)
    assert set(harness.load_model(run).predict(X)) == {7}
