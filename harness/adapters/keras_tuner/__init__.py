"""A KerasTuner `build_model(hp)` or `HyperModel`, unchanged."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any, Unpack

from harness.definition.task import FromData, Task, task
from harness.definition.task_options import (
    CommonTaskOptions,
    Name,
    RefitOn,
    Scorer,
    ValidationScheme,
)
from harness.errors import InputError, require_whole
from harness.signatures import Default, documents_options


class HyperModelOptions(CommonTaskOptions, total=False):
    name: Annotated[Name, Default("the hypermodel's name")]
    validation: Annotated[ValidationScheme, Default("as `fit` says, or else `Holdout(0.2)`")]
    scorer: Annotated[Scorer, Default("one that computes the objective")]
    refit_on: Annotated[RefitOn, Default("'all', unless training may depend on validation rows")]


@documents_options
def from_keras_tuner(
    hypermodel: Any,
    *,
    data: Callable[..., Any],
    epochs: int | None = None,
    objective: Any = "val_loss",
    mode: str | None = None,
    executions_per_trial: int = 1,
    fit: Mapping[str, Any] | None = None,
    **options: Unpack[HyperModelOptions],
) -> Task:
    """Make a task from a KerasTuner model. Each epoch is a step.

    Args:
        hypermodel: A `build_model(hp)` function or a `HyperModel`.
        data: A function that returns `(x, y)`, `(x, y, sample_weight)`, a `harness.Dataset` or a
            `tf.data.Dataset`.
        epochs: The most epochs that a trial trains for. Default: that in `fit`, or 1.
        objective: What trials are ranked by: a name, a `keras_tuner.Objective` or a list of them.
        mode: "min" or "max", for an objective whose direction KerasTuner cannot infer.
        executions_per_trial: How many models each trial trains and averages over.
        fit: Further arguments of `Tuner.search`, such as `batch_size` or `callbacks`.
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
    chosen: dict[str, Any] = dict(options)
    chosen |= loading.validation_options(fit, chosen)
    chosen |= scorers.scorer_options(objective, chosen)
    trainable = Trainable(hypermodel, objective, epochs, chosen["scorer"])
    if not trainable.has_custom_fit and not fit.get("callbacks"):
        chosen.setdefault("refit_on", "all")  # training cannot depend on validation rows
    space: Any = partial(discovery.declare_build, trainable)
    if trainable.has_custom_fit:
        find: Any = partial(discovery.space_with_fit, trainable, chosen.get("preprocess"))
        space = FromData(find)
    defaults = {
        "name": getattr(hypermodel, "__name__", type(hypermodel).__name__),
        "source": getattr(type(hypermodel), "build", hypermodel),
    }
    return task(
        space=space,
        metric=objective.name,
        mode=objective.direction,
        data=loading.loader(data, fit, trainable, chosen),
        max_steps=epochs or 1,
        repeats=executions_per_trial,
        **defaults | chosen,
    )(trainable)
