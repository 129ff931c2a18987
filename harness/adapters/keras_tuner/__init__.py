"""A KerasTuner `build_model(hp)` or `HyperModel`, unchanged."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from harness.definition.task import FromData, Task, task
from harness.errors import InputError, require_whole


def from_keras_tuner(
    hypermodel: Any,
    *,
    data: Callable[[], Any],
    epochs: int | None = None,
    objective: Any = "val_loss",
    mode: str | None = None,
    executions_per_trial: int = 1,
    fit: Mapping[str, Any] | None = None,
    **options: Any,
) -> Task:
    """Make a task with a step per epoch from a `build_model(hp)` or a `HyperModel`.

    `data` returns `(x, y)`, `(x, y, sample_weight)`, a `harness.Dataset` or a `tf.data.Dataset`.
    `objective` is a name, a `keras_tuner.Objective` or a list of them, and `mode` gives a name its
    direction. `fit` holds further arguments of `Tuner.search`. `options` are those of
    `harness.task`.
    """
    # These load Keras, which takes seconds.
    from harness.adapters.keras_tuner import discovery, loading, scorers
    from harness.adapters.keras_tuner.objective import resolve_objective
    from harness.adapters.keras_tuner.trainable import Trainable

    fit = dict(fit or {})
    in_fit = fit.pop("epochs", epochs)
    if epochs not in (None, in_fit):
        raise InputError(f"epochs is {epochs}, but fit= has epochs={in_fit}; give it once")
    if (epochs := in_fit) is not None:
        require_whole("epochs", epochs)
    if fit.get("validation_freq", 1) != 1:
        raise InputError("validation_freq is not supported: every epoch needs the objective")
    if not callable(data):
        raise InputError("data must be a function that loads the data, as in `lambda: (x, y)`")

    objective = resolve_objective(objective, mode)
    options |= loading.validation_options(fit, options)
    options |= scorers.scorer_options(objective, options)
    trainable = Trainable(hypermodel, objective, epochs, options["scorer"])
    if not trainable.has_custom_fit and not fit.get("callbacks"):
        options.setdefault("refit_on", "all")  # nothing can steer by the validation rows
    space: Any = partial(discovery.declare_build, trainable)
    if trainable.has_custom_fit:
        find: Any = partial(discovery.space_with_fit, trainable, options.get("preprocess"))
        space = FromData(find)
    defaults = {
        "name": getattr(hypermodel, "__name__", type(hypermodel).__name__),
        "source": getattr(type(hypermodel), "build", hypermodel),
    }
    return task(
        space=space,
        metric=objective.name,
        mode=objective.direction,
        data=loading.loader(data, fit, trainable, options),
        max_steps=epochs or 1,
        repeats=executions_per_trial,
        **defaults | options,
    )(trainable)
