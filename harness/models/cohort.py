"""Networks that train side by side in one compiled program."""

from collections.abc import Collection, Sequence
from dataclasses import replace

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


class Cohort:
    """Holds a power of two of lanes, so that few shapes get compiled. Spare lanes hold copies."""

    def __init__(
        self, members: Sequence[tuple[Config, Network]], shape: Network, data: SplitTensors
    ) -> None:
        self.data, self.optimizer = data, optimizer_of(members[0][0])
        self._networks = {config.trial_id: network for config, network in members}
        # Widths and indicators reach the programs as tensors, so they do not tell programs apart.
        self._program_key = replace(shape, monotonicity=(), units=1)
        self.constants = to_tensors(stacked.feature_constants(shape, data.folding))

        def weights_of(network: Network, seed: int) -> stacked.Arrays:
            return stacked.from_keras_order(network, data.folding, network.initial_weights(seed))

        lanes = [members[index] for index in _filled(range(len(members)))]
        weights = stacked.stack([weights_of(n, c.seed) for c, n in lanes], weights_of(shape, 0))
        kinds = [stacked.kinds_of(network, data.folding) for _, network in lanes]
        settings = {
            name: np.array([(OPTIONAL_SETTINGS | config)[name] for config, _ in lanes], "float32")
            for name in ("learning_rate", *OPTIONAL_SETTINGS)
        }
        if not ((settings["dropout"] >= 0) & (settings["dropout"] < 1)).all():
            raise ValueError("dropout must be at least 0 and below 1")
        self.lanes = {config.trial_id: lane for lane, (config, _) in enumerate(members)}
        self.members = to_tensors(
            Members(
                {name: (w, np.zeros_like(w), np.zeros_like(w)) for name, w in weights.items()},
                stacked.stack(kinds, stacked.kinds_of(shape, data.folding)),
                settings | {"seed": np.array([config.seed for config, _ in lanes], "uint32")},
            )
        )

    def keep(self, trial_ids: Collection[int]) -> None:
        """Drop the other members. Once half the lanes are idle, they stop costing."""
        self.lanes = {trial: lane for trial, lane in self.lanes.items() if trial in trial_ids}
        if 0 < len(self.lanes) <= self.members.settings["seed"].shape[0] // 2:
            kept = np.array(_filled(list(self.lanes.values())), "int32")
            self.members = keras.tree.map_structure(lambda a: ops.take(a, kept, 0), self.members)
            self.lanes = {trial: lane for lane, trial in enumerate(self.lanes)}

    def train(self, epochs: Tensor, epochs_before: int) -> dict[int, float]:
        """Returns each member's training loss."""
        state, losses = training_program(self._program_key, self.optimizer)(
            self.members, self.constants, self.data.train, epochs, np.int32(epochs_before)
        )
        self.members = self.members._replace(state=state)
        losses = ops.convert_to_numpy(losses)
        return {trial: float(losses[lane]) for trial, lane in self.lanes.items()}

    def predict(self, batches: Tensor) -> dict[int, np.ndarray]:
        """Each member's outputs on the validation rows, as (rows, outputs)."""
        members, data = self.members, self.data
        outputs = prediction_program(self._program_key)(
            members.weights, members.kinds, self.constants, data.validation, batches
        )
        by_lane = ops.convert_to_numpy(outputs).transpose(1, 0, 3, 2)
        by_lane = by_lane.reshape(len(by_lane), -1, by_lane.shape[-1])[:, : data.validation_rows]
        return {trial: by_lane[lane] for trial, lane in self.lanes.items()}

    def keras_weights(self, trial_id: int) -> list[np.ndarray]:
        lane = self.lanes[trial_id]
        padded = {name: ops.convert_to_numpy(w[lane]) for name, w in self.members.weights.items()}
        return stacked.to_keras_order(self._networks[trial_id], self.data.folding, padded)


def optimizer_of(config: Config) -> str:
    if (name := config.get("optimizer", "adamw")) not in OPTIMIZERS:
        raise ValueError(unknown("optimizer", name, OPTIMIZERS))
    return name


def _filled(lanes: Sequence[int]) -> list[int]:
    return [*lanes, *[lanes[0]] * (stacked.next_power_of_two(len(lanes)) - len(lanes))]
