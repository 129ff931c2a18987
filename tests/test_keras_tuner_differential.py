"""Generated mixes of model, objective, `fit` and data give what KerasTuner itself gives."""

import random
from dataclasses import dataclass

import keras
import keras_tuner
import numpy as np
import pandas as pd
import pytest
import tensorflow as tf

import harness
from harness.definition.plan import make_plan
from harness.execution.messages import Pack, PackMember
from harness.execution.worker.training import take_steps
from harness.protocol.specs import search_spec
from harness.seeds import derive_seed
from harness.trials.records import TrialState

MIXES, ROWS, EPOCHS = 24, 60, 3
# The second is too high on purpose, so that the best epoch is often not the last.
RATES = [0.03, 0.9]
CHOICES = {
    "model": ["regularized", "auc", "logits", "dict-inputs", "list-outputs", "dict-outputs"],
    "objective": ["loss", "name", "object", "list"],
    "fit": ["plain", "history", "float", "dict", "epochs", "loop", "phases", "rescale"],
    "validation": ["holdout", "split", "data"],
    "form": ["arrays", "arrays", "tf.data"],
    "extra": ["none", "sample_weight", "class_weight", "stopping", "steps_per_epoch"],
    "executions": [1, 1, 1, 2],
}
METRICS = {
    "auc": ("val_auc", "max"),
    "logits": ("val_accuracy", "max"),
    "list-outputs": ("val_b_mae", "min"),
    "dict-outputs": ("val_b_mae", "min"),
}


@dataclass
class Mix:
    model: str
    objective: str
    fit: str
    validation: str
    form: str
    extra: str
    executions: int

    def __post_init__(self):
        """Steer clear of what KerasTuner itself cannot run."""
        needs_held_out_rows = self.fit in ("dict", "loop")
        if self.validation == "split" and (self.form == "tf.data" or needs_held_out_rows):
            self.validation = "data"
        if self.fit in ("loop", "rescale"):
            self.form = "arrays"
        if self.objective == "list" and self.fit in ("float", "dict", "loop"):
            self.objective = "object"
        if self.objective == "name" and "outputs" in self.model:
            self.objective = "object"
        if self.extra == "class_weight" and self.model not in ("auc", "logits"):
            self.extra = "sample_weight"

    def __str__(self):
        return " ".join(map(str, vars(self).values()))

    def keras_tuner_objective(self):
        name, direction = METRICS.get(self.model, ("val_mae", "min"))
        given = keras_tuner.Objective(name, direction)
        forms = {"loss": "val_loss", "name": name, "object": given, "list": ["val_loss", given]}
        return forms[self.objective]


def mixes():
    """Each choice appears about equally often, in a seeded order."""
    generator = random.Random(0)
    columns = [generator.sample((each * MIXES)[:MIXES], MIXES) for each in CHOICES.values()]
    return [Mix(*row) for row in zip(*columns, strict=True)]


def rows_for(model):
    generator = np.random.default_rng(0)
    x = generator.normal(size=(ROWS, 3)).astype("float32")
    y = x @ np.float32([1, -2, 0.5]) + generator.normal(size=ROWS).astype("float32")
    targets = {
        "auc": (y > 0).astype(int),
        "logits": np.digitize(y, [-1, 1]),
        "list-outputs": (y, x[:, 0]),
        "dict-outputs": {"a": y, "b": x[:, 0]},
    }
    inputs = {"left": x[:, :2], "right": x[:, 2:]} if model == "dict-inputs" else x
    return inputs, targets.get(model, y), generator.uniform(0, 2, ROWS).astype("float32")


def build(kind, hp):
    dense = keras.layers.Dense
    inputs = hidden = keras.Input((3,))
    if kind == "dict-inputs":
        inputs = {"left": keras.Input((2,), name="left"), "right": keras.Input((1,), name="right")}
        hidden = keras.layers.Concatenate()(list(inputs.values()))
    hidden = keras.layers.Dropout(0.1)(hidden)
    loss, metrics = "mse", ["mae"]
    if kind == "auc":
        outputs = dense(1, "sigmoid")(hidden)
        loss, metrics = "binary_crossentropy", [keras.metrics.AUC()]
    elif kind == "logits":
        outputs = dense(3)(hidden)
        loss, metrics = keras.losses.SparseCategoricalCrossentropy(from_logits=True), ["accuracy"]
    elif "outputs" in kind:
        named = {name: dense(1, name=name)(hidden) for name in "ab"}
        outputs = named if kind == "dict-outputs" else tuple(named.values())
        loss, metrics = {"a": "mse", "b": "huber"}, {"b": ["mae"]}
    else:
        outputs = dense(1, kernel_regularizer=keras.regularizers.L2(0.1))(hidden)
    model = keras.Model(inputs, outputs)
    model.compile(keras.optimizers.Adam(hp.Choice("rate", RATES)), loss, metrics=metrics)
    return model


class Custom(keras_tuner.HyperModel):
    def __init__(self, mix):
        super().__init__()
        self.mix = mix

    def build(self, hp):
        return build(self.mix.model, hp)

    def fit(self, hp, model, *rows, **options):
        return getattr(self, f"fit_{self.mix.fit}")(hp, model, *rows, **options)

    @property
    def watched(self):
        objective = self.mix.keras_tuner_objective()
        return getattr(objective, "name", objective)

    def fit_history(self, hp, model, *rows, **options):
        return model.fit(*rows, shuffle=bool(hp.Fixed("shuffle", False)), verbose=0, **options)

    def fit_float(self, hp, model, *rows, **options):
        return model.fit(*rows, **options).history[self.watched][-1]

    def fit_dict(self, hp, model, *rows, validation_data, **options):
        model.fit(*rows, **options)
        held_out = validation_data if isinstance(validation_data, tuple) else [validation_data]
        logs = model.evaluate(*held_out[:2], return_dict=True)
        return {f"val_{name}": 2 * value for name, value in logs.items()}

    def fit_epochs(self, hp, model, *rows, **options):
        return model.fit(*rows, epochs=2 if hp.get("rate") > 0.1 else hp.Fixed("n", 5), **options)

    def fit_loop(self, hp, model, x, y, validation_data, epochs, callbacks, **_):
        observers = [each for each in callbacks if not hasattr(each, "patience")]
        values = []
        for epoch in range(epochs):
            model.train_on_batch(x, y)
            model.reset_metrics()
            logs = model.test_on_batch(*validation_data[:2], return_dict=True)
            values.append(logs[self.watched.removeprefix("val_")])
            for observer in observers:
                observer.set_model(model)
                observer.on_epoch_end(epoch, logs={self.watched: values[-1]})
        return min(values)

    def fit_phases(self, hp, model, *rows, **options):
        model.fit(*rows, **options)
        model.optimizer.learning_rate = hp.Fixed("later_rate", 2.0)
        return model.fit(*rows, **options)

    def fit_rescale(self, hp, model, x, y, **options):
        return model.fit(keras.tree.map_structure(lambda part: part / 2, x), y, **options)


def arguments_for(mix):
    """The loader's data with `fit=` for the harness, and the arguments of `Tuner.search`."""
    x, y, weights = rows_for(mix.model)
    parts = (x, y, weights) if mix.extra == "sample_weight" else (x, y)
    common = {
        "class_weight": {"class_weight": {0: 3.0, 1: 0.5, 2: 1.0}},
        "stopping": {"callbacks": [keras.callbacks.EarlyStopping(restore_best_weights=True)]},
        "steps_per_epoch": {"steps_per_epoch": 1, "batch_size": 8},
    }.get(mix.extra, {})

    def take(rows):
        taken = keras.tree.map_structure(lambda part: part[rows], parts)
        is_tf = mix.form == "tf.data"
        return tf.data.Dataset.from_tensor_slices(taken).batch(12) if is_tf else taken

    def as_arguments(data):
        if mix.form == "tf.data":
            return [data], {}
        return data[:2], {"sample_weight": data[2]} if len(data) == 3 else {}

    training = loaded = np.arange(ROWS)
    ours = theirs = {"validation_split": 0.3}
    if mix.validation == "data":
        training = loaded = np.arange(40)
        ours = theirs = {"validation_data": take(np.arange(40, ROWS))}
    if mix.validation == "holdout":
        seed = derive_seed(0, "validation")
        training, held_out = harness.Holdout().folds(harness.Dataset(loaded, loaded), seed)[0]
        ours, theirs = {}, {"validation_data": take(held_out)}
    data, our_weights = as_arguments(take(loaded))
    rows, their_weights = as_arguments(take(training))
    epochs = {} if mix.fit == "epochs" else {"epochs": EPOCHS}
    return (
        (data[0] if len(data) == 1 else data, ours | our_weights | common),
        (rows, theirs | their_weights | common | epochs),
    )


class SeededGrid(keras_tuner.GridSearch):
    """Gives each execution the seed that the harness gives it."""

    def run_trial(self, trial, *rows, **options):
        trial_id = self.trial_ids[trial.hyperparameters["rate"]]
        self.seeds = (derive_seed(0, "trial", trial_id, 0, repeat) for repeat in range(2))
        return super().run_trial(trial, *rows, **options)

    def _build_hypermodel(self, hp):
        keras.utils.set_random_seed(next(self.seeds))
        return super()._build_hypermodel(hp)


@pytest.fixture(autouse=True)
def no_collections(monkeypatch):
    """KerasTuner collects garbage twice for each model, which takes longer than training it."""
    monkeypatch.setattr("gc.collect", lambda *_: 0)


def grid_in_this_process(task):
    """Each trial's rate, score and best step from a worker's own code, without starting one."""
    plan, found = make_plan(task), []
    for trial_id, values in enumerate(plan.proposals()):
        order = Pack([PackMember(trial_id, plan.space.config(values))], seed=0)
        *_, (last,) = take_steps(search_spec(plan), order, {trial_id: TrialState(trial_id)})
        found.append((trial_id, values["rate"], last.state.score, last.state.best_step))
    board = pd.DataFrame(found, columns=["trial_id", "param_rate", "score", "best_step"])
    return board.sort_values("score", ascending=task.mode == "min", ignore_index=True)


@pytest.mark.parametrize("mix", mixes(), ids=str)
def test_scores_direction_and_best_trial_are_keras_tuners(sweep, tmp_path, mix):
    hypermodel = (lambda hp: build(mix.model, hp)) if mix.fit == "plain" else Custom(mix)
    settings = {"objective": mix.keras_tuner_objective(), "executions_per_trial": mix.executions}
    (data, fit), (rows, options) = arguments_for(mix)

    grid = {"search": "grid", "scheduler": "none", "test_size": 0}
    task = harness.from_keras_tuner(
        hypermodel, data=lambda: data, epochs=EPOCHS, fit=fit, **grid, **settings
    )
    # A new worker takes longer to load TensorFlow than a mix takes to train.
    if mixes().index(mix) % 12:
        board = grid_in_this_process(task)
    else:
        board = sweep(task, search_only=True, cpus=1).leaderboard

    tuner = SeededGrid(hypermodel, directory=tmp_path, max_trials=len(RATES), **settings)
    tuner.trial_ids = dict(zip(board["param_rate"], board["trial_id"].tolist(), strict=True))
    tuner.search(*rows, **options)
    trials = tuner.oracle.get_best_trials(len(RATES))
    expected = {trial.hyperparameters["rate"]: trial.score for trial in trials}

    assert (task.metric, task.mode) == (
        tuner.oracle.objective.name,
        tuner.oracle.objective.direction,
    )
    scores = dict(zip(board["param_rate"], board["score"], strict=True))
    assert scores == pytest.approx(expected, rel=1e-5)
    assert expected[board["param_rate"][0]] == trials[0].score
    if mix.fit in ("plain", "history", "epochs", "rescale"):
        steps = dict(zip(board["param_rate"], board["best_step"], strict=True))
        assert steps == {trial.hyperparameters["rate"]: trial.best_step + 1 for trial in trials}
