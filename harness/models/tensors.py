"""A split's rows as tensors on the device, in the layout that the compiled loops read."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
import scipy.sparse
from keras import ops

from harness.models.feature_groups import FeatureGroups
from harness.models.loop import NO_ROW
from harness.models.stacked import Arrays
from harness.splitting.dataset import Split

# Tables are padded to a multiple of this, so that folds of nearly equal size share a program.
ROW_MULTIPLE = 64


@dataclass(frozen=True)
class SplitTensors:
    """The training and validation tables by feature group, and their lengths before padding."""

    features: FeatureGroups
    train: Arrays
    validation: Arrays
    train_rows: int
    validation_rows: int

    @classmethod
    def of(cls, split: Split, targets: np.ndarray, use_binary: bool) -> "SplitTensors":
        x_train, x_val = as_matrix(split.x_train), as_matrix(split.x_val)
        features = FeatureGroups.find(x_train, x_val, use_binary=use_binary)
        train = features.encode(x_train) | {"targets": as_matrix(targets)}
        return cls(
            features, _padded(train), _padded(features.encode(x_val)), len(x_train), len(x_val)
        )


def to_tensors(arrays: Any) -> Any:
    return keras.tree.map_structure(ops.convert_to_tensor, arrays)


def in_batches(orders: np.ndarray, batch_size: int) -> Any:
    """Cut the last axis of an array of row numbers into batches, padding the last with `NO_ROW`."""
    *outer, rows = orders.shape
    filled = np.full((*outer, rows + -rows % batch_size), NO_ROW, dtype="int32")
    filled[..., :rows] = orders
    return ops.convert_to_tensor(filled.reshape(*outer, -1, batch_size))


def as_matrix(table: Any) -> np.ndarray:
    matrix = np.asarray(table.toarray() if scipy.sparse.issparse(table) else table, "float32")
    return matrix.reshape(len(matrix), -1)


def _padded(table: dict[str, np.ndarray]) -> Arrays:
    return to_tensors(
        {name: np.pad(a, [(0, -len(a) % ROW_MULTIPLE), (0, 0)]) for name, a in table.items()}
    )
