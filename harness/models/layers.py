"""Keras layers whose output never falls, or never rises, in chosen inputs."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from harness.errors import unknown
from harness.models.monotone import (
    CONVEXITIES,
    Tensor,
    activate,
    branch_kinds,
    check_activation,
    constrain,
    unit_kinds,
)


class _MonotoneLayer(keras.layers.Layer):
    def __init__(
        self, units: int, activation: str | None, monotonicity: int | Sequence[int], **options: Any
    ) -> None:
        super().__init__(**options)
        if units < 1:
            raise ValueError(f"units must be at least 1, not {units}")
        if activation is not None:
            check_activation(activation)
        if np.ndim(monotonicity) > 1 or not np.isin(monotonicity, (-1, 0, 1)).all():
            raise ValueError(f"monotonicity must be -1, 0, 1 or a list of them: {monotonicity}")
        self.units, self.activation = int(units), activation
        self.monotonicity = np.asarray(monotonicity, dtype=int).tolist()

    def _indicator(self, inputs: int) -> np.ndarray:
        if np.ndim(self.monotonicity) and len(self.monotonicity) != inputs:
            raise ValueError(f"monotonicity has {len(self.monotonicity)} values, not {inputs}")
        return np.broadcast_to(self.monotonicity, inputs)

    def _constrained_kernel(self) -> Tensor:
        indicator = self._indicator(self.kernel.shape[0])[:, None]
        return constrain(ops.convert_to_tensor(self.kernel), self._constant(indicator))

    def _activate(self, x: Tensor, kinds: np.ndarray) -> Tensor:
        return x if self.activation is None else activate(x, self._constant(kinds), self.activation)

    def _constant(self, values: np.ndarray) -> Tensor:
        return ops.cast(values.astype("float32"), self.compute_dtype)

    def get_config(self) -> dict[str, Any]:
        names = ("units", "activation", "monotonicity")
        return super().get_config() | {name: getattr(self, name) for name in names}


@keras.saving.register_keras_serializable(package="harness")
class MonoDense(_MonotoneLayer):
    """A dense layer that is monotone in chosen inputs, whatever its weights.

    `monotonicity` gives +1 (increasing), -1 (decreasing) or 0 (free), for all inputs or for each.
    `activation` names a convex function, or is None for a linear layer. The units are convex,
    concave and saturated in the proportion 7:7:2, unless `convexity` is "convex" or "concave".

    >>> model = keras.Sequential([MonoDense(16, "elu", monotonicity=[1, 0, -1]), MonoDense(1)])
    """

    def __init__(
        self,
        units: int,
        activation: str | None = None,
        monotonicity: int | Sequence[int] = 1,
        convexity: str | None = None,
        **options: Any,
    ) -> None:
        super().__init__(units, activation, monotonicity, **options)
        if convexity not in (None, *CONVEXITIES):
            raise ValueError(unknown("convexity", convexity, CONVEXITIES))
        self.convexity = convexity

    def build(self, input_shape: tuple[int, ...]) -> None:
        shape = len(self._indicator(input_shape[-1])), self.units
        self.kernel = self.add_weight(shape, "glorot_uniform", name="kernel")
        self.bias = self.add_weight((self.units,), "zeros", name="bias")

    def call(self, inputs: Tensor) -> Tensor:
        x = ops.matmul(inputs, self._constrained_kernel()) + self.bias
        return self._activate(x, unit_kinds(self.units, self.convexity))

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return (*input_shape[:-1], self.units)

    def get_config(self) -> dict[str, Any]:
        return super().get_config() | {"convexity": self.convexity}


@keras.saving.register_keras_serializable(package="harness")
class FeatureBranches(_MonotoneLayer):
    """A 1-to-`units` layer for each feature: MonoDense if it is monotone, and dense otherwise.

    The outputs are the first feature's `units`, then the second's, and so on.
    """

    def build(self, input_shape: tuple[int, ...]) -> None:
        shape = len(self._indicator(input_shape[-1])), self.units
        limit = glorot_limit(1, self.units)
        uniform = keras.initializers.RandomUniform(-limit, limit)
        self.kernel = self.add_weight(shape, uniform, name="kernel")
        self.bias = self.add_weight(shape, "zeros", name="bias")

    def call(self, inputs: Tensor) -> Tensor:
        features = self.kernel.shape[0]
        x = ops.expand_dims(inputs, -1) * self._constrained_kernel() + self.bias
        x = self._activate(x, branch_kinds(self._indicator(features), self.units))
        return ops.reshape(x, (-1, features * self.units))

    def compute_output_shape(self, input_shape: tuple[int, ...]) -> tuple[int, ...]:
        return input_shape[0], input_shape[-1] * self.units


@keras.saving.register_keras_serializable(package="harness")
class FromLog1p(keras.layers.Layer):
    """Turns a prediction of log(1 + y) into one of y, which is never below 0."""

    def call(self, inputs: Tensor) -> Tensor:
        return ops.expm1(ops.relu(inputs))


def glorot_limit(inputs: int, outputs: int) -> float:
    """The bound of the Glorot-uniform distribution for a kernel of this shape."""
    return math.sqrt(6 / (inputs + outputs))
