import keras
import keras_tuner
import numpy as np
import pytest
from sklearn.datasets import make_regression

import harness
from harness.definition.catalog import find_space
from harness.search.random import random_search
from harness.space.from_keras_tuner import discover_space
from harness.space.from_yaml import read_space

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
