"""The scorer that equals the objective, so that the test rows can be scored and resampled."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import keras
import numpy as np
from keras import ops, tree
from keras_tuner import Objective

from harness import metrics
from harness.adapters.keras_tuner.feed import Feed
from harness.adapters.keras_tuner.objective import metric_names
from harness.models.files import LOGITS, as_array, output_batches
from harness.splitting.structured import from_structured, target_of, to_structured

# These need no compiled metric, and are quicker to resample.
PLAIN_SCORERS = {
    "val_mse": metrics.mse,
    "val_mean_squared_error": metrics.mse,
    "val_root_mean_squared_error": metrics.rmse,
    "val_mae": metrics.mae,
    "val_mean_absolute_error": metrics.mae,
}
SHARES = ("acc", "accuracy", "auc", "precision", "recall")
# What Keras attaches to an output tensor for its losses and metrics to read.
ATTACHED = (LOGITS, "_keras_mask")


def scorer_options(objective: Objective, options: Mapping[str, Any]) -> dict[str, Any]:
    """The task's `scorer` and `extra_scorer`. Without the user's, the objective's own is used."""
    plain = PLAIN_SCORERS.get(objective.name) if objective.direction == "min" else None
    scorer = _on_targets(options.get("scorer", plain))
    is_validated = all(name.startswith("val_") for name in metric_names(objective))
    if scorer is None and "scorer" not in options and is_validated:
        scorer = CompiledScorer(objective)
    return {"scorer": scorer, "extra_scorer": _on_targets(options.get("extra_scorer"))}


@dataclass(frozen=True)
class Responses:
    """A model's answers for some rows. Indexing takes rows, as the bootstrap does."""

    values: np.ndarray
    tensors: Any  # for each row: the outputs, what is attached to them, and the penalty
    evaluate: Callable[..., Any]

    def __getitem__(self, rows: Any) -> "Responses":
        tensors = tree.map_structure(lambda array: array[rows], self.tensors)
        return replace(self, values=self.values[rows], tensors=tensors)

    def __len__(self) -> int:
        return len(self.values)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.values, dtype, copy=copy)


class CompiledScorer:
    """Computes the objective with the loss and metrics that each model was compiled with.

    It holds no Keras object itself, so it can be pickled, and a loss may differ between trials.
    """

    def __init__(self, objective: Objective) -> None:
        self.objective, self.feed = objective, Feed()
        is_share = objective.name.removeprefix("val_").lower() in SHARES
        self.bounds = (0, 1) if is_share else None

    def respond(self, model: keras.Model, x: Any) -> Responses:
        """Run the model once, and keep all that scoring any subset of the rows needs."""
        values, batches = [], []
        for outputs in output_batches(model, x):
            values.append(as_array(model, outputs, probabilities=True))
            penalties = np.full(len(values[-1]), _penalty(model), "float32")
            batches.append(
                {"outputs": list(map(_detach, tree.flatten(outputs))), "penalty": penalties}
            )
        tensors = tree.map_structure(lambda *parts: np.concatenate(parts), *batches)
        joined = np.concatenate(values)
        joined = joined[:, 0] if joined.shape[1:] == (1,) else joined
        return Responses(joined, tensors, _evaluator(model, outputs))

    def __call__(self, actual: Any, predicted: Responses) -> float:
        """The objective, or NaN if it does not come from the compiled loss and metrics."""
        targets = self.feed.validation_targets(np.asarray(to_structured(actual)))
        try:
            logs = predicted.evaluate(predicted.tensors, *tree.map_structure(_as_tensor, targets))
        except Exception:  # an uncompiled model, or a loss of the user's that needs the inputs
            return np.nan
        logs = {f"val_{name}": value for name, value in logs.items()}
        return float(self.objective.get_value(logs)) if self.objective.has_value(logs) else np.nan


def _evaluator(model: keras.Model, structure: Any) -> Callable[..., Any]:
    """A function that gives the logs of `evaluate` from outputs that are already computed."""
    last_penalty = _penalty(model)

    def evaluate(tensors: Any, y: Any, weights: Any = None) -> dict[str, Any]:
        outputs = tree.pack_sequence_as(structure, list(map(_attach, tensors["outputs"])))
        model.reset_metrics()
        loss = model.compute_loss(y=y, y_pred=outputs, sample_weight=weights)
        logs = model.compute_metrics(None, y, outputs, weights)
        # compute_loss adds the penalty of the model's last batch, and not that of these rows.
        return {**logs, "loss": loss - last_penalty + ops.mean(tensors["penalty"])}

    if keras.backend.backend() != "tensorflow" or getattr(model, "run_eagerly", False):
        return evaluate
    import tensorflow as tf

    return tf.function(evaluate, reduce_retracing=True)


def _penalty(model: keras.Model) -> float:
    """What regularizers and `add_loss` added to the loss of the last batch."""
    return sum(float(ops.sum(loss)) for loss in model.losses)


def _detach(output: Any) -> dict[str, np.ndarray]:
    tensors = {name: getattr(output, name, None) for name in ATTACHED} | {"value": output}
    return {name: ops.convert_to_numpy(each) for name, each in tensors.items() if each is not None}


def _attach(arrays: Mapping[str, Any]) -> Any:
    output = ops.convert_to_tensor(arrays["value"])
    for name in arrays.keys() & set(ATTACHED):
        setattr(output, name, ops.convert_to_tensor(arrays[name]))
    return output


def _as_tensor(array: np.ndarray) -> Any:
    return ops.convert_to_tensor(array, keras.config.floatx() if array.dtype.kind == "f" else None)


def _on_targets(scorer: Any) -> Any:
    """The scorer, given the targets as the user wrote them, without the weights beside them."""
    if scorer is None:
        return None

    @functools.wraps(scorer)
    def score(actual: Any, predicted: Any) -> Any:
        return scorer(from_structured(target_of(actual)), np.asarray(predicted))

    # A scorer that is an object may have these on its class.
    for mark in ("mode", "bounds", "needs_probabilities"):
        if hasattr(scorer, mark):
            setattr(score, mark, getattr(scorer, mark))
    return score
