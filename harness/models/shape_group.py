"""Networks of a pack that have the same padded shape and optimiser, and share one compiled loop."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import keras
import numpy as np
from keras import ops

from harness.definition.config import Config
from harness.errors import unknown
from harness.models import stacked
from harness.models.loop import Members, prediction_program, training_program
from harness.models.monotone import Tensor
from harness.models.network import Network
from harness.models.optimizers import OPTIMIZERS
from harness.models.tensors import SplitTensors, to_tensors

# The hyperparameters that a config may leave out, with their defaults.
OPTIONAL_SETTINGS = {"weight_decay": 0.0, "dropout": 0.0, "decay_rate": 1.0}
T = TypeVar("T")


class Stack(NamedTuple):
    """The networks that one call of the compiled loop trains at once. Spare places hold copies."""

    positions: dict[int, int]  # by trial id
    members: Members


class ShapeGroup:
    """Trains networks of one padded shape and optimiser, `stack_size` at a time.

    Every stack is filled up to that size, so that the training loop is compiled only once.
    """

    def __init__(
        self,
        members: Sequence[tuple[Config, Network]],
        shape: Network,
        data: SplitTensors,
        stack_size: int,
    ) -> None:
        self.data, self.optimizer, self._stack_size = data, optimizer_of(members[0][0]), stack_size
        self.networks = {config.trial_id: network for config, network in members}
        # Widths and monotonicity are passed as tensors, so they need no compile of their own.
        self._program_key = replace(shape, monotonicity=(), units=1)
        self.constants = to_tensors(stacked.feature_constants(shape, data.features))
        self._template = self._initial_weights(shape, 0), stacked.kinds_of(shape, data.features)
        self.stacks = [self._new_stack(chunk) for chunk in self._chunks(members)]

    def keep(self, trial_ids: Collection[int]) -> None:
        """Drop all other trials, and restack those that are left if they fit in fewer stacks."""
        kept = (
            stack._replace(
                positions={key: at for key, at in stack.positions.items() if key in trial_ids}
            )
            for stack in self.stacks
        )
        self.stacks = [stack for stack in kept if stack.positions]
        chunks = self._chunks([key for stack in self.stacks for key in stack.positions])
        if len(chunks) == len(self.stacks):
            return
        # Restack in NumPy, since a device would compile a gather for each new number of trials.
        on_host = {}
        for stack in self.stacks:
            arrays = keras.tree.map_structure(ops.convert_to_numpy, stack.members)
            for key, position in stack.positions.items():
                on_host[key] = keras.tree.map_structure(lambda a, at=position: a[at].copy(), arrays)
        self.stacks = []
        for chunk in chunks:
            parts = [on_host[key] for key in self._filled(chunk)]
            members = keras.tree.map_structure(lambda *arrays: np.stack(arrays), *parts)
            self.stacks.append(Stack(_numbered(chunk), to_tensors(members)))

    def train(self, epochs: Tensor, epochs_before: int) -> dict[int, float]:
        """Train on the batches in `epochs`, and return the training loss by trial id."""
        program = training_program(self._program_key, self.optimizer)
        losses: dict[int, float] = {}
        for index, (positions, members) in enumerate(self.stacks):
            state, by_position = program(
                members, self.constants, self.data.train, epochs, np.int32(epochs_before)
            )
            self.stacks[index] = Stack(positions, members._replace(state=state))
            by_position = ops.convert_to_numpy(by_position)
            losses |= {key: float(by_position[position]) for key, position in positions.items()}
        return losses

    def predict(self, batches: Tensor) -> dict[int, np.ndarray]:
        """Outputs on the validation rows by trial id, each as (rows, outputs)."""
        program, data = prediction_program(self._program_key), self.data
        predictions: dict[int, np.ndarray] = {}
        for positions, members in self.stacks:
            outputs = program(
                members.weights, members.kinds, self.constants, data.validation, batches
            )
            by_position = ops.convert_to_numpy(outputs).transpose(1, 0, 3, 2)
            by_position = by_position.reshape(len(by_position), -1, by_position.shape[-1])
            predictions |= {
                key: by_position[at, : data.validation_rows] for key, at in positions.items()
            }
        return predictions

    def keras_weights(self, trial_id: int) -> list[np.ndarray]:
        """One trial's weights without padding, as its Keras model's `set_weights` takes them."""
        [(positions, members)] = (stack for stack in self.stacks if trial_id in stack.positions)
        padded = {
            name: ops.convert_to_numpy(weights[positions[trial_id]])
            for name, weights in members.weights.items()
        }
        return stacked.to_keras_order(self.networks[trial_id], self.data.features, padded)

    def _new_stack(self, chunk: Sequence[tuple[Config, Network]]) -> Stack:
        filled = self._filled(chunk)
        settings = {
            name: np.array([(OPTIONAL_SETTINGS | config)[name] for config, _ in filled], "float32")
            for name in ("learning_rate", *OPTIONAL_SETTINGS)
        }
        if not ((settings["dropout"] >= 0) & (settings["dropout"] < 1)).all():
            raise ValueError("dropout must be at least 0 and below 1")
        settings["seed"] = np.array([config.seed for config, _ in filled], "uint32")
        weights = [self._initial_weights(network, config.seed) for config, network in filled]
        kinds = [stacked.kinds_of(network, self.data.features) for _, network in filled]
        state = {
            name: (array, np.zeros_like(array), np.zeros_like(array))
            for name, array in stacked.stack(weights, self._template[0]).items()
        }
        members = Members(state, stacked.stack(kinds, self._template[1]), settings)
        return Stack(_numbered([config.trial_id for config, _ in chunk]), to_tensors(members))

    def _initial_weights(self, network: Network, seed: int) -> stacked.Arrays:
        return stacked.from_keras_order(network, self.data.features, network.initial_weights(seed))

    def _chunks(self, items: Sequence[T]) -> list[Sequence[T]]:
        return [
            items[start : start + self._stack_size]
            for start in range(0, len(items), self._stack_size)
        ]

    def _filled(self, chunk: Sequence[T]) -> list[T]:
        return [*chunk, *[chunk[0]] * (self._stack_size - len(chunk))]


def optimizer_of(config: Config) -> str:
    """The name of the config's optimiser, which is AdamW by default."""
    if (name := config.get("optimizer", "adamw")) not in OPTIMIZERS:
        raise ValueError(unknown("optimizer", name, OPTIMIZERS))
    return name


def _numbered(trial_ids: Sequence[int]) -> dict[int, int]:
    return {trial_id: position for position, trial_id in enumerate(trial_ids)}
