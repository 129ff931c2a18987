"""Tune a KerasTuner `build_model(hp)` function, unchanged.

Run it with `harness run examples/keras_tuner_model.py`.
"""

import keras
from sklearn.datasets import load_diabetes

import harness


def build_model(hp):
    model = keras.Sequential([keras.layers.Dense(hp.Int("units", 8, 64, step=8), "relu")])
    model.add(keras.layers.Dense(1))
    model.compile(
        keras.optimizers.Adam(hp.Float("rate", 1e-2, 1, sampling="log")), "mse", metrics=["mse"]
    )
    return model


task = harness.from_keras_tuner(
    build_model, data=lambda: load_diabetes(return_X_y=True), objective="val_mse", epochs=30
)
