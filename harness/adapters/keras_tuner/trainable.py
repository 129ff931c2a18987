"""The trainable: build and fit as KerasTuner does, pausing after each epoch."""

import copy
import math
import random
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

import keras
import numpy as np
from keras_tuner import HyperModel, HyperParameters, Objective, errors
from keras_tuner.src.engine import tuner_utils
from keras_tuner.src.engine.hypermodel import get_hypermodel

from harness.adapters.callbacks import as_steps
from harness.adapters.keras_tuner.feed import Feed
from harness.adapters.keras_tuner.fitting import call_fit
from harness.adapters.keras_tuner.objective import metric_names
from harness.adapters.keras_tuner.scorers import CompiledScorer
from harness.definition.config import Config
from harness.errors import InputError, Unsupported
from harness.splitting.dataset import Split
from harness.trials.objective import clean_metrics

Logs = dict[str, Any]


class Trainable:
    """A hypermodel, with what the loader and the search for its space have learned about it."""

    def __init__(
        self, hypermodel: Any, objective: Objective, epochs: int | None, scorer: Any
    ) -> None:
        if not isinstance(hypermodel, HyperModel) and (
            not callable(hypermodel) or isinstance(hypermodel, type)
        ):
            raise InputError(
                f"expected a build_model(hp) function or a HyperModel instance, not {hypermodel!r}"
            )
        self.hypermodel = get_hypermodel(hypermodel)
        self.objective, self.epochs, self.scorer = objective, epochs, scorer
        self.has_custom_fit = getattr(self.hypermodel.fit, "__func__", None) is not HyperModel.fit
        self.feed = Feed()
        self.declared: set[str] = set()
        # The arguments that a custom fit sets itself, and so must not be given.
        self.withheld: set[str] = set()
        # Whether fit's result is one of its epochs' values, so that ASHA may judge by those.
        self.scores_epochs = not self.has_custom_fit

    @property
    def harness_can_score(self) -> bool:
        """Whether the scorer can supply an objective that Keras does not log."""
        return self.scorer is not None and not isinstance(self.scorer, CompiledScorer)

    def build(self, hp: HyperParameters, seed: int | None = None) -> Any:
        # Keras numbers names as it goes, so a second model's "auc" would be "auc_1".
        keras.backend.clear_session(free_memory=False)
        if seed is not None:
            keras.utils.set_random_seed(seed)
        self.hypermodel.declare_hyperparameters(hp)
        return self.hypermodel.build(hp)

    def fit(
        self, hp: HyperParameters, model: Any, split: Split, seed: int, epochs: int, observer: Any
    ) -> Any:
        if not isinstance(model, keras.Model):
            raise Unsupported(f"the hypermodel must build a Keras Model, not {model!r:.80}")
        rows, keywords = self.feed.fit_arguments(split, seed)
        keywords["callbacks"] = copy.deepcopy(keywords.get("callbacks"))
        if self.epochs is not None:
            keywords["epochs"] = epochs
        keywords = {name: value for name, value in keywords.items() if name not in self.withheld}
        return call_fit(self.hypermodel, hp, model, rows, keywords, observer)

    def metrics_of(self, returned: Any) -> Logs:
        """The trial's metrics, from what `fit` returned."""
        try:
            tuner_utils.validate_trial_results(returned, self.objective, "HyperModel.fit()")
        except errors.FatalError as error:
            raise Unsupported(str(error)) from None
        if isinstance(returned, keras.callbacks.History):
            self.require_objective(dict.fromkeys(returned.history, 0))
        return dict(tuner_utils.convert_to_metrics_dict(returned, self.objective))

    def is_left_to_scorer(self, returned: Any) -> bool:
        """Whether `fit` returned a history without the objective, which the scorer supplies."""
        is_history = isinstance(returned, keras.callbacks.History)
        return (
            is_history and self.harness_can_score and not self.objective.has_value(returned.history)
        )

    def require_objective(self, logs: Logs) -> None:
        for name in metric_names(self.objective):
            clean_metrics(logs, name)

    def epochs_with(self, value: Any, epochs: list[Logs]) -> list[int]:
        """The epochs, counted from 1, at which the objective had this value."""
        return [
            number
            for number, logs in enumerate(epochs, 1)
            if self.objective.has_value(logs)
            and math.isclose(self.objective.get_value(logs), value, rel_tol=1e-6)
        ]

    def __call__(self, config: Config, split: Split) -> Generator[Logs, None, Logs | None]:
        return (yield from _Execution(self, config, split).steps())


class _Execution:
    """One model, from its build to the end of its `fit`."""

    def __init__(self, trainable: Trainable, config: Config, split: Split) -> None:
        self._trainable, self._config, self._split = trainable, config, split
        self._objective = trainable.objective
        self._last_step = config.last_step or trainable.epochs or 1
        self._pauses = trainable.scores_epochs and trainable.epochs is not None
        self._hp = HyperParameters()
        self._hp.values = dict(config)
        self._model = trainable.build(self._hp, config.seed)
        self._paused_fit = as_steps(self._fit)
        self._epochs: list[Logs] = []
        self._best: tuple[float, Any] | None = None  # in a refit: the value and the weights
        self._returned: list[Any] = []

    def steps(self) -> Generator[Logs, None, Logs | None]:
        with closing(self._paused_fit):
            for logs in self._paused_fit:
                yield self._result(logs) | {"finish": self._finish}
        if self._pauses and self._epochs:
            return None
        return self._result(self._trainable.metrics_of(self._returned[0])) | {
            "finish": self._finish
        }

    def _fit(self, report: Callable[[Logs], None]) -> None:
        trainable, epochs = self._trainable, self._last_step
        if self._split.refit and self._pauses:
            # A schedule may depend on the number of epochs, so a refit is cut short instead.
            epochs = max(epochs, trainable.epochs or 0)
        observer = keras.callbacks.LambdaCallback(
            on_epoch_end=lambda _, logs=None: self._end_epoch(dict(logs or {}), report)
        )
        arguments = self._hp, self._model, self._split, self._config.seed, epochs, observer
        self._returned.append(trainable.fit(*arguments))

    def _end_epoch(self, logs: Logs, report: Callable[[Logs], None]) -> None:
        trainable, objective = self._trainable, self._objective
        if objective.has_value(logs):
            logs[objective.name] = value = float(objective.get_value(logs))
            if self._split.refit and (
                not self._best or objective.better_than(value, self._best[0])
            ):
                self._best = value, self._model.get_weights()
        elif not trainable.harness_can_score:
            if trainable.has_custom_fit:
                return  # as in a first phase without validation
            trainable.require_objective(logs)
        self._epochs.append(logs)
        if self._pauses:
            # Other executions and folds take their steps meanwhile.
            states = random.getstate(), np.random.get_state()
            report(logs)
            random.setstate(states[0])
            np.random.set_state(states[1])

    def _finish(self) -> tuple[Logs, int] | None:
        """KerasTuner's result for this execution and its epoch, or None if it was cut short."""
        trainable = self._trainable
        if not self._returned:
            runs_on = trainable.has_custom_fit and self._last_step >= (trainable.epochs or 0)
            if len(self._epochs) < self._last_step or (self._split.refit and not runs_on):
                return None
            for _ in self._paused_fit:
                pass
        if trainable.is_left_to_scorer(returned := self._returned[0]):
            return None
        metrics = trainable.metrics_of(returned)
        value = float(metrics[self._objective.name])
        if self._best and math.isclose(self._best[0], value, rel_tol=1e-6):
            self._model.set_weights(self._best[1])
        epochs = trainable.epochs_with(value, self._epochs) if self._pauses else []
        if not epochs:
            # The score is that of the whole fit, so a refit must not be cut short.
            return self._result(metrics), max(self._last_step, len(self._epochs) * self._pauses)
        is_history = isinstance(returned, keras.callbacks.History)
        return self._result(metrics), epochs[0 if is_history else -1]

    def _result(self, metrics: Logs) -> Logs:
        known = self._trainable.declared | self._config.keys()
        if missed := [name for name in self._hp.values if name not in known]:
            raise InputError(
                f"the hyperparameter {missed[0]!r} did not show when the space was searched for. "
                "Ask for it outside its branch, or in HyperModel.declare_hyperparameters"
            )
        return metrics | ({"model": self._model} if self._trainable.scorer else {})
