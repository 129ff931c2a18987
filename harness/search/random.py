"""Independent draws from the space, with no configuration proposed twice."""

import random
from collections.abc import Iterator, Sequence

from harness.search.grid import NotFinite, grid_search
from harness.search.searcher import Seen
from harness.seeds import derive_seed
from harness.space.space import Space, Values

# After this many repeats in a row, what is left is too rare to find by chance.
MAX_REPEATS = 200


def random_search(space: Space, seed: int, first: Sequence[Values] = ()) -> Iterator[Values]:
    generator, seen = random.Random(derive_seed(seed, "search")), Seen(space)

    def draws() -> Iterator[Values]:
        while True:
            yield space.at([generator.random() for _ in space.parameters])

    for choices in first:
        if seen.add(values := space.at([generator.random() for _ in space.parameters], choices)):
            yield values
    repeats = 0
    for values in draws():
        repeats = 0 if seen.add(values) else repeats + 1
        if repeats == 0:
            yield values
        elif repeats == MAX_REPEATS:
            break
    try:
        yield from filter(seen.add, grid_search(space))
    except NotFinite:
        yield from filter(seen.add, draws())
