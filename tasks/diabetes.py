"""The quick start: monotonic networks on scikit-learn's diabetes data."""

from collections.abc import Iterator
from typing import Any

from sklearn.datasets import load_diabetes

import harness
from harness.estimators.monotone import GPU_MIB, TRANSFORMS, response_curves, train_monotone

MONOTONICITY = {"bmi": 1, "bp": 1}


@harness.task(
    space="../search_spaces/diabetes.yaml",
    metric="rmse",
    mode="min",
    data=lambda: load_diabetes(return_X_y=True, as_frame=True, scaled=False),
    validation=harness.KFold(5),
    preprocess=TRANSFORMS,
    scorer=harness.metrics.rmse,
    refit_on="all",
    family="family",
    max_steps=50,
    patience=10,
    grace_period=3,
    pack_size=16,
    gpu_mib=GPU_MIB,
    summarize=response_curves(list(MONOTONICITY)),
)
def diabetes(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    yield from train_monotone(configs, split, MONOTONICITY, batch_size=16, target="standard")
