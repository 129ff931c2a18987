"""Weight constraints and activations of monotone networks, for Keras layers and compiled loops.

From Runje and Shankaranarayana, "Constrained Monotonic Neural Networks", ICML 2023.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from keras import ops

from harness.errors import unknown

Tensor = Any
CONVEX, CONCAVE, SATURATED = 1.0, -1.0, 2.0  # and 0 for a unit that is padding
CONVEXITIES = {"convex": CONVEX, "concave": CONCAVE}


def _elu(x: Tensor) -> Tensor:
    # The gradient reuses this exponential, where Keras's own ELU computes two costlier ones.
    return ops.where(x > 0, x, ops.exp(ops.where(x > 0, 0.0, x)) - 1)


# Each is convex and never decreases. GELU and SiLU dip, which would break monotonicity.
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "elu": _elu,
    "relu": ops.relu,
    "leaky_relu": ops.leaky_relu,
    "softplus": ops.softplus,
}
# An ordinary network may also use these.
ALL_ACTIVATIONS = ACTIVATIONS | {"tanh": ops.tanh, "sigmoid": ops.sigmoid}


def check_activation(activation: str, monotone: bool = True) -> None:
    """Raise ValueError unless this kind of network can use the activation."""
    if activation not in (allowed := ACTIVATIONS if monotone else ALL_ACTIVATIONS):
        kind = "convex, increasing activation" if monotone else "activation"
        raise ValueError(unknown(kind, activation, allowed))


def unit_kinds(units: int, convexity: str | None = None) -> np.ndarray:
    """The kind of each unit in a layer: convex, concave and saturated as 7:7:2, or all alike."""
    if convexity is not None:
        return np.full(units, CONVEXITIES[convexity], dtype="float32")
    share = round(units * 7 / 16)
    kinds = np.array([CONVEX, CONCAVE, SATURATED], dtype="float32")
    return np.repeat(kinds, [share, share, units - 2 * share])


def branch_kinds(indicator: np.ndarray, units: int) -> np.ndarray:
    """The kinds in each feature's branch, as (features, units). A free feature's are all convex."""
    return np.where(indicator[:, None] == 0, CONVEX, unit_kinds(units)).astype("float32")


def constrain(kernel: Tensor, indicator: Tensor) -> Tensor:
    """Give weights their sign: |w| where the indicator is +1, -|w| where it is -1, else w."""
    return ops.where(ops.equal(indicator, 0), kernel, indicator * ops.abs(kernel))


def activate(x: Tensor, kinds: Tensor, activation: str) -> Tensor:
    """Apply the activation r to each unit, in the form that the unit's kind calls for.

    A convex unit gives r(x), a concave one -r(-x), and padding 0. A saturated one gives
    r(x + 1) - r(1) up to 0, and r(1) - r(1 - x) beyond. All four are
    s * (r(s * x + c) - c * r(1)) for some s and c, so each unit evaluates r once.
    """
    function = ALL_ACTIVATIONS[activation]
    saturated = ops.equal(kinds, SATURATED)
    shift = ops.cast(saturated, x.dtype)
    sign = ops.where(ops.logical_and(saturated, x > 0), -ops.ones_like(shift), kinds - shift)
    return sign * (function(sign * x + shift) - shift * function(ops.ones((), x.dtype)))
