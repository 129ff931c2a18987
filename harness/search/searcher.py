"""What the rest of the harness asks of a search algorithm."""

from collections.abc import Iterator
from typing import Any, Protocol

from harness.space.domains import identity
from harness.space.space import Space, Values
from harness.trials.records import TrialState


class Searcher(Protocol):
    learns: bool

    def propose(self, trial_id: int) -> tuple[Values, Any]:
        """The next values, and a note in JSON from which `recall` gets them back."""

    def recall(self, trial_id: int, note: Any) -> Values:
        """Stands in for `propose`, for each trial that a journal holds, in order."""

    def observe(self, state: TrialState) -> None:
        """Take in how a proposed or recalled trial ended."""


class Blind:
    """A searcher whose proposals are fixed in advance."""

    learns = False

    def __init__(self, proposals: Iterator[Values]) -> None:
        self._proposals = proposals

    def propose(self, trial_id: int) -> tuple[Values, None]:
        return next(self._proposals), None

    def recall(self, trial_id: int, note: None) -> Values:
        return next(self._proposals)

    def observe(self, state: TrialState) -> None:
        pass


class Seen:
    """Tells a new configuration from a repeat. One with a continuous value is always new."""

    def __init__(self, space: Space) -> None:
        self._continuous = space.continuous()
        self._keys: set[object] = set()

    def add(self, values: Values) -> bool:
        """True if the values are new."""
        if any(name in values for name in self._continuous):
            return True
        key = tuple((name, identity(value)) for name, value in values.items())
        known = key in self._keys
        self._keys.add(key)
        return not known
