"""The forward pass of several networks at once, padded to one shape and stacked on a first axis.

Each network is a member of the stack. A padded unit is of kind 0, so it gives 0 and its weights get
no gradient. Activations have rows as their last axis, so that XLA vectorises whatever the widths.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from keras import ops

from harness.models.feature_groups import FeatureGroups
from harness.models.monotone import Tensor, activate, branch_kinds, constrain, unit_kinds
from harness.models.network import Network

Arrays = dict[str, Tensor]
# Without branches, a narrower layer is no quicker.
CHEAP_UNITS = 16
# From this many multiplications in an epoch's first layer, padding costs more than compiling.
WIDTHS_PER_DOUBLING = {1.5e9: 4, 0.7e9: 2, 0: 1}


def stack(members: Sequence[Arrays], like: Arrays) -> Arrays:
    """Each member's arrays, padded with zeros to the shapes in `like`."""
    stacked = {name: np.zeros((len(members), *like[name].shape), "float32") for name in like}
    for position, member in enumerate(members):
        for name, array in member.items():
            stacked[name][position][tuple(map(slice, array.shape))] = array
    return stacked


def padded_shapes(networks: Sequence[Network], cells: int) -> list[Network]:
    """The shape that each network trains in. Widths round up, since each shape costs a compile.

    `cells` is the training rows times the dense features. With few, all share the widest shape.
    """
    work = cells * max(network.branch_units * network.units for network in networks)
    widths = next(count for least, count in WIDTHS_PER_DOUBLING.items() if work >= least)
    least = 1 if networks[0].has_branches else CHEAP_UNITS
    if widths == 1:
        least = max(least, *(network.units for network in networks))

    def rounded(units: int) -> int:
        step = max(1, (1 << (int(units) - 1).bit_length()) // (2 * widths))
        return units + -units % step

    return [replace(network, units=rounded(max(least, network.units))) for network in networks]


def from_keras_order(
    network: Network, features: FeatureGroups, weights: Sequence[np.ndarray]
) -> Arrays:
    """Convert one network's Keras weights to the named arrays that `forward` reads."""
    branch, block = (weights[:2], weights[2:]) if network.has_branches else ((), weights)
    first = block[0].reshape(len(network.monotonicity), network.branch_units, -1)
    by_feature = {"kernel": first}
    if branch:
        by_feature |= {"slope": branch[0][..., None], "offset": branch[1][..., None]}
    arrays = {
        f"{group}_{name}": array[positions]
        for group, positions in features.positions.items()
        for name, array in by_feature.items()
    }
    arrays |= {f"kernel_{layer}": kernel.T for layer, kernel in enumerate(block[2::2], start=1)}
    return arrays | {f"bias_{layer}": bias[:, None] for layer, bias in enumerate(block[1::2])}


def to_keras_order(network: Network, features: FeatureGroups, padded: Arrays) -> list[np.ndarray]:
    """The inverse of `from_keras_order`, found by passing each weight's position through it."""
    shapes = network.weight_shapes
    ends = np.cumsum([np.prod(shape) for shape in shapes])

    def unflatten(flat: np.ndarray) -> list[np.ndarray]:
        parts = np.split(flat, ends[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    flat = np.empty(ends[-1], "float32")
    for name, at in from_keras_order(network, features, unflatten(np.arange(ends[-1]))).items():
        flat[at] = padded[name][tuple(map(slice, at.shape))]
    return unflatten(flat)


def kinds_of(network: Network, features: FeatureGroups) -> Arrays:
    """The kind of each of one member's units."""
    in_branches = branch_kinds(np.array(network.monotonicity), network.branch_units)
    kinds = {group: in_branches[at, :, None] for group, at in features.positions.items()}
    hidden = unit_kinds(network.units, None if network.is_monotone else "convex")
    return kinds | {"hidden": hidden[:, None]}


def feature_constants(network: Network, features: FeatureGroups) -> Arrays:
    """The tensors that all members share: each feature's signs, and a binary one's two values."""
    constants = {"low": features.low[None], "high": features.high[None]}
    signs = {"monotonicity": network.monotonicity, "indicator": network.first_indicator}
    for group, positions in features.positions.items():
        for name, values in signs.items():
            constants[f"{group}_{name}"] = np.array(values, "float32")[positions, None, None]
    return constants


def forward(
    network: Network,
    weights: Arrays,
    kinds: Arrays,
    constants: Arrays,
    batch: Arrays,
    drop: Callable[[Tensor, int], Tensor] = lambda x, layer: x,
) -> Tensor:
    """Each member's outputs before any sigmoid, as (members, outputs, rows)."""

    def branch(group: str, x: Tensor) -> Tensor:
        """From (rows, features) to (members, features, branch units, rows)."""
        x = ops.transpose(x)[None, :, None, :]
        if not network.has_branches:
            return ops.repeat(x, weights["bias_0"].shape[0], axis=0)
        slope = constrain(weights[f"{group}_slope"], constants[f"{group}_monotonicity"])
        return activate(
            _line(x, slope, weights[f"{group}_offset"]), kinds[group], network.activation
        )

    def first_kernel(group: str) -> Tensor:
        return constrain(weights[f"{group}_kernel"], constants[f"{group}_indicator"])

    x = weights["bias_0"]
    if "dense" in batch:
        x += _times_rows(first_kernel("dense"), branch("dense", batch["dense"]))
    if "binary" in batch:
        kernel = first_kernel("binary")
        low, high = (branch("binary", constants[end]) for end in ("low", "high"))
        x += ops.sum(kernel * low, axis=(1, 2))[..., None]
        bits = ops.cast(batch["binary"], "float32")
        x += ops.swapaxes(ops.matmul(bits, ops.sum(kernel * (high - low), axis=2)), 1, 2)
    for layer in range(1, network.n_layers):
        x = drop(activate(x, kinds["hidden"], network.activation), layer)
        kernel = weights[f"kernel_{layer}"]
        x = ops.matmul(ops.abs(kernel) if network.is_monotone else kernel, x)
        x += weights[f"bias_{layer}"]
    return x


def _line(x: Tensor, slope: Tensor, offset: Tensor) -> Tensor:
    if slope.shape[0] > 1:
        return x * slope + offset
    # A CPU trains one member at a time, and does this and its gradient quicker as matrix products.
    inputs = ops.concatenate([x, ops.ones_like(x)], axis=2)
    return ops.matmul(ops.concatenate([slope, offset], axis=3), inputs)


def _times_rows(kernel: Tensor, branches: Tensor) -> Tensor:
    kernel, branches = (ops.reshape(a, (a.shape[0], -1, a.shape[-1])) for a in (kernel, branches))
    return ops.matmul(ops.swapaxes(kernel, 1, 2), branches)
