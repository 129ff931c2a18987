"""A Keras model of the Blog network, compiled for `fit`."""

from collections.abc import Mapping
from typing import Any

import keras

from harness.datasets.blog_feedback import FEATURES, MONOTONE_FEATURES
from harness.models import MonoDense, Network

MONOTONICITY = tuple(int(feature in MONOTONE_FEATURES) for feature in FEATURES)


def fused_model(config: Mapping[str, Any], features: int, **options: Any) -> keras.Model:
    """One layer holds every feature's branch."""
    monotonicity = (MONOTONICITY + (0,) * features)[:features]
    network = Network(monotonicity, config["units"], config["n_layers"], config["activation"])
    return _compiled(network.keras_model(config["dropout"]), config, options)


def published_model(config: Mapping[str, Any]) -> keras.Model:
    """An input and a layer for each of the 276 features."""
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


def _compiled(model: keras.Model, config: Mapping[str, Any], options: Any) -> keras.Model:
    optimizer = keras.optimizers.AdamW(config["learning_rate"], config["weight_decay"])
    model.compile(optimizer, "mse", **options)
    return model
