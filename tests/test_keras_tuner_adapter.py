import keras
import keras_tuner
import numpy as np
import pytest
import tensorflow as tf
from sklearn.datasets import make_regression
from sklearn.preprocessing import StandardScaler

import harness
from harness.adapters.keras_tuner.tf_data import read_rows
from harness.definition.catalog import find_space
from harness.definition.plan import make_plan
from harness.search.random import random_search
from harness.space.from_keras_tuner import discover_space
from harness.space.from_yaml import read_space
from harness.splitting.structured import target_of

X, Y = make_regression(200, 4, noise=5, random_state=0)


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


def line(hp):
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(hp.Choice("rate", [0.1, 0.01])), "mse")
    return model


def adapt(hypermodel=line, **options):
    return harness.from_keras_tuner(hypermodel, **{"data": lambda: (X, Y), "epochs": 3} | options)


def with_fit(fit):
    return type("Model", (keras_tuner.HyperModel,), {"build": lambda _, hp: line(hp), "fit": fit})()


def slices(rows=200):
    return tf.data.Dataset.from_tensor_slices((X[:rows], Y[:rows]))


@pytest.mark.parametrize(
    ("objective", "mode"),
    [
        ("val_auc", "max"),
        ("val_error_kind_accuracy", "max"),
        ("val_accuracy_head_loss", "min"),
        ("worst_error", "min"),
        (keras_tuner.Objective("val_loss", "max"), "max"),
        (["val_accuracy", "val_auc"], "min"),
        (None, "min"),
    ],
    ids=str,
)
def test_direction(objective, mode):
    assert adapt(objective=objective).mode == mode


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"objective": "val_overlap"}, "is a higher val_overlap better"),
        ({"objective": "val_f1_score"}, "is a higher val_f1_score better"),
        ({"objective": "val_neg_loss"}, "is a higher val_neg_loss better"),
        ({"objective": keras_tuner.Objective("val_loss", "min"), "mode": "max"}, "contradicts"),
        ({"hypermodel": keras_tuner.HyperModel}, "HyperModel instance"),
        ({"fit": {"epochs": 5}}, "give it once"),
        ({"fit": {"validation_freq": 2}}, "validation_freq"),
        ({"fit": {"validation_split": 0.2}, "validation": harness.KFold()}, "validation="),
        ({"fit": {"validation_data": (X[:, :2], Y)}}, "not shaped like the data"),
        ({"fit": {"sample_weight": Y[:5]}}, "sample_weight has 5"),
        ({"data": lambda: iter([(X, Y)])}, "list_iterator is not supported"),
        ({"data": lambda: ([X, X[:5]], Y)}, "same number of rows"),
        ({"data": lambda: ([X, X], Y), "preprocess": StandardScaler()}, "several inputs"),
        (
            {"data": lambda: (X, [Y, Y]), "validation": harness.KFold(stratify=True)},
            "several outputs",
        ),
        ({"data": lambda: (slices(), slices())}, "validation_data"),
        ({"data": lambda: slices().batch(8).repeat()}, "endless"),
        ({"data": lambda: slices().map(lambda x, _: x)}, "must give"),
        ({"data": lambda: slices().shuffle(200).take(9).batch(8)}, "other rows on each pass"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_honoured_is_refused_by_name(options, named):
    with pytest.raises(harness.InputError, match=named):
        make_plan(adapt(**options))


def test_branches_on_a_float_are_found_and_impossible_models_do_not_end_the_search():
    def declare(hp):
        if hp.Float("dropout", 0, 1) > 0.8:
            hp.Boolean("spatial")
        if hp.Int("poolings", 1, 4) == 4:
            raise ValueError("no pixels are left")

    assert set(discover_space(declare).parameters) == {"dropout", "spatial", "poolings"}


def test_declared_parameters_and_those_asked_for_after_training_are_found():
    def fit(self, hp, model, *rows, **options):
        history = model.fit(*rows, **options)
        hp.Float("threshold", 0, 1)
        return history

    hypermodel = with_fit(fit)
    hypermodel.declare_hyperparameters = lambda hp: hp.Boolean("declared")
    plan = make_plan(adapt(hypermodel))
    assert set(plan.space.parameters) == {"declared", "rate", "threshold"}
    assert plan.task.source_file.name == "test_keras_tuner_adapter.py"


def test_a_parameter_that_was_not_found_fails_its_trial_by_name(sweep):
    def build(hp):
        if hp.Int("width", 1, 100) == 50:
            hp.Boolean("hidden")
        return line(hp)

    with pytest.raises(harness.RunFailed, match="'hidden' did not show"):
        sweep(adapt(build), set={"width": 50}, trials=1, cpus=1)


def test_epochs_do_not_prune_a_fit_that_returns_something_else(sweep):
    def fit(self, hp, model, *rows, **options):
        model.fit(*rows, **options)
        return hp.get("rate")

    board = sweep(adapt(with_fit(fit)), search="grid", search_only=True, cpus=1).leaderboard
    assert board["score"].tolist() == [0.01, 0.1]
    assert set(board["status"]) == {"completed"}


def test_finding_the_space_shows_fit_no_test_label():
    seen = set()

    def fit(self, hp, model, x, y, validation_data, costs):
        assert np.array_equal(costs, 2 * y)
        seen.update(y, validation_data[1])
        return 0.0

    plan = make_plan(adapt(with_fit(fit), fit={"costs": 2 * Y}))
    assert seen and seen.isdisjoint(target_of(plan.dataset.y_test))


def test_validation_data_is_used_whole_and_gives_no_test_row():
    plan = make_plan(
        adapt(data=lambda: (X[:150], Y[:150]), fit={"validation_data": (X[150:], Y[150:])})
    )
    assert np.array_equal(plan.splits[None][0].y_val, Y[150:])
    assert len(plan.dataset.y_test) == 30 and set(plan.dataset.y_test) < set(Y[:150])


def test_a_shuffled_tf_dataset_loads_alike_each_time_and_is_still_shuffled():
    plans = [make_plan(adapt(data=lambda: slices().shuffle(200).batch(16))) for _ in range(2)]
    assert plans[0].dataset.digest() == plans[1].dataset.digest()
    (served,), _ = plans[0].task.trainable.feed.fit_arguments(plans[0].splits[None][0], seed=0)
    first, second = (next(iter(served))[1].numpy() for _ in range(2))
    assert len(first) == 16 and not np.array_equal(first, second)


@pytest.mark.parametrize("size", [None, 4])
def test_batches_of_a_fixed_size_are_told_from_rows(size):
    rows = tf.data.Dataset.from_tensor_slices((X, X))
    arrays, pipeline = read_rows((rows.batch(size, True) if size else rows).prefetch(1))
    assert np.array_equal(arrays[0], X) and pipeline.batch_size == size


def test_weights_go_with_stratified_rows_and_named_classes():
    labels, weights = np.where(Y > 0, "high", "low"), np.abs(Y)
    task = adapt(
        data=lambda: (X, labels, weights),
        scorer=harness.metrics.log_loss,
        validation=harness.Holdout(stratify=True),
    )
    plan = make_plan(task)
    (x, y), keywords = task.trainable.feed.fit_arguments(plan.splits[None][0], seed=0)
    rows = [X[:, 0].tolist().index(value) for value in x[:, 0]]
    assert np.array_equal(np.array(plan.dataset.classes)[y], labels[rows])
    assert np.array_equal(keywords["sample_weight"], weights[rows])
