"""What a run asks of a search algorithm."""

from collections.abc import Iterator, Sequence

from harness.space.domains import identity
from harness.space.space import Space, Values
from harness.trials.records import TrialState


class Searcher:
    """A search algorithm. Subclass it, write `suggest`, and pass the class as `search=`.

    Args:
        space: The search space. `space.at(point)` turns a point of the unit cube, with a number
            for each of `space.parameters`, into a trial's values.
        seed: The run's seed.
        mode: "min" or "max".
        first: Values that the first trials should have, so that each family is tried once.
    """

    #: Whether suggestions depend on results. If so, only a few are asked for at a time.
    learns = True

    def __init__(self, space: Space, seed: int, mode: str, first: Sequence[Values] = ()) -> None:
        self.space, self.seed, self.mode, self.first = space, seed, mode, first

    def suggest(self, trial_id: int) -> Values:
        """Return the parameter values of a new trial. Earlier trials may still be running."""
        raise NotImplementedError

    def on_trial_restore(self, trial_id: int, values: Values) -> None:
        """Take in a trial that was suggested before the run was resumed. They come in order."""

    def on_trial_result(self, trial_id: int, step: int, value: float) -> None:
        """Take in the metric of a running trial after a step."""

    def on_trial_complete(self, state: TrialState) -> None:
        """Take in how a trial ended: its `trial_id`, `status`, `score` and `steps`."""


class SequenceSearcher(Searcher):
    """Suggests values that are fixed in advance."""

    learns = False

    def __init__(self, values: Iterator[Values]) -> None:
        self._values = values

    def suggest(self, trial_id: int) -> Values:
        return next(self._values)

    def on_trial_restore(self, trial_id: int, values: Values) -> None:
        next(self._values)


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
