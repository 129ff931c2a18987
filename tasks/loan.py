"""Monotonic networks on Lending Club loans: whether one defaults."""

from collections.abc import Iterator
from typing import Any

import harness
from harness.datasets import monotonic
from harness.estimators.monotone import monotone_options, train_monotone

MONOTONICITY = dict(enumerate([-1, 1, -1, -1, 1]))


@harness.task(
    space="../search_spaces/loan.yaml",
    data=lambda: monotonic.load("loan", classifier=True),
    validation=harness.Holdout(0.2, stratify=True),
    max_steps=20,
    patience=5,
    pack_size=4,
    **monotone_options(MONOTONICITY, harness.metrics.accuracy),
)
def loan(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    yield from train_monotone(configs, split, MONOTONICITY, batch_size=256, target="class")
