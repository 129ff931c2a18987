"""Every configuration once, with the last parameter changing fastest."""

from collections.abc import Iterator
from itertools import islice

from harness.errors import InputError
from harness.space.space import Space, Values


class NotFinite(InputError):
    """The grid reached an active parameter that has infinitely many values."""


def grid_search(space: Space) -> Iterator[Values]:
    parameters = list(space.parameters.items())

    def extend(values: Values, position: int) -> Iterator[Values]:
        if position == len(parameters):
            yield values
            return
        name, parameter = parameters[position]
        if not parameter.is_active(values):
            yield from extend(values, position + 1)
            return
        if parameter.domain.size is None:
            raise NotFinite(f"grid search needs a step or a list of values for {name}")
        for index in range(parameter.domain.size):
            yield from extend(values | {name: parameter.domain.nth(index)}, position + 1)

    return extend({}, 0)


def count_configurations(space: Space, limit: int) -> int:
    """How many configurations there are, or `limit` if there are more."""
    return sum(1 for _ in islice(grid_search(space), limit))
