"""The argument that a trainable receives."""

from collections.abc import Mapping
from typing import Any


class Config(dict[str, Any]):
    """A trial's parameter values, as the dict that its trainable receives.

    Attributes:
        trial_id: The trial's number.
        seed: The seed for initial weights and dropout. It differs by trial, fold and repeat.
        batch_seed: The seed for batch order. All trials share it, so that a pack can share its
            batches.
        last_step: The step after which the trial is stopped at the latest, or None if unknown.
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
