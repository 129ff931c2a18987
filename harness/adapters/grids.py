"""From scikit-learn's parameter grids to candidates, and to the harness's spaces."""

from collections.abc import Mapping, Sequence
from typing import Any

from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from harness.definition.search_choice import MAX_TRIALS
from harness.errors import InputError
from harness.space.domains import Choice
from harness.space.space import Parameter

Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]


def configured(estimator: Any, params: Mapping[str, Any]) -> Any:
    """An unfitted copy of the estimator with one candidate's parameters."""
    return clone(estimator).set_params(**clone(dict(params), safe=False))


def candidates_of(grid: Grid) -> list[dict[str, Any]]:
    """Every point of the grid, in scikit-learn's order."""
    points = ParameterGrid(grid)
    if (count := points.__len__()) > MAX_TRIALS:  # len() overflows on a huge grid
        raise InputError(f"the grid has {count:,} points, over the limit of {MAX_TRIALS:,}")
    return list(points)


def one_of(values: Sequence[Any]) -> Parameter:
    """A choice whose values reach the estimator as they are, whatever they hold."""
    return Parameter(Choice(list(values)))


def listed(candidates: list[dict[str, Any]]) -> dict[str, Any]:
    """The options of a task that tries exactly these candidates."""
    names = dict.fromkeys(name for candidate in candidates for name in candidate)
    values = {name: Choice([each[name] for each in candidates if name in each]) for name in names}
    space = {name: one_of([c.nth(n) for n in range(c.size)]) for name, c in values.items()}
    return {"space": space, "configs": candidates}
