"""Train a pack of networks on one split, an epoch at a time."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np

from harness import metrics
from harness.data.dataset import Split
from harness.definition.config import Config
from harness.errors import unknown
from harness.models.backend import has_accelerator
from harness.models.cohort import Cohort
from harness.models.network import Network
from harness.models.stacked import padded_shape
from harness.models.tensors import SplitTensors, in_batches

PREDICTION_BATCH = 256


class NetworkPack:
    """Each config holds `units`, `n_layers`, `activation`, `learning_rate`, `weight_decay`,
    `dropout` and `decay_rate`, and may hold `network`: "type2", the default, or "type1".

    `monotonicity` maps feature names or positions to +1 or -1. `lanes` is how many networks one
    program trains at once: by default one on a CPU, where more gain nothing, and all on a GPU.
    """

    def __init__(
        self,
        configs: Sequence[Config],
        split: Split,
        *,
        monotonicity: Mapping[Any, int],
        batch_size: int,
        classifier: bool = False,
        standardize_target: bool = False,
        lanes: int | None = None,
    ) -> None:
        self._data = split.cached(
            (SplitTensors, standardize_target), lambda: SplitTensors.of(split, standardize_target)
        )
        self._batch_size, self._batch_seed, self._epochs = batch_size, configs[0].batch_seed, 0
        self._validation_batches = in_batches(
            np.arange(self._data.validation_rows), PREDICTION_BATCH
        )
        indicator = _indicator(monotonicity, split)
        self.networks = {c.trial_id: _network(c, indicator, classifier) for c in configs}
        if len(self.networks) < len(configs):
            raise ValueError("the configs of a pack need different trial ids")

        alike = defaultdict(list)
        for config in configs:
            network = self.networks[config.trial_id]
            alike[replace(network, units=1)].append((config, network))
        lanes = lanes or (len(configs) if has_accelerator() else 1)
        self.cohorts = [
            Cohort(members[start : start + lanes], shape, self._data)
            for members in alike.values()
            for shape in [padded_shape([network for _, network in members])]
            for start in range(0, len(members), lanes)
        ]

    def keep(self, trial_ids: Collection[int]) -> None:
        for cohort in self.cohorts:
            cohort.keep(trial_ids)
        self.cohorts = [cohort for cohort in self.cohorts if cohort.lanes]

    def next_order(self) -> np.ndarray:
        """The training rows in the order of the coming epoch."""
        generator = np.random.default_rng([self._batch_seed, self._epochs])
        return generator.permutation(self._data.train_rows)

    def train_epoch(self) -> dict[int, float]:
        """Returns each trial's training loss."""
        batches = in_batches(self.next_order(), self._batch_size)
        self._epochs += 1
        return dict(item for c in self.cohorts for item in c.train_epoch(batches).items())

    def predict(self) -> dict[int, np.ndarray]:
        """Each trial's predictions for the validation rows, as (rows, outputs)."""
        return {
            trial_id: outputs * self._data.target_scale + self._data.target_mean
            for cohort in self.cohorts
            for trial_id, outputs in cohort.predict(self._validation_batches).items()
        }

    def keras_model(self, trial_id: int) -> keras.Model:
        """The trial as a plain Keras model, which is right for any input, folded or not."""
        [cohort] = (cohort for cohort in self.cohorts if trial_id in cohort.lanes)
        *weights, kernel, bias = cohort.keras_weights(trial_id)
        scale, mean = self._data.target_scale, self._data.target_mean
        model = self.networks[trial_id].keras_model()
        model.set_weights([*weights, kernel * scale, bias * scale + mean])
        return model


def train_networks(
    configs: Sequence[Config], split: Split, **options: Any
) -> Iterator[list[dict[str, float]]]:
    """A packed trainable that yields after every epoch. `options` are those of `NetworkPack`.

    It reports `rmse` and `mse` on the validation rows, or `accuracy` for a classifier, and
    `train_loss` and `parameters`.
    """
    pack = NetworkPack(configs, split, **options)
    scorers = [metrics.accuracy] if options.get("classifier") else [metrics.rmse, metrics.mse]
    while True:
        pack.keep({config.trial_id for config in configs})
        losses, predictions = pack.train_epoch(), pack.predict()
        yield [
            {scorer.__name__: scorer(split.y_val, predictions[trial]) for scorer in scorers}
            | {"train_loss": losses[trial], "parameters": pack.networks[trial].parameters}
            for trial in (config.trial_id for config in configs)
        ]


def _network(config: Config, indicator: tuple[int, ...], classifier: bool) -> Network:
    if not 0 <= config["dropout"] < 1:
        raise ValueError(f"dropout must be at least 0 and below 1, not {config['dropout']}")
    shape = config["units"], config["n_layers"], config["activation"]
    return Network(indicator, *shape, config.get("network", "type2"), classifier)


def _indicator(monotonicity: Mapping[Any, int], split: Split) -> tuple[int, ...]:
    indicator, names = [0] * np.shape(split.x_train)[1], split.features or []
    for feature, direction in monotonicity.items():
        if isinstance(feature, str) and feature not in names:
            raise ValueError(unknown("feature", feature, names))
        indicator[names.index(feature) if isinstance(feature, str) else feature] = direction
    return tuple(indicator)
