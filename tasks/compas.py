"""Monotonic networks on COMPAS: whether a defendant is arrested again."""

from collections.abc import Iterator
from typing import Any

import harness
from harness.datasets import monotonic
from harness.estimators.monotone import monotone_options, train_monotone

MONOTONICITY = dict.fromkeys(
    ["priors_count", "juv_fel_count", "juv_misd_count", "juv_other_count"], 1
)


@harness.task(
    space="../search_spaces/tabular.yaml",
    data=lambda: monotonic.load("compas", classifier=True),
    validation=harness.KFold(5, stratify=True),
    max_steps=50,
    patience=5,
    grace_period=3,
    pack_size=16,
    **monotone_options(MONOTONICITY, harness.metrics.accuracy),
)
def compas(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    yield from train_monotone(configs, split, MONOTONICITY, batch_size=8, target="class")
