"""Monotonic networks on the Cleveland data: whether a patient has heart disease."""

from collections.abc import Iterator
from typing import Any

import harness
from harness.datasets import monotonic
from harness.estimators.monotone import GPU_MIB, TRANSFORMS, response_curves, train_monotone

MONOTONICITY = {"trestbps": 1, "chol": 1}


@harness.task(
    space="../search_spaces/tabular.yaml",
    metric="accuracy",
    mode="max",
    data=lambda: monotonic.load("heart", classifier=True),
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
def heart(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    yield from train_monotone(configs, split, MONOTONICITY, batch_size=16, target="class")
