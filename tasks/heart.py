"""Monotonic networks on the Cleveland data: whether a patient has heart disease."""

from collections.abc import Iterator
from typing import Any

import harness
from harness.datasets import monotonic
from harness.estimators.monotone import monotone_options, train_monotone

MONOTONICITY = {"trestbps": 1, "chol": 1}


@harness.task(
    space="../search_spaces/tabular.yaml",
    data=lambda: monotonic.load("heart", classifier=True),
    validation=harness.KFold(5, stratify=True),
    max_steps=50,
    patience=5,
    grace_period=3,
    pack_size=16,
    **monotone_options(MONOTONICITY, harness.metrics.accuracy),
)
def heart(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    yield from train_monotone(configs, split, MONOTONICITY, batch_size=16, target="class")
