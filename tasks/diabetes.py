"""The quick start: monotonic networks on scikit-learn's diabetes data."""

from collections.abc import Iterator
from typing import Any

from sklearn.datasets import load_diabetes

import harness
from harness.estimators.monotone import monotone_options, train_monotone

MONOTONICITY = {"bmi": 1, "bp": 1}


@harness.task(
    space="../search_spaces/diabetes.yaml",
    data=lambda: load_diabetes(return_X_y=True, as_frame=True, scaled=False),
    validation=harness.KFold(5),
    max_steps=50,
    patience=10,
    grace_period=3,
    pack_size=16,
    **monotone_options(MONOTONICITY, harness.metrics.rmse),
)
def diabetes(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    yield from train_monotone(configs, split, MONOTONICITY, batch_size=16, target="standard")
