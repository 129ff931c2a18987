"""Ways to choose the validation rows. Each keeps a data set's groups together."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from harness.errors import InputError, require_whole

if TYPE_CHECKING:
    from harness.splitting.dataset import Dataset

# StratifiedGroupKFold takes a second for every few thousand groups.
MANY_GROUPS = 10_000
Folds = list[tuple[Any, Any]]  # positions of the training rows, and of the validation rows


class Validation(ABC):
    """A way to split training rows into folds."""

    @abstractmethod
    def folds(self, dataset: "Dataset", seed: int) -> Folds: ...

    def test_rows(self, dataset: "Dataset", fraction: float, seed: int) -> tuple[Any, Any]:
        """The training rows and the test rows, for a data set that has no test set."""
        return Holdout(fraction, getattr(self, "stratify", False)).folds(dataset, seed)[0]


@dataclass(frozen=True)
class Holdout(Validation):
    """Validate on one random share of the training rows.

    Args:
        fraction: The share of the rows, or of the groups if the data set has `groups`.
        stratify: Whether to keep the proportions of the classes.
    """

    fraction: float = 0.2
    stratify: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.fraction < 1:
            raise InputError(f"a holdout must lie between 0 and 1, not {self.fraction}")

    def folds(self, dataset: "Dataset", seed: int) -> Folds:
        from sklearn import model_selection as splitters

        options = {"n_splits": 1, "test_size": self.fraction, "random_state": seed}
        if dataset.groups is not None and self.stratify:
            return KFold(max(2, round(1 / self.fraction)), stratify=True).folds(dataset, seed)[:1]
        if dataset.groups is not None:
            return _split(splitters.GroupShuffleSplit(**options), dataset)
        kind = splitters.StratifiedShuffleSplit if self.stratify else splitters.ShuffleSplit
        return _split(kind(**options), dataset)


@dataclass(frozen=True)
class KFold(Validation):
    """Cross-validate on folds that partition the training rows.

    Args:
        k: The number of folds.
        stratify: Whether to keep the proportions of the classes.
        shuffle: Whether to shuffle the rows first, with the run's seed.

    Rows of one group stay in the same fold.
    """

    k: int = 5
    stratify: bool = False
    shuffle: bool = True

    def __post_init__(self) -> None:
        require_whole("k", self.k, minimum=2)

    def folds(self, dataset: "Dataset", seed: int) -> Folds:
        from sklearn import model_selection as splitters

        if self.stratify and dataset.groups is not None and len(set(dataset.groups)) > MANY_GROUPS:
            return self._stratified_by_first_row(dataset, seed)
        if dataset.groups is None:
            kind = splitters.StratifiedKFold if self.stratify else splitters.KFold
        else:
            kind = splitters.StratifiedGroupKFold if self.stratify else splitters.GroupKFold
        state = seed if self.shuffle else None
        return _split(kind(self.k, shuffle=self.shuffle, random_state=state), dataset)

    def _stratified_by_first_row(self, dataset: "Dataset", seed: int) -> Folds:
        """Split the groups as if each were a row, with the class of its first row."""
        import numpy as np

        _, firsts, group_of = np.unique(dataset.groups, return_index=True, return_inverse=True)
        groups = type(dataset)(firsts, np.asarray(dataset.target)[firsts])
        is_held_out = (np.isin(group_of, held_out) for _, held_out in self.folds(groups, seed))
        return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in is_held_out]


@dataclass(frozen=True)
class TimeFolds(Validation):
    """Validate each fold on a period of time, and train it on all earlier rows.

    Args:
        k: The number of folds.

    Rows are ordered by the data set's `times`, or else by position, and the test rows are the last.
    Rows with equal times stay together. It cannot be combined with `groups`.
    """

    k: int = 5

    def __post_init__(self) -> None:
        require_whole("k", self.k)

    def folds(self, dataset: "Dataset", seed: int) -> Folds:
        return _cut_in_time(dataset, [(fold + 1) / (self.k + 1) for fold in range(self.k)])

    def test_rows(self, dataset: "Dataset", fraction: float, seed: int) -> tuple[Any, Any]:
        return _cut_in_time(dataset, [1 - fraction])[0]


@dataclass(frozen=True)
class GivenFolds(Validation):
    """Validate on the folds that the data set's `folds` assigns.

    A row whose fold is -1 is always a training row.
    """

    def folds(self, dataset: "Dataset", seed: int) -> Folds:
        from sklearn.model_selection import PredefinedSplit

        if dataset.folds is None:
            raise InputError("GivenFolds needs a Dataset with folds=")
        return list(PredefinedSplit(dataset.folds).split())


@dataclass(frozen=True)
class ValidateOnTest(Validation):
    """Validate on the test rows, to repeat a published protocol that did so.

    The scores are optimistic, since the test rows then choose the winner. There is no final stage.
    """

    def folds(self, dataset: "Dataset", seed: int) -> Folds:
        raise InputError("ValidateOnTest needs test rows, and test_size is 0")


def _split(splitter: Any, dataset: "Dataset") -> Folds:
    try:
        return list(splitter.split(dataset.x, dataset.target, dataset.groups))
    except ValueError as error:
        units = "rows" if dataset.groups is None else "groups"
        raise InputError(f"too few {units} to fill the folds and the test set ({error})") from None


def _cut_in_time(dataset: "Dataset", shares: list[float]) -> Folds:
    """For each share: the rows before it, and the rows from it up to the next."""
    import numpy as np
    import pandas as pd

    if dataset.groups is not None:
        raise InputError("folds by time cannot also keep groups together; choose one")
    times = pd.Series(range(dataset.rows) if dataset.times is None else np.asarray(dataset.times))
    if times.isna().any():
        raise InputError(f"{times.isna().sum()} rows have no time")
    earlier = (times.rank(method="min").to_numpy() - 1) / len(times)
    stretch = np.searchsorted(shares, earlier + 1e-12, side="right")
    if len(set(stretch)) <= len(shares):
        raise InputError(f"{times.nunique()} distinct times are too few or too uneven to split")
    return [
        (np.flatnonzero(stretch < n), np.flatnonzero(stretch == n))
        for n in range(1, len(shares) + 1)
    ]
