"""Monotonic networks on Blog Feedback: comments that a post gets in the next day."""

from collections.abc import Iterator
from typing import Any

import harness
from harness.datasets import blog_feedback
from harness.estimators.monotone import GPU_MIB, TRANSFORMS, response_curves, train_monotone

MONOTONICITY = dict.fromkeys(blog_feedback.MONOTONE_FEATURES, 1)


@harness.task(
    space="../search_spaces/blog.yaml",
    metric="rmse",
    mode="min",
    data=blog_feedback.load,
    validation=harness.Holdout(0.2),
    preprocess=TRANSFORMS,
    scorer=harness.metrics.rmse,
    refit_on="all",
    family="family",
    max_steps=30,
    patience=10,
    pack_size=4,
    gpu_mib=GPU_MIB,
    summarize=response_curves(list(MONOTONICITY)),
)
def blog(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    yield from train_monotone(configs, split, MONOTONICITY, batch_size=256)
