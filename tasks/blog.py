"""Monotonic networks on Blog Feedback: comments that a post gets in the next day."""

from collections.abc import Iterator
from typing import Any

import harness
from harness.datasets import blog_feedback
from harness.estimators.monotone import monotone_options, train_monotone

MONOTONICITY = dict.fromkeys(blog_feedback.MONOTONE_FEATURES, 1)


@harness.task(
    space="../search_spaces/blog.yaml",
    data=blog_feedback.load,
    validation=harness.Holdout(0.2),
    max_steps=30,
    patience=10,
    pack_size=4,
    **monotone_options(MONOTONICITY, harness.metrics.rmse),
)
def blog(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    yield from train_monotone(configs, split, MONOTONICITY, batch_size=256)
