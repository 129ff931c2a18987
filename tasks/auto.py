"""Monotonic networks on Auto MPG: a car's fuel economy."""

from collections.abc import Iterator
from typing import Any

import harness
from harness.datasets import monotonic
from harness.estimators.monotone import GPU_MIB, TRANSFORMS, response_curves, train_monotone

MONOTONICITY = {"Displacement": -1, "Horsepower": -1, "Weight": -1}


@harness.task(
    space="../search_spaces/auto.yaml",
    metric="mse",
    mode="min",
    data=lambda: monotonic.load("auto"),
    validation=harness.KFold(5),
    preprocess=TRANSFORMS,
    scorer=harness.metrics.mse,
    refit_on="all",
    family="family",
    max_steps=50,
    patience=5,
    grace_period=3,
    pack_size=16,
    gpu_mib=GPU_MIB,
    summarize=response_curves(list(MONOTONICITY)),
)
def auto(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    yield from train_monotone(configs, split, MONOTONICITY, batch_size=16, target="standard")
