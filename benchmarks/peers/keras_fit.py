"""A Keras model of the Blog network, compiled for `fit`."""

import statistics
import time
from collections.abc import Mapping
from typing import Any

import keras

from harness.datasets.blog_feedback import FEATURES, MONOTONE_FEATURES
from harness.models import MonoDense, Network

MONOTONICITY = tuple(int(feature in MONOTONE_FEATURES) for feature in FEATURES)


def fused_model(config: Mapping[str, Any], features: int, **options: Any) -> keras.Model:
    """Build the network with one layer that holds every feature's branch."""
    monotonicity = (MONOTONICITY + (0,) * features)[:features]
    network = Network(monotonicity, config["units"], config["n_layers"], config["activation"])
    branches, *hidden, output = network.keras_model().layers
    layers = [keras.Input((features,)), branches]
    for layer in hidden:
        layers += [layer, keras.layers.Dropout(config["dropout"])]
    return _compiled(keras.Sequential([*layers, output]), config, options)


def published_model(config: Mapping[str, Any]) -> keras.Model:
    """Build the network as published, with an input and a layer for each of the 276 features."""
    units, activation = config["units"], config["activation"]
    width = max(units // 4, 1)
    inputs = [keras.Input((1,)) for _ in MONOTONICITY]
    branches = [
        MonoDense(width, activation)(x) if monotone else keras.layers.Dense(width, activation)(x)
        for x, monotone in zip(inputs, MONOTONICITY, strict=True)
    ]
    indicator = [monotone for monotone in MONOTONICITY for _ in range(width)]
    hidden = MonoDense(units, activation, indicator)(keras.layers.Concatenate()(branches))
    output = MonoDense(1)(keras.layers.Dropout(config["dropout"])(hidden))
    return _compiled(keras.Model(inputs, output), config, {})


def fit_seconds(model: keras.Model, x: Any, y: Any, batch_size: int) -> float:
    """From an epoch's first batch to its last, after an epoch that compiles.

    Between epochs `fit` also waits for tf.data's threads, which is left out in its favour.
    """
    model.fit(x, y, batch_size, epochs=4, verbose=0, callbacks=[clock := _Clock()])
    return statistics.median(ticks[-1] - ticks[0] for ticks in clock.epochs[1:])


class _Clock(keras.callbacks.Callback):
    def on_train_begin(self, logs: Any = None) -> None:
        self.epochs: list[list[float]] = []

    def on_epoch_begin(self, epoch: int, logs: Any = None) -> None:
        self.epochs.append([])

    def on_train_batch_begin(self, batch: int, logs: Any = None) -> None:
        self.epochs[-1].append(time.perf_counter())

    on_train_batch_end = on_train_batch_begin


def _compiled(model: keras.Model, config: Mapping[str, Any], options: Any) -> keras.Model:
    optimizer = keras.optimizers.AdamW(config["learning_rate"], config["weight_decay"])
    model.compile(optimizer, "mse", **options)
    return model
