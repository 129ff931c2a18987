"""The shape of a network, and the plain Keras model of that shape."""

import math
from dataclasses import dataclass
from itertools import pairwise

import keras
import numpy as np

from harness.errors import require_whole, unknown
from harness.models.layers import FeatureBranches, MonoDense, glorot_limit
from harness.models.monotone import check_activation

KINDS = ("type1", "type2", "mlp")


@dataclass(frozen=True)
class Network:
    """A network's architecture: `n_layers - 1` hidden layers of `units`, then `outputs` outputs.

    `kind` "type1" feeds the inputs straight into monotone layers, "type2" first gives each feature
    a small layer of its own (its branch), and "mlp" has no constraints. `monotonicity` holds +1,
    -1 or 0 for each feature. A classifier ends in a sigmoid, or with several outputs in a softmax.
    """

    monotonicity: tuple[int, ...]
    units: int
    n_layers: int = 2
    activation: str = "elu"
    kind: str = "type2"
    classifier: bool = False
    outputs: int = 1

    def __post_init__(self) -> None:
        require_whole("units", self.units)
        require_whole("n_layers", self.n_layers)
        check_activation(self.activation, self.is_monotone)
        if self.kind not in KINDS:
            raise ValueError(unknown("network", self.kind, KINDS))
        if not set(self.monotonicity) <= {-1, 0, 1}:
            raise ValueError(f"monotonicity must hold only -1, 0 and 1: {self.monotonicity}")
        if any(self.monotonicity) and not self.is_monotone:
            raise ValueError("an mlp cannot be monotone; use type1 or type2")

    @property
    def is_monotone(self) -> bool:
        return self.kind != "mlp"

    @property
    def has_branches(self) -> bool:
        return self.kind == "type2"

    @property
    def branch_units(self) -> int:
        """How many inputs of the first layer come from each feature."""
        return max(self.units // 4, 1) if self.has_branches else 1

    @property
    def widths(self) -> list[int]:
        return [*[self.units] * (self.n_layers - 1), self.outputs]

    @property
    def first_indicator(self) -> np.ndarray:
        """The sign of each feature's weights in the first dense layer.

        After a branch it is never -1, since the branch has already reversed a decreasing feature.
        """
        return np.abs(self.monotonicity) if self.has_branches else np.array(self.monotonicity)

    @property
    def weight_shapes(self) -> list[tuple[int, ...]]:
        """The shapes of each layer's kernel and bias, in the order of `keras_model().weights`."""
        branches = len(self.monotonicity), self.branch_units
        block = pairwise([math.prod(branches), *self.widths])
        shapes: list[tuple[int, ...]] = [branches, branches] if self.has_branches else []
        return shapes + [shape for kernel in block for shape in (kernel, kernel[1:])]

    @property
    def parameters(self) -> int:
        return sum(map(math.prod, self.weight_shapes))

    def initial_weights(self, seed: int) -> list[np.ndarray]:
        """Glorot-uniform kernels and zero biases."""
        generator = np.random.default_rng(seed)
        weights = [np.zeros(shape, "float32") for shape in self.weight_shapes]
        for layer, kernel in enumerate(weights[::2]):
            inputs = 1 if self.has_branches and layer == 0 else len(kernel)
            limit = glorot_limit(inputs, kernel.shape[1])
            kernel[:] = generator.uniform(-limit, limit, kernel.shape)
        return weights

    def keras_model(self) -> keras.Model:
        """Build an untrained Keras model with this architecture."""
        layers = [keras.Input((len(self.monotonicity),))]
        if self.has_branches:
            layers.append(FeatureBranches(self.branch_units, self.activation, self.monotonicity))
        indicator = np.repeat(self.first_indicator, self.branch_units).tolist()

        def dense(width: int, activation: str | None) -> keras.Layer:
            if self.is_monotone:
                return MonoDense(width, activation, indicator)
            return keras.layers.Dense(width, activation)

        for width in self.widths[:-1]:
            layers.append(dense(width, self.activation))
            indicator = 1
        layers.append(dense(self.outputs, None))
        if self.classifier:
            layers.append(keras.layers.Activation("softmax" if self.outputs > 1 else "sigmoid"))
        return keras.Sequential(layers)
