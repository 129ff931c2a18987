"""Dropout with hashed masks, so that a trial's do not depend on its pack, padding or device."""

import numpy as np
from keras import ops

from harness.models.monotone import Tensor

GOLDEN_RATIO = np.uint32(0x9E3779B9)
ROW_BITS = 20


def scramble(key: Tensor, counter: Tensor) -> Tensor:
    """Hash a key and a counter to a uint32, with MurmurHash3's finaliser."""
    x = key + ops.cast(counter, "uint32") * GOLDEN_RATIO
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
        x = ops.bitwise_xor(x, ops.right_shift(x, np.uint32(shift))) * np.uint32(factor)
    return ops.bitwise_xor(x, ops.right_shift(x, np.uint32(16)))


def dropout(x: Tensor, rate: Tensor, key: Tensor) -> Tensor:
    """Apply dropout to `x`, of shape (members, units, rows). Each member has a `rate` and `key`."""
    _, units, rows = x.shape
    cells = (ops.arange(units)[:, None] * 2**ROW_BITS) + ops.arange(rows)
    bits = ops.right_shift(scramble(key[:, None, None], cells), np.uint32(8))
    uniform = ops.cast(ops.cast(bits, "int32"), x.dtype) * 2.0**-24
    rate = rate[:, None, None]
    return x * ops.where(uniform >= rate, 1 / (1 - rate), 0.0)
