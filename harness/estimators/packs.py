"""Trainables for one config, side by side as a pack."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from harness.definition.config import Config


def in_lockstep(
    configs: Sequence[Config], train: Callable[[Config], Iterator[Any]]
) -> Iterator[list[Any]]:
    """Lets a packed task hold a family that shares nothing. Each `train` goes on until stopped."""
    steps = {config.trial_id: train(config) for config in configs}
    while True:
        steps = {config.trial_id: steps[config.trial_id] for config in configs}
        yield [next(each) for each in steps.values()]
