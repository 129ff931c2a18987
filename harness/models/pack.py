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
from harness.models.cohort import Cohort, optimizer_of
from harness.models.network import Network
from harness.models.stacked import padded_shapes
from harness.models.targets import Targets
from harness.models.tensors import SplitTensors, in_batches
from harness.splitting.dataset import Split

PREDICTION_BATCH = 256
# Each count costs a compile. Beyond the last, more lanes hardly make a member cheaper.
GPU_LANES = (8, 32, 128)


class NetworkPack:
    """Each config holds `units`, `n_layers`, `activation` and `learning_rate`. It may hold
    `weight_decay`, `dropout`, `decay_rate`, `optimizer` ("adamw" or "rprop") and `network`.

    `monotonicity` maps feature names or positions to +1 or -1. With it, `network` is "type2" by
    default, and without it "mlp". `target` is "raw", "standard", "log" or "class". `lanes` is how
    many networks one program trains at once: one on a CPU, where more gain nothing, and up to 128
    on a GPU.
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
        lanes: int | None = None,
    ) -> None:
        key = NetworkPack, target, classes, bool(monotonicity)
        self._targets = split.cached((key, Targets), lambda: Targets.of(split.y_train, *key[1:3]))
        self._data = split.cached(
            key, lambda: SplitTensors.of(split, self._targets.encoded, key[3])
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
        self.cohorts = self._cohorts(configs, lanes)

    def keep(self, trial_ids: Collection[int]) -> None:
        for cohort in self.cohorts:
            cohort.keep(trial_ids)
        self.cohorts = [cohort for cohort in self.cohorts if cohort.blocks]

    def order(self, epoch: int) -> np.ndarray:
        """The training rows, as that epoch takes them."""
        return np.random.default_rng([self._batch_seed, epoch]).permutation(self._data.train_rows)

    def train(self, epochs: int = 1) -> dict[int, float]:
        """Returns each trial's training loss in the last of these epochs."""
        orders = np.array([self.order(self._epochs + epoch) for epoch in range(epochs)])
        optimizers = {cohort.optimizer for cohort in self.cohorts}
        batches = {name: in_batches(orders, self._batch_sizes[name]) for name in optimizers}
        losses: dict[int, float] = {}
        for cohort in self.cohorts:
            losses |= cohort.train(batches[cohort.optimizer], self._epochs)
        self._epochs += epochs
        return losses

    def predict(self) -> dict[int, np.ndarray]:
        """Each trial's predictions for the validation rows."""
        return {
            trial_id: self._targets.decode(outputs)
            for cohort in self.cohorts
            for trial_id, outputs in cohort.predict(self._validation).items()
        }

    def keras_model(self, trial_id: int) -> keras.Model:
        """The trial as a plain Keras model, which is right for any input, folded or not."""
        [cohort] = (cohort for cohort in self.cohorts if trial_id in cohort.networks)
        model = self.networks[trial_id].keras_model()
        return self._targets.decoding(model, cohort.keras_weights(trial_id))

    def _cohorts(self, configs: Sequence[Config], lanes: int | None) -> list[Cohort]:
        alike, by_shape = defaultdict(list), defaultdict(list)
        for config in configs:
            network = self.networks[config.trial_id]
            alike[replace(network, units=1), optimizer_of(config)].append((config, network))
        # A GPU gains more from full lanes than it loses to padding.
        dense = 0 if has_accelerator() else len(self._data.folding.groups.get("dense", []))
        for (_, optimizer), members in alike.items():
            shapes = padded_shapes([each for _, each in members], dense * self._data.train_rows)
            for member, shape in zip(members, shapes, strict=True):
                by_shape[shape, optimizer].append(member)
        return [
            Cohort(members, shape, self._data, lanes or _lanes_for(len(members)))
            for (shape, _), members in by_shape.items()
        ]


def _lanes_for(members: int) -> int:
    if not has_accelerator():
        return 1
    return next((lanes for lanes in GPU_LANES if lanes >= members), GPU_LANES[-1])


def train_networks(
    configs: Sequence[Config],
    split: Split,
    *,
    epochs_per_step: int = 1,
    desired_loss: float = 0.0,
    **options: Any,
) -> Iterator[list[dict[str, Any]]]:
    """A packed trainable for a task with a scorer. `options` are those of `NetworkPack`.

    A network is done once its training loss is below `desired_loss`.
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
