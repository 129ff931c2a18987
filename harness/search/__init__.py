"""Search policy: searchers suggest trials, and schedulers stop the poor ones early."""

from collections.abc import Callable, Sequence

from harness.search.grid import grid_search
from harness.search.random import random_search
from harness.search.searcher import Searcher, SequenceSearcher
from harness.search.tpe import Tpe
from harness.space.space import Space, Values

# Each takes the space, the run's seed, the task's mode, and choices for the first trials.
SEARCHERS: dict[str, Callable[[Space, int, str, Sequence[Values]], Searcher]] = {
    "random": lambda space, seed, mode, first: SequenceSearcher(random_search(space, seed, first)),
    "grid": lambda space, seed, mode, first: SequenceSearcher(grid_search(space)),
    "tpe": Tpe,
}
