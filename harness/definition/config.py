"""The argument that a trainable receives."""

from collections.abc import Mapping
from typing import Any


class Config(dict[str, Any]):
    """A trial's parameter values, with its number and seeds as attributes.

    `seed` is for initial weights and dropout: it differs by trial, fold and repeat.
    `batch_seed` is for batch order: all trials share it, so that a pack can share its batches.
    `last_step` is the step at which the trial will be stopped at the latest, if that is known.
    """

    def __init__(
        self,
        values: Mapping[str, Any],
        trial_id: int = 0,
        seed: int = 0,
        batch_seed: int = 0,
        last_step: int | None = None,
    ) -> None:
        super().__init__(values)
        self.trial_id = trial_id
        self.seed = seed
        self.batch_seed = batch_seed
        self.last_step = last_step
