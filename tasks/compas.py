"""Monotonic networks on COMPAS: whether a defendant is arrested again."""

from collections.abc import Iterator
from typing import Any

import harness
from harness.datasets import monotonic
from harness.estimators.monotone import GPU_MIB, TRANSFORMS, response_curves, train_monotone

MONOTONICITY = dict.fromkeys(
    ["priors_count", "juv_fel_count", "juv_misd_count", "juv_other_count"], 1
)


@harness.task(
    space="../search_spaces/tabular.yaml",
    metric="accuracy",
    mode="max",
    data=lambda: monotonic.load("compas", classifier=True),
    validation=harness.KFold(5, stratify=True),
    preprocess=TRANSFORMS,
    scorer=harness.metrics.accuracy,
    refit_on="all",
    family="family",
    max_steps=50,
    patience=5,
    grace_period=3,
    pack_size=16,
    gpu_mib=GPU_MIB,
    summarize=response_curves(list(MONOTONICITY)),
)
def compas(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    yield from train_monotone(configs, split, MONOTONICITY, batch_size=8, target="class")
