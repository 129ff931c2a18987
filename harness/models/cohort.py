"""Networks of one shape and optimiser, which share a compiled program."""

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

# With the value of each that a config may leave out.
OPTIONAL_SETTINGS = {"weight_decay": 0.0, "dropout": 0.0, "decay_rate": 1.0}
T = TypeVar("T")


class Block(NamedTuple):
    """The members that one call of the program trains side by side. Spare lanes hold copies."""

    lanes: dict[int, int]  # by trial id
    members: Members


class Cohort:
    """Every block has the same number of lanes, so that nothing is compiled twice."""

    def __init__(
        self,
        members: Sequence[tuple[Config, Network]],
        shape: Network,
        data: SplitTensors,
        lanes: int,
    ) -> None:
        self.data, self.optimizer, self._lanes = data, optimizer_of(members[0][0]), lanes
        self.networks = {config.trial_id: network for config, network in members}
        # Widths and indicators reach the programs as tensors, so they do not tell programs apart.
        self._program_key = replace(shape, monotonicity=(), units=1)
        self.constants = to_tensors(stacked.feature_constants(shape, data.folding))
        self._like = self._initial_weights(shape, 0), stacked.kinds_of(shape, data.folding)
        self.blocks = [self._new_block(group) for group in self._groups(members)]

    def keep(self, trial_ids: Collection[int]) -> None:
        """Drop the other members, and move the rest together when that frees a block."""
        kept = (
            block._replace(lanes={key: at for key, at in block.lanes.items() if key in trial_ids})
            for block in self.blocks
        )
        self.blocks = [block for block in kept if block.lanes]
        groups = self._groups([key for block in self.blocks for key in block.lanes])
        if len(groups) == len(self.blocks):
            return
        # On the host, since a device would compile a gather for each new count of survivors.
        on_host = {}
        for block in self.blocks:
            arrays = keras.tree.map_structure(ops.convert_to_numpy, block.members)
            for key, lane in block.lanes.items():
                on_host[key] = keras.tree.map_structure(lambda a, at=lane: a[at].copy(), arrays)
        self.blocks = []
        for group in groups:
            parts = [on_host[key] for key in self._filled(group)]
            members = keras.tree.map_structure(lambda *arrays: np.stack(arrays), *parts)
            self.blocks.append(Block(_numbered(group), to_tensors(members)))

    def train(self, epochs: Tensor, epochs_before: int) -> dict[int, float]:
        """Returns each member's training loss."""
        program = training_program(self._program_key, self.optimizer)
        losses: dict[int, float] = {}
        for index, (lanes, members) in enumerate(self.blocks):
            state, by_lane = program(
                members, self.constants, self.data.train, epochs, np.int32(epochs_before)
            )
            self.blocks[index] = Block(lanes, members._replace(state=state))
            by_lane = ops.convert_to_numpy(by_lane)
            losses |= {key: float(by_lane[lane]) for key, lane in lanes.items()}
        return losses

    def predict(self, batches: Tensor) -> dict[int, np.ndarray]:
        """Each member's outputs on the validation rows, as (rows, outputs)."""
        program, data = prediction_program(self._program_key), self.data
        predictions: dict[int, np.ndarray] = {}
        for lanes, members in self.blocks:
            outputs = program(
                members.weights, members.kinds, self.constants, data.validation, batches
            )
            by_lane = ops.convert_to_numpy(outputs).transpose(1, 0, 3, 2)
            by_lane = by_lane.reshape(len(by_lane), -1, by_lane.shape[-1])
            predictions |= {key: by_lane[at, : data.validation_rows] for key, at in lanes.items()}
        return predictions

    def keras_weights(self, trial_id: int) -> list[np.ndarray]:
        [(lanes, members)] = (block for block in self.blocks if trial_id in block.lanes)
        padded = {
            name: ops.convert_to_numpy(weights[lanes[trial_id]])
            for name, weights in members.weights.items()
        }
        return stacked.to_keras_order(self.networks[trial_id], self.data.folding, padded)

    def _new_block(self, group: Sequence[tuple[Config, Network]]) -> Block:
        lanes = self._filled(group)
        settings = {
            name: np.array([(OPTIONAL_SETTINGS | config)[name] for config, _ in lanes], "float32")
            for name in ("learning_rate", *OPTIONAL_SETTINGS)
        }
        if not ((settings["dropout"] >= 0) & (settings["dropout"] < 1)).all():
            raise ValueError("dropout must be at least 0 and below 1")
        settings["seed"] = np.array([config.seed for config, _ in lanes], "uint32")
        weights = [self._initial_weights(network, config.seed) for config, network in lanes]
        kinds = [stacked.kinds_of(network, self.data.folding) for _, network in lanes]
        state = {
            name: (array, np.zeros_like(array), np.zeros_like(array))
            for name, array in stacked.stack(weights, self._like[0]).items()
        }
        members = Members(state, stacked.stack(kinds, self._like[1]), settings)
        return Block(_numbered([config.trial_id for config, _ in group]), to_tensors(members))

    def _initial_weights(self, network: Network, seed: int) -> stacked.Arrays:
        return stacked.from_keras_order(network, self.data.folding, network.initial_weights(seed))

    def _groups(self, items: Sequence[T]) -> list[Sequence[T]]:
        return [items[start : start + self._lanes] for start in range(0, len(items), self._lanes)]

    def _filled(self, group: Sequence[T]) -> list[T]:
        return [*group, *[group[0]] * (self._lanes - len(group))]


def optimizer_of(config: Config) -> str:
    if (name := config.get("optimizer", "adamw")) not in OPTIMIZERS:
        raise ValueError(unknown("optimizer", name, OPTIMIZERS))
    return name


def _numbered(trial_ids: Sequence[int]) -> dict[int, int]:
    return {trial_id: lane for lane, trial_id in enumerate(trial_ids)}
