"""Run a trainable that takes one config on a whole pack of configs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from harness.definition.config import Config


def in_lockstep(
    configs: Sequence[Config], train: Callable[[Config], Iterator[Any]]
) -> Iterator[list[Any]]:
    """Advance `train(config)` by one step for each config, and yield the results as a list.

    This is for a model family that shares no work within a pack. `train` must yield until stopped.
    """
    steps = {config.trial_id: train(config) for config in configs}
    while True:
        steps = {config.trial_id: steps[config.trial_id] for config in configs}
        yield [next(each) for each in steps.values()]
