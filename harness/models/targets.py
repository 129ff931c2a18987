"""What a network is trained to output, and the way back to the target's own units."""

from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from harness.errors import unknown
from harness.models.layers import FromLog1p

KINDS = ("raw", "standard", "log", "class")


@dataclass(frozen=True)
class Targets:
    """A split's targets, encoded for training, with what is needed to decode predictions.

    `kind` "raw" leaves them alone, "standard" standardises them, "log" takes log1p and then
    standardises, and "class" one-hot encodes them if there are more than two classes.
    """

    kind: str
    encoded: np.ndarray
    mean: Any = 0.0
    scale: Any = 1.0

    @classmethod
    def of(cls, y: Any, kind: str, classes: int = 2) -> "Targets":
        if kind not in KINDS:
            raise ValueError(unknown("target", kind, KINDS))
        values = np.asarray(y, dtype=float).reshape(len(y), -1)
        if kind == "class" and classes > 2:
            return cls(kind, np.eye(classes)[values[:, 0].astype(int)])
        if kind in ("raw", "class"):
            return cls(kind, values)
        if kind == "log" and (values < 0).any():
            raise ValueError("a log target cannot be negative")
        values = np.log1p(values) if kind == "log" else values
        mean, spread = values.mean(axis=0), values.std(axis=0)
        scale = np.where(spread > 0, spread, 1)
        return cls(kind, (values - mean) / scale, mean, scale)

    def decode(self, outputs: np.ndarray) -> np.ndarray:
        """Convert a network's outputs to the target's own units."""
        values = outputs * self.scale + self.mean
        with np.errstate(over="ignore"):
            values = np.expm1(np.maximum(values, 0)) if self.kind == "log" else values
        return values[:, 0] if values.shape[1] == 1 else values

    def decoding(self, model: keras.Sequential, weights: list[np.ndarray]) -> keras.Model:
        """Give the model these weights, changed so that it predicts in the target's own units."""
        *earlier, kernel, bias = weights
        model.set_weights([*earlier, kernel * self.scale, bias * self.scale + self.mean])
        if self.kind == "log":
            model.add(FromLog1p())
        return model
