"""A split as the compiled programs read it: folded, and on the device."""

import math
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import scipy.sparse
from keras import ops

from harness.data.dataset import Split
from harness.models.folding import Folding
from harness.models.loop import NO_ROW
from harness.models.stacked import Arrays

# Tables are padded to a multiple of this, so that folds of nearly equal size share a program.
ROW_MULTIPLE = 64


@dataclass(frozen=True)
class SplitTensors:
    folding: Folding
    train: Arrays
    validation: Arrays
    train_rows: int
    validation_rows: int
    target_mean: np.ndarray
    target_scale: np.ndarray

    @classmethod
    def of(cls, split: Split, standardize_target: bool) -> "SplitTensors":
        x_train, x_val = _matrix(split.x_train), _matrix(split.x_val)
        folding, targets = Folding.find(x_train, x_val), _matrix(split.y_train)
        mean, scale = np.zeros(targets.shape[1]), np.ones(targets.shape[1])
        if standardize_target:
            mean, spread = targets.mean(axis=0, dtype=float), targets.std(axis=0, dtype=float)
            scale = np.where(spread > 0, spread, 1)
        train = folding.encode(x_train) | {"targets": _matrix((targets - mean) / scale)}
        validation = folding.encode(x_val)
        return cls(
            folding, _padded(train), _padded(validation), len(x_train), len(x_val), mean, scale
        )


def to_tensors(arrays: Any) -> Any:
    return keras.tree.map_structure(ops.convert_to_tensor, arrays)


def in_batches(order: np.ndarray, batch_size: int) -> Any:
    """Row numbers as (batches, batch size), with the last batch filled up."""
    batches = np.full((math.ceil(len(order) / batch_size), batch_size), NO_ROW, dtype="int32")
    batches.flat[: len(order)] = order
    return ops.convert_to_tensor(batches)


def _matrix(table: Any) -> np.ndarray:
    matrix = np.asarray(table.toarray() if scipy.sparse.issparse(table) else table, "float32")
    return matrix.reshape(len(matrix), -1)


def _padded(table: dict[str, np.ndarray]) -> Arrays:
    return to_tensors(
        {name: np.pad(a, [(0, -len(a) % ROW_MULTIPLE), (0, 0)]) for name, a in table.items()}
    )
