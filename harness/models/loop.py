"""The compiled training and prediction loops, which run a stack of networks in one call.

Hyperparameters, widths and data arrive as tensors, so one program serves every trial of a shape.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from keras import ops

from harness.models.backend import compiled, value_and_gradients
from harness.models.dropout import dropout, scramble
from harness.models.monotone import Tensor
from harness.models.network import Network
from harness.models.optimizers import OPTIMIZERS
from harness.models.stacked import Arrays, forward

NO_ROW = -1  # fills the last batch


class Members(NamedTuple):
    """The weights, unit kinds and hyperparameters of a stack. Each array's first axis is trials."""

    state: dict[str, tuple[Tensor, Tensor, Tensor]]  # weights and two optimiser arrays, by name
    kinds: Arrays
    settings: Arrays

    @property
    def weights(self) -> Arrays:
        return {name: arrays[0] for name, arrays in self.state.items()}


def batch_losses(
    network: Network,
    weights: Arrays,
    members: Members,
    constants: Arrays,
    table: Arrays,
    rows: Tensor,
    step: Tensor,
) -> Tensor:
    """Each member's mean loss on the table's `rows`."""
    key = scramble(members.settings["seed"], step)

    def drop(x: Tensor, layer: int) -> Tensor:
        return dropout(x, members.settings["dropout"], scramble(key, layer))

    batch = _take(table, rows)
    outputs = forward(network, weights, members.kinds, constants, batch, drop)
    targets = ops.transpose(batch["targets"])
    if network.classifier and network.outputs > 1:
        losses = -network.outputs * targets * ops.log_softmax(outputs, axis=1)
    elif network.classifier:
        losses = ops.softplus(outputs) - outputs * targets
    else:
        losses = ops.square(outputs - targets)
    present = ops.cast(ops.not_equal(rows, NO_ROW), "float32")
    return ops.sum(ops.mean(losses, axis=1) * present, axis=1) / ops.sum(present)


@functools.cache
def training_program(network: Network, optimizer: str) -> Callable[..., Any]:
    """Compile a function that trains a stack of networks of this shape for whole epochs."""

    def train(
        members: Members, constants: Arrays, table: Arrays, epochs: Tensor, epochs_before: Tensor
    ) -> tuple[Any, Tensor]:
        """Train on `epochs`, which holds row numbers as (epochs, batches, batch size).

        Returns the new state, and each member's loss averaged over the last epoch's batches.
        """
        settings, (count, per_epoch, batch_size) = members.settings, epochs.shape
        batches = ops.reshape(epochs, (-1, batch_size))

        def train_batch(index: Tensor, carried: tuple[Any, Tensor]) -> tuple[Any, Tensor]:
            current = members._replace(state=carried[0])
            step, rows = epochs_before * per_epoch + index + 1, ops.take(batches, index, axis=0)
            losses, gradients = value_and_gradients(
                lambda w: batch_losses(network, w, current, constants, table, rows, step),
                current.weights,
            )
            epoch = ops.cast(epochs_before + index // per_epoch, "float32")
            learning_rate = settings["learning_rate"] * settings["decay_rate"] ** epoch
            state = {
                name: OPTIMIZERS[optimizer](
                    current.state[name],
                    gradient,
                    ops.cast(step, "float32"),
                    _per_member(learning_rate, gradient),
                    _per_member(settings["weight_decay"], gradient),
                )
                for name, gradient in gradients.items()
            }
            so_far = ops.where(ops.equal(index % per_epoch, 0), 0.0, carried[1])
            return state, so_far + losses / per_epoch

        start = members.state, ops.zeros_like(settings["dropout"])
        return ops.fori_loop(0, count * per_epoch, train_batch, start)

    return compiled(train)


@functools.cache
def prediction_program(network: Network) -> Callable[..., Any]:
    """Compile a function that predicts with a stack of networks of this shape."""

    def predict(
        weights: Arrays, kinds: Arrays, constants: Arrays, table: Arrays, batches: Tensor
    ) -> Tensor:
        """Predict the rows in `batches`, as (batches, members, outputs, rows)."""
        outputs = ops.map(
            lambda rows: forward(network, weights, kinds, constants, _take(table, rows)), batches
        )
        if not network.classifier:
            return outputs
        return ops.softmax(outputs, axis=2) if network.outputs > 1 else ops.sigmoid(outputs)

    return compiled(predict)


def _take(table: Arrays, rows: Tensor) -> Arrays:
    return {name: ops.take(column, ops.maximum(rows, 0), axis=0) for name, column in table.items()}


def _per_member(values: Tensor, like: Tensor) -> Tensor:
    return ops.reshape(values, (-1, *[1] * (len(like.shape) - 1)))
