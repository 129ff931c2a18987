"""Monotonic networks on Auto MPG: a car's fuel economy."""

from collections.abc import Iterator
from typing import Any

import harness
from harness.datasets import monotonic
from harness.estimators.monotone import monotone_options, train_monotone

MONOTONICITY = {"Displacement": -1, "Horsepower": -1, "Weight": -1}


@harness.task(
    space="../search_spaces/auto.yaml",
    data=lambda: monotonic.load("auto"),
    validation=harness.KFold(5),
    max_steps=50,
    patience=5,
    grace_period=3,
    pack_size=16,
    **monotone_options(MONOTONICITY, harness.metrics.mse),
)
def auto(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    yield from train_monotone(configs, split, MONOTONICITY, batch_size=16, target="standard")
