"""Independent draws from the space, with no configuration proposed twice."""

import random
from collections.abc import Iterator

from harness.search.grid import NotFinite, grid_search
from harness.seeds import derive_seed
from harness.space.domains import identity
from harness.space.space import Space, Values

# After this many repeats in a row, what is left is too rare to find by chance.
MAX_REPEATS = 200


def random_search(space: Space, seed: int) -> Iterator[Values]:
    generator = random.Random(derive_seed(seed, "search"))
    continuous = space.continuous()
    seen: set[object] = set()

    def is_new(values: Values) -> bool:
        if any(name in values for name in continuous):
            return True
        key = tuple((name, identity(value)) for name, value in values.items())
        known = key in seen
        seen.add(key)
        return not known

    def draws() -> Iterator[Values]:
        while True:
            yield space.at([generator.random() for _ in space.parameters])

    repeats = 0
    for values in draws():
        repeats = 0 if is_new(values) else repeats + 1
        if repeats == 0:
            yield values
        elif repeats == MAX_REPEATS:
            break
    try:
        yield from filter(is_new, grid_search(space))
    except NotFinite:
        yield from filter(is_new, draws())
