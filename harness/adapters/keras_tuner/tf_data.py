"""A `tf.data.Dataset` as rows that can be split, and those rows as a `tf.data.Dataset` again."""

import hashlib
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
import psutil
from keras import tree

from harness.errors import InputError

# The rows are read twice, joined and then split, and each of these makes a copy.
MEMORY_SHARE = 0.2


@dataclass(frozen=True)
class Pipeline:
    """How a `tf.data.Dataset` served its rows. `batch_size` is None if it was not batched."""

    batch_size: int | None
    shuffles: bool = False

    def serve(self, parts: tuple[Any, ...], seed: int) -> Any:
        import tensorflow as tf

        dataset = tf.data.Dataset.from_tensor_slices(parts)
        if self.shuffles:
            dataset = dataset.shuffle(len(dataset), seed=seed)
        return dataset.batch(self.batch_size) if self.batch_size else dataset


def is_tf_dataset(data: Any) -> bool:
    return "tensorflow" in sys.modules and isinstance(data, sys.modules["tensorflow"].data.Dataset)


def read_rows(dataset: Any) -> tuple[tuple[Any, ...], Pipeline]:
    """The arrays `(x, y)` or `(x, y, sample_weight)`, and how to serve them."""
    import tensorflow as tf

    spec = dataset.element_spec
    if not isinstance(spec, tuple) or len(spec) not in (2, 3):
        raise InputError("a tf.data.Dataset must give (x, y) or (x, y, sample_weight)")
    if not all(isinstance(each, tf.TensorSpec) for each in tree.flatten(spec)):
        raise InputError("ragged and sparse tensors in a tf.data.Dataset are not supported")
    if dataset.cardinality() == tf.data.INFINITE_CARDINALITY:
        raise InputError("an endless tf.data.Dataset cannot be split; leave out repeat()")
    (arrays, batch_size), (again, _) = _read_once(dataset), _read_once(dataset)
    shuffles = not all(map(_same, arrays, again))
    if shuffles:
        digests = _row_digests(arrays)
        if sorted(digests) != sorted(_row_digests(again)):
            raise InputError(
                "a tf.data.Dataset that gives other rows on each pass is not supported. Move "
                "random augmentation into the model or into HyperModel.fit, and do not use "
                "take(), skip() or drop_remainder after shuffle()"
            )
        # The same order on every load, so that the splits are the same and the run can resume.
        order = np.argsort(digests)
        arrays = [array[order] for array in arrays]
    return tree.pack_sequence_as(spec, arrays), Pipeline(batch_size, shuffles)


def _read_once(dataset: Any) -> tuple[list[np.ndarray], int | None]:
    """An array for each tensor of an element, and the size of the batches."""
    batched, batches = _is_batched(dataset), []
    room = MEMORY_SHARE * psutil.virtual_memory().available
    for element in (dataset if batched else dataset.batch(256)).as_numpy_iterator():
        batches.append(tree.flatten(element))
        if (room := room - sum(array.nbytes for array in batches[-1])) < 0:
            raise InputError("a tf.data.Dataset that does not fit in memory is not supported")
    if not batches:
        raise InputError("the tf.data.Dataset is empty")
    if len({tuple(array.shape[1:] for array in batch) for batch in batches}) > 1:
        raise InputError("a tf.data.Dataset whose rows differ in shape is not supported; pad them")
    arrays = [np.concatenate(parts) for parts in zip(*batches, strict=True)]
    return arrays, max(len(batch[0]) for batch in batches) if batched else None


def _is_batched(dataset: Any) -> bool:
    shapes = [spec.shape for spec in tree.flatten(dataset.element_spec)]
    if any(shape.rank == 0 for shape in shapes):
        return False
    sizes = {shape[0] for shape in shapes if shape.rank} - {None}
    if len(sizes) != 1:
        return not sizes
    # Batches of a fixed size look like rows, so only the steps that made them can tell.
    step = type(dataset).__name__.lower()
    if "batch" in step:
        return "unbatch" not in step
    return any(map(_is_batched, dataset._inputs()))


def _same(first: np.ndarray, second: np.ndarray) -> bool:
    return np.array_equal(first, second, equal_nan=first.dtype.kind == "f")


def _row_digests(arrays: list[np.ndarray]) -> list[str]:
    def content(row: np.ndarray) -> bytes:
        return repr(row.tolist()).encode() if row.dtype == object else row.tobytes()

    return [
        hashlib.sha256(b"".join(content(array[at : at + 1]) for array in arrays)).hexdigest()
        for at in range(len(arrays[0]))
    ]
