"""Ray Tune's search of a grid beside sampled values: each point in turn, with fresh draws."""

import random
from collections.abc import Iterator, Mapping, Sequence

from harness.errors import InputError
from harness.search.grid import grid_search
from harness.seeds import derive_seed
from harness.space.domains import Grid
from harness.space.space import Parameter, Space, Values

SAMPLED_GRID = "grid+random"


def sampled_grid_search(space: Space, grid: Sequence[str], seed: int) -> Iterator[Values]:
    """Go through the `grid` parameters' points again and again, drawing the other parameters."""
    generator, points = random.Random(derive_seed(seed, "search")), grid_of(space, grid)
    while True:
        for point in grid_search(points):
            yield space.at([generator.random() for _ in space.parameters], point)


def grid_names(space: Space, settings: Mapping[str, Parameter]) -> list[str]:
    """The parameters that are searched as a grid once `settings` are applied.

    In a space that has a grid, values that are set in the place of a grid or a constant join it.
    """
    has_grid = any(isinstance(each.domain, Grid) for each in space.parameters.values())
    names = []
    for name, parameter in space.parameters.items():
        old, new = parameter.domain, settings.get(name, parameter).domain
        was_listed = isinstance(old, Grid) or (has_grid and old.size == 1)
        if isinstance(new, Grid) or (was_listed and new.size not in (None, 1)):
            names.append(name)
    return names


def grid_of(space: Space, grid: Sequence[str]) -> Space:
    """The `grid` parameters, with the constants that their conditions may name."""
    kept = {}
    for name, parameter in space.parameters.items():
        drawn = [parent for parent in parameter.when if parent not in kept]
        if name in grid and drawn:
            raise InputError(
                f"the grid_search of {name} depends on {drawn[0]}, which is sampled, so some of "
                f"its values might never be tried; make {drawn[0]} a grid_search too"
            )
        if name in grid or (parameter.domain.size == 1 and not drawn):
            kept[name] = parameter
    return Space(kept)
