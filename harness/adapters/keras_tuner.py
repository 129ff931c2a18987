"""A KerasTuner `build_model(hp)` or `HyperModel`, unchanged."""

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from harness import metrics
from harness.adapters.callbacks import as_steps
from harness.definition.config import Config
from harness.definition.task import Task, task
from harness.errors import InputError

HIGHER_IS_BETTER = ("acc", "auc", "precision", "recall", "f1", "r2")
LOWER_IS_BETTER = ("loss", "error", "mse", "mae", "mape", "entropy")
# Objectives that the harness can compute itself, and so give intervals and a saved model for.
SCORERS = {
    "mse": metrics.mse,
    "mean_squared_error": metrics.mse,
    "root_mean_squared_error": metrics.rmse,
    "mae": metrics.mae,
    "mean_absolute_error": metrics.mae,
}
# Running batches in groups spares Python between them, and changes no result.
STEPS_PER_EXECUTION = 32


class _ReachedFit(Exception):
    """Ends a HyperModel's `fit` once it has asked for its own parameters."""


def from_keras_tuner(
    hypermodel: Any,
    *,
    data: Callable[[], Any],
    epochs: int,
    objective: str = "val_loss",
    mode: str | None = None,
    executions_per_trial: int = 1,
    fit: Mapping[str, Any] | None = None,
    **options: Any,
) -> Task:
    """A task with a step per epoch. `fit` holds further arguments of `Model.fit`.

    `options` are those of `harness.task`.
    """
    import keras_tuner

    is_function = not isinstance(hypermodel, keras_tuner.HyperModel)
    build = hypermodel if is_function else hypermodel.build
    fit_model = (
        (lambda hp, model, *xy, **rest: model.fit(*xy, **rest)) if is_function else hypermodel.fit
    )
    scorer = options.pop("scorer", SCORERS.get(objective.removeprefix("val_")))
    fit = {"verbose": 0, **(fit or {})}

    def declare(hp: Any) -> None:
        model = build(hp)
        if not is_function and type(hypermodel).fit is not keras_tuner.HyperModel.fit:
            model.fit = _stop
            x, y = sample()
            with contextlib.suppress(_ReachedFit):
                callbacks = [_raising_callback()]
                arguments = fit | {"validation_data": (x, y), "epochs": 1, "callbacks": callbacks}
                fit_model(hp, model, x, y, **arguments)

    def sample() -> tuple[Any, Any]:
        if not loaded:
            rows = data()
            loaded.extend(
                part[:64] for part in (rows if isinstance(rows, tuple) else (rows.x, rows.y))
            )
        return loaded[0], loaded[1]

    def trainable(config: Config, split: Any) -> Iterator[Any]:
        import keras

        keras.utils.set_random_seed(config.seed)
        hp = keras_tuner.HyperParameters()
        hp.values = dict(config)
        model = build(hp)
        if not fit.get("callbacks") and getattr(model, "steps_per_execution", None) == 1:
            model.steps_per_execution = STEPS_PER_EXECUTION
        with_model = {"model": model} if scorer else {}

        def call(report: Callable[[Any], None]) -> None:
            each_epoch = keras.callbacks.LambdaCallback(
                on_epoch_end=lambda _, logs: report(logs | with_model)
            )
            callbacks = [*copy.deepcopy(fit.get("callbacks", [])), each_epoch]
            given = {"epochs": config.last_step, "callbacks": callbacks}
            validation = split.x_val, split.y_val
            fit_model(
                hp, model, split.x_train, split.y_train, validation_data=validation, **fit | given
            )

        return as_steps(call)

    loaded: list[Any] = []
    defaults = {"name": getattr(hypermodel, "__name__", type(hypermodel).__name__), "source": build}
    return task(
        space=declare,
        metric=objective,
        mode=mode or _direction(objective),
        data=data,
        max_steps=epochs,
        repeats=executions_per_trial,
        scorer=scorer,
        **defaults | options,
    )(trainable)


def _direction(objective: str) -> str:
    for mode, words in (("min", LOWER_IS_BETTER), ("max", HIGHER_IS_BETTER)):
        if any(word in objective.lower() for word in words):
            return mode
    raise InputError(f"is a higher {objective} better? Say so with mode='max' or mode='min'")


def _stop(*arguments: Any, **options: Any) -> None:
    raise _ReachedFit


def _raising_callback() -> Any:
    """For a `fit` with a training loop of its own."""
    import keras

    return keras.callbacks.LambdaCallback(on_train_begin=_stop, on_epoch_end=_stop)
