"""Finding a hypermodel's parameters, and what a custom `fit` takes and returns."""

import re
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from keras_tuner import HyperParameters

from harness.adapters.keras_tuner.trainable import Logs, Trainable
from harness.space.from_keras_tuner import discover_space
from harness.space.space import Space
from harness.splitting.dataset import Split, count_rows, take_rows
from harness.splitting.splits import preprocessed

SAMPLE_ROWS = 64
GIVEN_TWICE = re.compile(r"multiple values for (?:keyword )?argument '(epochs|validation_data)'")


class _ReachedTraining(BaseException):
    """Ends a `fit` that has asked for its parameters, past any `except Exception` of its own."""


def declare_build(trainable: Trainable, hp: HyperParameters) -> Any:
    """Build a model, and note the parameters that it asked for."""
    try:
        return trainable.build(hp)
    finally:
        trainable.declared.update(each.name for each in hp.space)


def space_with_fit(trainable: Trainable, preprocess: Any, x: Any, y: Any) -> Space:
    """The space of a hypermodel with a custom `fit`, which is tried on a few training rows."""
    if isinstance(preprocess, dict):
        preprocess = next(iter(preprocess.values()))
    x = preprocessed(Split(x, y, None, None), preprocess)[0].x_train
    rows = np.unique(np.linspace(0, count_rows(x) - 1, SAMPLE_ROWS).astype(int))
    sample = take_rows(x, rows), take_rows(y, rows)
    # Without the user's callbacks, which may write files.
    feed = trainable.feed
    trainable.feed = replace(feed, arguments=feed.arguments | {"callbacks": None})
    try:
        return discover_space(_FitTrial(trainable, Split(*sample, *sample)).declare)
    finally:
        trainable.feed = feed


class _FitTrial:
    """Runs `fit` to its end once, and later only as far as it asks for parameters."""

    def __init__(self, trainable: Trainable, split: Split) -> None:
        self._trainable, self._split = trainable, split
        self._has_ended = self._asks_late = False

    def declare(self, hp: HyperParameters) -> None:
        trainable = self._trainable
        try:
            self._fit(hp, declare_build(trainable, hp))
        except TypeError as error:
            twice = GIVEN_TWICE.search(str(error))
            if not twice or twice[1] in trainable.withheld:
                raise
            trainable.withheld.add(twice[1])
            self.declare(hp)
        finally:
            trainable.declared.update(each.name for each in hp.space)

    def _fit(self, hp: HyperParameters, model: Any) -> None:
        epochs: list[Logs] = []
        asked_before: list[int] = []

        def begin(*_: Any, **__: Any) -> None:
            asked_before.append(len(hp.space))
            if self._has_ended and not self._asks_late:
                raise _ReachedTraining

        def end_epoch(_: int, logs: Logs | None = None) -> None:
            begin()
            epochs.append(dict(logs or {}))
            model.stop_training = True

        observer = keras.callbacks.LambdaCallback(on_train_begin=begin, on_epoch_end=end_epoch)
        try:
            returned = self._trainable.fit(hp, model, self._split, 0, 1, observer)
            if not self._has_ended:
                self._trainable.scores_epochs = self._is_an_epochs_value(returned, epochs)
        except _ReachedTraining:
            return
        except Exception as error:
            # So few rows and epochs may be the cause. If not, the trials will show the error.
            if not asked_before or GIVEN_TWICE.search(str(error)):
                raise
        self._has_ended = True
        self._asks_late |= bool(asked_before) and len(hp.space) > asked_before[0]

    def _is_an_epochs_value(self, returned: Any, epochs: list[Logs]) -> bool:
        trainable = self._trainable
        if isinstance(returned, keras.callbacks.History):
            return bool(epochs)
        value = trainable.metrics_of(returned)[trainable.objective.name]
        return bool(trainable.epochs_with(value, epochs))
