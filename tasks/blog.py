"""Monotonic networks on Blog Feedback: comments that a post gets in the next day."""

from collections.abc import Iterator
from typing import Any

from sklearn.preprocessing import MinMaxScaler

import harness
from harness.datasets import blog_feedback


@harness.task(
    space="../search_spaces/blog.yaml",
    metric="rmse",
    mode="min",
    data=blog_feedback.load,
    validation=harness.Holdout(0.2),
    preprocess=MinMaxScaler(),
    max_steps=30,
    patience=10,
    trials=50,
    pack_size=4,
)
def blog(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    from harness.models import train_networks

    increasing = dict.fromkeys(blog_feedback.MONOTONE_FEATURES, 1)
    yield from train_networks(configs, split, monotonicity=increasing, batch_size=256)
