"""Proposals: the sequence of configurations that a run tries."""

from collections.abc import Callable, Iterator

from harness.search.grid import grid_search
from harness.search.random import random_search
from harness.space.space import Space, Values

# A searcher's proposals depend on the space and the seed alone, and end if the space does.
SEARCHERS: dict[str, Callable[[Space, int], Iterator[Values]]] = {
    "random": random_search,
    "grid": grid_search,
}
