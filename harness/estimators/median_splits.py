"""An exact absolute-error tree for targets that take few values, such as ratings.

If c of n targets lie at or below a level, the gap up to the next level adds gap * min(c, n - c) to
their absolute error about the median. So counts are all that a split needs, and one sparse product
counts for every 0/1 feature at once.
"""

from typing import Any

import numpy as np
import scipy.sparse

LEAF = -1
TIE = 1e-6


def grow_median_tree(x: Any, y: np.ndarray, max_depth: int, seed: int) -> np.ndarray:
    """Grow a tree, as a row per node: left child, right child, feature, threshold, median."""
    x = np.asarray(x.toarray() if scipy.sparse.issparse(x) else x, dtype="float32")
    if not np.isfinite(x).all():
        raise ValueError("the features hold NaN or infinity")
    is_binary = ((x == 0) | (x == 1)).all(axis=0)
    binary, ordered = np.flatnonzero(is_binary), np.flatnonzero(~is_binary)
    bits, numbers = scipy.sparse.csr_array(x[:, binary].astype("int32")), x[:, ordered]
    generator = np.random.default_rng(seed)
    nodes: list[list[float]] = []

    def grow(rows: np.ndarray, depth: int) -> int:
        targets, index = y[rows], len(nodes)
        nodes.append([LEAF, LEAF, LEAF, 0.0, np.median(targets)])
        levels = np.unique(targets)
        if depth == max_depth or len(levels) == 1:
            return index
        counts = "int16" if len(rows) < 2**15 else "int32"
        below, gaps = (targets[:, None] <= levels[:-1]).astype(counts), np.diff(levels)
        errors, thresholds = np.full(x.shape[1], np.inf), np.full(x.shape[1], 0.5)
        errors[binary] = _binary_errors(bits[rows], below, gaps)
        errors[ordered], thresholds[ordered] = _ordered_errors(numbers[rows], below, gaps)
        if np.isfinite(least := errors.min()):
            # As in scikit-learn, chance picks among equally good features.
            feature = generator.choice(np.flatnonzero(errors <= least + TIE * gaps.min()))
            left = x[rows, feature] <= thresholds[feature]
            children = grow(rows[left], depth + 1), grow(rows[~left], depth + 1)
            nodes[index][:4] = *children, feature, thresholds[feature]
        return index

    grow(np.arange(len(y)), 0)
    return np.array(nodes)


def _split_errors(
    left: np.ndarray, left_size: np.ndarray, below: np.ndarray, gaps: np.ndarray
) -> np.ndarray:
    """The absolute error of each split. `left` counts its left targets at or below each level."""
    right, right_size = below.sum(axis=0, dtype=left.dtype) - left, len(below) - left_size
    minority = np.minimum(left, left_size - left) + np.minimum(right, right_size - right)
    return np.einsum("...l,l->...", minority, gaps)


def _binary_errors(bits: Any, below: np.ndarray, gaps: np.ndarray) -> np.ndarray:
    ones = np.bincount(bits.indices, minlength=bits.shape[1])
    errors, varies = np.full(len(ones), np.inf), (ones > 0) & (ones < len(below))
    errors[varies] = _split_errors((bits.T @ below)[varies], ones[varies, None], below, gaps)
    return errors


def _ordered_errors(
    numbers: np.ndarray, below: np.ndarray, gaps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each feature's least error, and the first threshold that gives it."""
    order = numbers.argsort(axis=0)
    ascending = np.take_along_axis(numbers, order, axis=0).astype(float)
    sizes = np.arange(1, len(below), dtype=below.dtype)[:, None, None]
    errors = _split_errors(below[order[:-1]].cumsum(axis=0, dtype=below.dtype), sizes, below, gaps)
    errors[ascending[1:] == ascending[:-1]] = np.inf
    least, features = errors.min(axis=0), np.arange(numbers.shape[1])
    at = (errors <= least + TIE * gaps.min()).argmax(axis=0)
    return least, (ascending[at, features] + ascending[at + 1, features]) / 2
