"""Loading and applying saved Keras models."""

import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import keras
import numpy as np
import scipy.sparse
from keras import ops, tree

from harness.errors import InputError, one_line
from harness.splitting.dataset import count_rows
from harness.splitting.structured import from_structured, is_nested, to_structured

BATCH = 4096
# Keras leaves this attribute on the output of a sigmoid or softmax, for its losses to use.
LOGITS = "_keras_logits"
# A model is loaded without compiling, since its loss may be the user's code.
_saved_losses: WeakKeyDictionary[keras.Model, Any] = WeakKeyDictionary()


def load_keras_model(path: Path) -> keras.Model:
    """Load a model in safe mode, which refuses a file that holds code."""
    try:
        model = keras.saving.load_model(path, compile=False, safe_mode=True)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"cannot load {path} ({one_line(error):.300}). Register layers and models of your own "
            "with @keras.saving.register_keras_serializable(), and import them before loading."
        ) from error
    with zipfile.ZipFile(path) as archive:
        compiled = json.loads(archive.read("config.json")).get("compile_config")
    _saved_losses[model] = (compiled or {}).get("loss")
    return model


def keras_outputs(model: keras.Model, x: Any, probabilities: bool = False) -> np.ndarray:
    """Predict as `model.predict` does, without its cost of tracing each new model.

    Several outputs are joined as columns. Logits become probabilities if those are asked for, and
    always for a loaded model.
    """
    probabilities = probabilities or model in _saved_losses
    batches = output_batches(model, x)
    return np.concatenate([as_array(model, outputs, probabilities) for outputs in batches])


def output_batches(model: keras.Model, x: Any) -> Iterator[Any]:
    """The model's outputs for each batch of rows, as tensors."""
    takes_one = len(getattr(model, "inputs", None) or ()) == 1
    if isinstance(x, list | tuple) and (not is_nested(x) or (takes_one and len(x) > 1)):
        x = np.asarray(x)  # a list of rows
    rows = x.tocsr() if scipy.sparse.issparse(x) else np.asarray(to_structured(x))
    for start in range(0, count_rows(rows), BATCH):
        inputs = from_structured(rows[start : start + BATCH])
        yield model(tree.map_structure(_as_tensor, inputs), training=False)


def as_array(model: keras.Model, outputs: Any, probabilities: bool) -> np.ndarray:
    """One batch of outputs as an array with a row for each input row."""
    tensors = tree.flatten(outputs)
    if probabilities:
        tensors = list(map(_as_probabilities, tensors, output_losses(model, outputs)))
    arrays = [ops.convert_to_numpy(tensor) for tensor in tensors]
    if len(arrays) == 1:
        return arrays[0]
    return np.concatenate([array.reshape(len(array), -1) for array in arrays], axis=1)


def output_losses(model: keras.Model, outputs: Any) -> list[Any]:
    """The serialized loss of each of the flattened outputs, or None where it has none."""
    if model in _saved_losses:
        loss = _saved_losses[model]
    else:
        loss = (model.get_compile_config() or {}).get("loss")
    if isinstance(loss, dict) and loss.get("class_name") == "__tuple__":
        loss = list(loss["config"]["value"])
    count = len(tree.flatten(outputs))
    if isinstance(loss, dict) and "class_name" not in loss:
        names = sorted(outputs) if isinstance(outputs, dict) else getattr(model, "output_names", [])
        loss = [loss.get(name) for name in names]
    if not isinstance(loss, list):
        return [loss] * count
    return loss if len(loss) == count else [None] * count


def crossentropy_kind(loss: Any) -> str | None:
    """Whether a serialized loss is a "binary" or a "categorical" cross-entropy, or neither."""
    if isinstance(loss, dict):
        is_function = loss.get("class_name") == "function"
        loss = loss.get("config" if is_function else "class_name")
    name = "binary_crossentropy" if str(loss).lower() == "bce" else str(loss).lower()
    kinds = (kind for kind in ("binary", "categorical") if kind in name and "crossentropy" in name)
    return next(kinds, None)


def _as_probabilities(output: Any, loss: Any) -> Any:
    config = loss.get("config") if isinstance(loss, dict) else None
    if not (isinstance(config, dict) and config.get("from_logits")) or hasattr(output, LOGITS):
        return output
    if crossentropy_kind(loss) == "binary" or output.shape[-1] == 1:
        return ops.sigmoid(output)
    return ops.softmax(output, axis=config.get("axis", -1))


def _as_tensor(rows: Any) -> Any:
    """Convert rows to a float tensor. Integers and text keep their type, since they may be ids."""
    rows = rows.toarray() if scipy.sparse.issparse(rows) else rows
    rows = rows[:, None] if rows.ndim == 1 else rows
    if isinstance(rows.flat[0], str | bytes):
        return ops.convert_to_tensor(rows.astype(object), "string")
    return ops.convert_to_tensor(
        rows if rows.dtype.kind in "iu" else rows.astype(keras.config.floatx())
    )
