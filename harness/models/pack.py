"""Train a pack of networks on one split."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import keras
import numpy as np

from harness.definition.config import Config
from harness.models.backend import has_accelerator
from harness.models.network import Network
from harness.models.shape_group import ShapeGroup, optimizer_of
from harness.models.stacked import padded_shapes
from harness.models.targets import Targets
from harness.models.tensors import SplitTensors, in_batches
from harness.splitting.dataset import Split

PREDICTION_BATCH = 256
# Each size costs a compile. Beyond the last, a larger stack hardly makes a trial cheaper.
GPU_STACK_SIZES = (8, 32, 128)


class NetworkPack:
    """Trains one network for each config of a pack, on the same split and batches.

    Each config holds `units`, `n_layers`, `activation` and `learning_rate`. It may hold
    `weight_decay`, `dropout`, `decay_rate`, `optimizer` ("adamw" or "rprop") and `network`.

    `monotonicity` maps feature names or positions to +1 or -1. With it, `network` is "type2" by
    default, and without it "mlp". `target` is "raw", "standard" (standardised), "log" or "class"
    (one of `classes`). `stack_size` is how many networks train at once: by default one on a CPU,
    where more gain nothing, and up to 128 on a GPU.
    """

    def __init__(
        self,
        configs: Sequence[Config],
        split: Split,
        *,
        batch_size: int,
        monotonicity: Mapping[Any, int] | None = None,
        target: str = "raw",
        classes: int = 2,
        stack_size: int | None = None,
    ) -> None:
        is_monotone = bool(monotonicity)
        key = NetworkPack, target, classes, is_monotone
        self._targets = split.cached(
            (key, Targets), lambda: Targets.of(split.y_train, target, classes)
        )
        self._data = split.cached(
            key, lambda: SplitTensors.of(split, self._targets.encoded, is_monotone)
        )
        self._batch_seed, self._epochs = configs[0].batch_seed, 0
        self._batch_sizes = {"adamw": batch_size, "rprop": len(self._data.train["targets"])}
        self._validation = in_batches(np.arange(self._data.validation_rows), PREDICTION_BATCH)

        indicator = split.indicator(monotonicity or {})
        self.networks = {
            config.trial_id: Network(
                indicator,
                config["units"],
                config["n_layers"],
                config["activation"],
                kind=config.get("network", "type2" if monotonicity else "mlp"),
                classifier=target == "class",
                outputs=self._targets.encoded.shape[1],
            )
            for config in configs
        }
        if len(self.networks) < len(configs):
            raise ValueError("the configs of a pack need different trial ids")
        self.shape_groups = self._group_by_shape(configs, stack_size)

    def keep(self, trial_ids: Collection[int]) -> None:
        """Stop training every trial but these."""
        for group in self.shape_groups:
            group.keep(trial_ids)
        self.shape_groups = [group for group in self.shape_groups if group.stacks]

    def order(self, epoch: int) -> np.ndarray:
        """The shuffled order of the training rows in that epoch."""
        return np.random.default_rng([self._batch_seed, epoch]).permutation(self._data.train_rows)

    def train(self, epochs: int = 1) -> dict[int, float]:
        """Train for more epochs, and return the last one's training loss by trial id."""
        orders = np.array([self.order(self._epochs + epoch) for epoch in range(epochs)])
        optimizers = {group.optimizer for group in self.shape_groups}
        batches = {name: in_batches(orders, self._batch_sizes[name]) for name in optimizers}
        losses: dict[int, float] = {}
        for group in self.shape_groups:
            losses |= group.train(batches[group.optimizer], self._epochs)
        self._epochs += epochs
        return losses

    def predict(self) -> dict[int, np.ndarray]:
        """Each trial's predictions for the validation rows."""
        return {
            trial_id: self._targets.decode(outputs)
            for group in self.shape_groups
            for trial_id, outputs in group.predict(self._validation).items()
        }

    def keras_model(self, trial_id: int) -> keras.Model:
        """The trial's network as a plain Keras model, with its current weights."""
        [group] = (group for group in self.shape_groups if trial_id in group.networks)
        model = self.networks[trial_id].keras_model()
        return self._targets.decoding(model, group.keras_weights(trial_id))

    def _group_by_shape(
        self, configs: Sequence[Config], stack_size: int | None
    ) -> list[ShapeGroup]:
        alike, by_shape = defaultdict(list), defaultdict(list)
        for config in configs:
            network = self.networks[config.trial_id]
            alike[replace(network, units=1), optimizer_of(config)].append((config, network))
        # A GPU gains more from full stacks than it loses to padding.
        dense = 0 if has_accelerator() else len(self._data.features.positions.get("dense", []))
        for (_, optimizer), members in alike.items():
            shapes = padded_shapes([each for _, each in members], dense * self._data.train_rows)
            for member, shape in zip(members, shapes, strict=True):
                by_shape[shape, optimizer].append(member)
        return [
            ShapeGroup(members, shape, self._data, stack_size or _stack_size_for(len(members)))
            for (shape, _), members in by_shape.items()
        ]


def _stack_size_for(members: int) -> int:
    if not has_accelerator():
        return 1
    return next((size for size in GPU_STACK_SIZES if size >= members), GPU_STACK_SIZES[-1])


def train_networks(
    configs: Sequence[Config],
    split: Split,
    *,
    epochs_per_step: int = 1,
    desired_loss: float = 0.0,
    **options: Any,
) -> Iterator[list[dict[str, Any]]]:
    """Train a pack of networks, and yield a result for each config after every step.

    Call it from a task that has `pack_size` and `scorer`. A step is `epochs_per_step` epochs, and a
    network is done once its training loss is below `desired_loss`. `options` and the configs' keys
    are those of `NetworkPack`.
    """
    pack = NetworkPack(configs, split, **options)
    while True:
        pack.keep({config.trial_id for config in configs})
        losses, predictions = pack.train(epochs_per_step), pack.predict()
        yield [
            {
                "predictions": predictions[trial_id],
                "model": partial(pack.keras_model, trial_id),
                "done": losses[trial_id] < desired_loss,
                "train_loss": losses[trial_id],
                "parameters": pack.networks[trial_id].parameters,
            }
            for trial_id in (config.trial_id for config in configs)
        ]
