"""An ordinary KerasTuner model, on COMPAS, for both sides of the `build-model` benchmark."""

from typing import Any

import keras

import harness
from harness.datasets import monotonic

EPOCHS = 6


def build_model(hp: Any) -> keras.Model:
    model = keras.Sequential()
    for layer in range(hp.Int("layers", 1, 2)):
        model.add(keras.layers.Dense(hp.Int(f"units_{layer}", 8, 64, step=8), "relu"))
    model.add(keras.layers.Dropout(hp.Float("dropout", 0, 0.5)))
    model.add(keras.layers.Dense(1, "sigmoid"))
    rate = hp.Float("learning_rate", 1e-4, 1e-1, sampling="log")
    model.compile(keras.optimizers.Adam(rate), "binary_crossentropy")
    return model


def load() -> tuple[Any, Any]:
    data = monotonic.load("compas")
    return data.x.to_numpy("float32"), data.y


task = harness.from_keras_tuner(build_model, data=load, epochs=EPOCHS, test_size=0)
