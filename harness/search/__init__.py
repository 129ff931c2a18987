"""Proposals: the sequence of configurations that a run tries."""

from collections.abc import Callable, Sequence

from harness.search.grid import grid_search
from harness.search.random import random_search
from harness.search.searcher import Blind, Searcher
from harness.search.tpe import Tpe
from harness.space.space import Space, Values

# Each takes the space, the run's seed, the task's mode, and choices for the first trials.
SEARCHERS: dict[str, Callable[[Space, int, str, Sequence[Values]], Searcher]] = {
    "random": lambda space, seed, mode, first: Blind(random_search(space, seed, first)),
    "grid": lambda space, seed, mode, first: Blind(grid_search(space)),
    "tpe": Tpe,
}
