"""The model families that `harness tune` compares: for each, its space and its trainable."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from harness.definition.config import Config
from harness.space.domains import Choice, Float, Integer
from harness.space.from_python import when
from harness.splitting.dataset import Split

# Each family, with its weight when a trial's family is drawn.
FAMILIES = {"dummy": 1, "linear": 1, "boosting": 3, "mlp": 2, "monotone": 2}
NETWORKS = ["mlp", "monotone"]
MAX_STEPS, GRACE_PERIOD = 27, 3
# A step of a network is at least one epoch, and about this many batches.
BATCHES_PER_STEP = 60
SPARSE_BELOW = 0.05
Results = Iterator[list[dict[str, Any]]]


def space_of(families: Sequence[str], rows: int) -> dict[str, Any]:
    """The search space for these families, with tree sizes that suit the number of rows."""
    by_family: dict[tuple[str, ...], dict[str, Any]] = {
        ("linear",): {"alpha": Float(0.01, 1000, "log")},
        ("boosting",): {
            "shrinkage": Float(0.015, 0.2, "log"),
            "max_leaf_nodes": Integer(3, 32 if rows < 10_000 else 128, "log"),
            "min_samples_leaf": Integer(2, max(4, min(100, rows // 10)), "log"),
            "l2_regularization": Float(0.01, 30, "log"),
            "max_features": Float(0.15, 1),
        },
        tuple(NETWORKS): {
            "units": Choice([32, 64]),
            "n_layers": Integer(2, 3),
            "learning_rate": Float(5e-4, 2e-2, "log"),
            "weight_decay": Float(1e-3, 1, "log"),
            "dropout": Float(0, 0.4),
            "decay_rate": Float(0.9, 1),
        },
        ("monotone",): {"network": Choice(["type1", "type2"])},
    }
    space: dict[str, Any] = {"family": Choice([f for f in families for _ in range(FAMILIES[f])])}
    for owners, domains in by_family.items():
        if chosen := [family for family in owners if family in families]:
            space |= {name: when(domain, family=chosen) for name, domain in domains.items()}
    return space


@dataclass(frozen=True)
class Trainer:
    """Trains a pack of any family, under the `monotonicity` constraints.

    `classes` is the number of classes, or 0 for regression. `rows` is the size of the table.
    """

    classes: int
    monotonicity: Mapping[str, int]
    rows: int

    def train(self, configs: list[Config], split: Split) -> Results:
        if self.classes and len(np.unique(split.y_train)) < self.classes:
            raise ValueError("a fold's training rows lack a class; try without --group or --time")
        family = configs[0]["family"]
        return getattr(self, "_networks" if family in NETWORKS else f"_{family}")(configs, split)

    def _dummy(self, configs: list[Config], split: Split) -> Results:
        from sklearn.dummy import DummyClassifier, DummyRegressor

        model = DummyClassifier() if self.classes else DummyRegressor()
        yield [{"model": model.fit(split.x_train, split.y_train), "done": True} for _ in configs]

    def _linear(self, configs: list[Config], split: Split) -> Results:
        from sklearn.linear_model import LogisticRegression

        from harness.estimators.linear import Gram, signed_linear_model

        x, y = split.x_train, split.y_train

        def fitted(alpha: float) -> Any:
            if self.monotonicity:
                signs = split.indicator(self.monotonicity)
                return signed_linear_model(x, y, alpha, signs, bool(self.classes))
            if self.classes:
                return LogisticRegression(C=1 / alpha, max_iter=300).fit(x, y)
            return split.cached(Gram, lambda: Gram(_sparse_if_one_hot(x), y)).ridge(alpha)

        yield [{"model": fitted(config["alpha"]), "done": True} for config in configs]

    def _boosting(self, configs: list[Config], split: Split) -> Results:
        from harness.estimators.boosting import train_boosting
        from harness.estimators.packs import in_lockstep

        options: dict[str, Any] = {"classifier": bool(self.classes)}
        options |= {"monotonicity": self.monotonicity, "trees_per_step": 15}
        return in_lockstep(configs, lambda config: train_boosting(config, split, **options))

    def _networks(self, configs: list[Config], split: Split) -> Results:
        from harness.models import train_networks

        for config in configs:
            config.setdefault("activation", "elu" if self.monotonicity else "relu")
        batch_size = 32 if self.rows < 5000 else 256
        return train_networks(
            configs,
            split,
            monotonicity=self.monotonicity,
            batch_size=batch_size,
            epochs_per_step=min(5, max(1, BATCHES_PER_STEP * batch_size // self.rows)),
            target="class" if self.classes else "standard",
            classes=self.classes,
        )


def _sparse_if_one_hot(x: np.ndarray) -> Any:
    is_sparse = np.count_nonzero(x) < SPARSE_BELOW * x.size
    return scipy.sparse.csr_array(x).astype(float) if is_sparse else x
