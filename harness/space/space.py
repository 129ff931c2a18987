"""A search space: named parameters, some of them active only under a condition."""

import graphlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from harness.errors import InputError, unknown
from harness.space.domains import Choice, Domain

Values = dict[str, Any]


@dataclass(frozen=True)
class Parameter:
    """A domain that is active when each parent in `when` has one of the listed values."""

    domain: Domain
    when: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    def is_active(self, values: Values) -> bool:
        return all(name in values and values[name] in wanted for name, wanted in self.when.items())

    def describe(self) -> dict[str, Any]:
        return self.domain.describe() | ({"when": dict(self.when)} if self.when else {})


class Space:
    """`paths` places a parameter inside a nested config: "model/depth" at ("model", "depth")."""

    def __init__(
        self, parameters: Mapping[str, Parameter], paths: Mapping[str, Sequence[str]] | None = None
    ) -> None:
        self.parameters = {name: parameters[name] for name in _parents_first(parameters)}
        self.paths = dict(paths or {})

    def at(self, probabilities: Sequence[float], given: Values | None = None) -> Values:
        """The active parameters' values: those `given`, and the rest at their probabilities."""
        values: Values = {}
        for (name, parameter), probability in zip(
            self.parameters.items(), probabilities, strict=True
        ):
            if parameter.is_active(values):
                values[name] = (
                    given[name] if given and name in given else parameter.domain.at(probability)
                )
        return values

    def continuous(self) -> list[str]:
        return [name for name, entry in self.parameters.items() if entry.domain.size is None]

    def config(self, values: Values) -> dict[str, Any]:
        """The values as the trainable receives them."""
        config: dict[str, Any] = {}
        for name, value in values.items():
            *groups, key = self.paths.get(name, (name,))
            place = config
            for group in groups:
                place = place.setdefault(group, {})
            place[key] = value
        return config

    def overridden(self, overrides: Mapping[str, Parameter]) -> "Space":
        """Replace some parameters. Each keeps its condition unless it brings its own."""
        parameters = dict(self.parameters)
        for name, new in overrides.items():
            parameters[name] = replace(new, when=new.when or parameters[name].when)
        return Space(parameters, self.paths)

    def check_conditions(self) -> None:
        """Refuse a condition on a value that its parent never takes, which is usually a typo."""
        for name, parameter in self.parameters.items():
            for parent, wanted in parameter.when.items():
                domain = self.parameters[parent].domain
                if domain.size is None:
                    raise InputError(f"{name}: when: {parent} is continuous, so it never matches")
                if isinstance(domain, Choice) and len(domain.values) > 1:
                    for value in wanted:
                        if value not in domain.values:
                            problem = unknown("value", value, map(str, domain.values))
                            raise InputError(f"{name}: when: {parent}: {problem}")

    def describe(self) -> dict[str, Any]:
        return {name: parameter.describe() for name, parameter in self.parameters.items()}


def condition(parents: Mapping[str, Any]) -> dict[str, list[Any]]:
    """Give each parent's wanted values as a list."""
    return {
        name: wanted if isinstance(wanted, list) else [wanted] for name, wanted in parents.items()
    }


def _parents_first(parameters: Mapping[str, Parameter]) -> list[str]:
    """The names in their given order, but with each parent ahead of its children."""
    parents = {name: list(parameter.when) for name, parameter in parameters.items()}
    for name, needed in parents.items():
        for parent in needed:
            if parent not in parameters:
                raise InputError(f"{name}: when: {unknown('parameter', parent, parameters)}")
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        raise InputError(f"conditions form a circle: {' -> '.join(error.args[1])}") from None

    def lineage(name: str) -> Iterator[str]:
        for parent in parents[name]:
            yield from lineage(parent)
        yield name

    return list(dict.fromkeys(ancestor for name in parameters for ancestor in lineage(name)))
