"""Ways to choose the validation rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from harness.errors import InputError

if TYPE_CHECKING:
    import numpy as np

    from harness.data.dataset import Dataset


@dataclass(frozen=True)
class Holdout:
    """A seeded random share of the training rows, or of their groups."""

    fraction: float = 0.2

    def __post_init__(self) -> None:
        if not 0 < self.fraction < 1:
            raise InputError(f"a holdout must lie between 0 and 1, not {self.fraction}")

    def folds(self, dataset: "Dataset", seed: int) -> list[tuple["np.ndarray", "np.ndarray"]]:
        from sklearn.model_selection import GroupShuffleSplit, ShuffleSplit

        splitter = ShuffleSplit if dataset.groups is None else GroupShuffleSplit
        holdout = splitter(n_splits=1, test_size=self.fraction, random_state=seed)
        return list(holdout.split(dataset.x, groups=dataset.groups))


@dataclass(frozen=True)
class ValidateOnTest:
    """Use the test rows for validation, to repeat a published protocol. Scores are optimistic."""


Validation = Holdout | ValidateOnTest
