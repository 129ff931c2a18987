"""The quick start: monotonic networks on scikit-learn's diabetes data."""

from collections.abc import Iterator
from typing import Any

from sklearn.datasets import load_diabetes
from sklearn.preprocessing import StandardScaler

import harness


@harness.task(
    space="../search_spaces/diabetes.yaml",
    metric="rmse",
    mode="min",
    data=lambda: load_diabetes(return_X_y=True, as_frame=True, scaled=False),
    preprocess=StandardScaler(),
    max_steps=50,
    patience=10,
    grace_period=3,
    trials=50,
    pack_size=16,
)
def diabetes(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    from harness.models import train_networks

    yield from train_networks(
        configs, split, monotonicity={"bmi": 1, "bp": 1}, batch_size=16, standardize_target=True
    )
