"""One call of `HyperModel.fit`, with a callback that sees every epoch."""

import contextlib
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import keras
from keras_tuner import HyperModel, HyperParameters

# Running batches in groups spares Python between them.
STEPS_PER_EXECUTION = 32
BATCH_HOOKS = [
    name for name in dir(keras.callbacks.Callback) if "batch" in name and name[:3] == "on_"
]


def call_fit(
    hypermodel: HyperModel,
    hp: HyperParameters,
    model: keras.Model,
    rows: tuple[Any, ...],
    keywords: Mapping[str, Any],
    observer: keras.callbacks.Callback,
) -> Any:
    """What `fit` returns. It gets the `keywords` that its signature takes."""
    parameters = inspect.signature(hypermodel.fit).parameters
    keywords = {**keywords, "callbacks": [*(keywords.get("callbacks") or []), observer]}
    if "verbose" in parameters:
        keywords.setdefault("verbose", 0)
    if not any(each.kind == each.VAR_KEYWORD for each in parameters.values()):
        unwanted = {"epochs", "validation_data"} - parameters.keys()
        if "callbacks" not in parameters and len(keywords["callbacks"]) == 1:
            unwanted.add("callbacks")
        keywords = {name: value for name, value in keywords.items() if name not in unwanted}
    with _observed(model, observer):
        return hypermodel.fit(hp, model, *rows, **keywords)


@contextlib.contextmanager
def _observed(model: keras.Model, observer: keras.callbacks.Callback) -> Iterator[None]:
    """Make `model.fit` quiet, and call the observer after any callback that adds to the logs."""
    original = model.fit

    def fit(*arguments: Any, **keywords: Any) -> Any:
        callbacks = keywords.get("callbacks") or []
        if len(arguments) > 4 or isinstance(callbacks, keras.callbacks.CallbackList):
            return original(*arguments, **keywords)
        callbacks = [each for each in keras.tree.flatten(callbacks) if each is not observer]
        keywords = {"verbose": 0, **keywords, "callbacks": [*callbacks, observer]}
        if getattr(model, "steps_per_execution", None) != 1 or _counts_batches(keywords):
            return original(*arguments, **keywords)
        model.steps_per_execution = STEPS_PER_EXECUTION
        try:
            return original(*arguments, **keywords)
        finally:
            model.steps_per_execution = 1

    model.fit = fit
    try:
        yield
    finally:
        del model.fit


def _counts_batches(keywords: Mapping[str, Any]) -> bool:
    """Whether running batches in groups could change the result of this call of `Model.fit`."""
    hooks = (
        (getattr(callback, name), getattr(keras.callbacks.Callback, name))
        for callback in keywords["callbacks"]
        for name in BATCH_HOOKS
    )
    is_limited = keywords.get("steps_per_epoch") or keywords.get("validation_steps")
    return bool(is_limited) or any(getattr(own, "__func__", own) is not base for own, base in hooks)
