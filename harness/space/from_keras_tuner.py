"""Spaces from KerasTuner `hp` functions, which show their parameters only as they run."""

import random
from collections.abc import Callable
from typing import Any

from harness.errors import InputError
from harness.space.domains import Choice, Domain, Float, Integer
from harness.space.space import Parameter, Space

# A number with more values than this is tried only at its two ends.
TRY_EVERY_VALUE = 8
MAX_CALLS = 300


def discover_space(function: Callable[[Any], Any]) -> Space:
    """Call `function(hp)` until each value of each parameter has had a chance to open a branch.

    A name that several conditional scopes define gets a parameter for each: "units", "units@2".
    """
    from keras_tuner import HyperParameters, errors

    hp, tried, generator = HyperParameters(), set(), random.Random(0)
    for call in range(MAX_CALLS):
        try:
            function(hp)
        except Exception as error:
            # As in KerasTuner, values that make no model fail only their own trials.
            if call == 0 and not isinstance(error, errors.FailedTrialError):
                raise
        tried |= {
            (at, hp.values.get(each.name)) for at, each in enumerate(hp.space) if hp.is_active(each)
        }
        untried = [
            (at, value)
            for at, each in enumerate(hp.space)
            for value in _telling_values(each)
            if (at, value) not in tried
        ]
        if not untried:
            return _space(hp.space)
        hp.values = _values_reaching(hp.space, untried, generator)
        tried.add(untried[0])
    raise InputError(f"the hp function still had unseen branches after {MAX_CALLS} calls")


def _telling_values(definition: Any) -> list[Any]:
    domain = _domain(definition)
    if domain.size is None:
        return [domain.at(0.999), domain.at(0)]
    if isinstance(domain, Choice) or domain.size <= TRY_EVERY_VALUE:
        return [domain.nth(index) for index in reversed(range(domain.size))]
    return [domain.nth(domain.size - 1), domain.nth(0)]


def _values_reaching(
    definitions: list[Any], untried: list[tuple[int, Any]], generator: random.Random
) -> dict[str, Any]:
    """Values that try the first untried one, and as many of the others as they can."""
    first, wanted = definitions[untried[0][0]], dict(reversed(untried))
    forced = {condition.name: condition.values[0] for condition in first.conditions}
    values: dict[str, Any] = {}
    for at, each in enumerate(definitions):
        if all(condition.is_active(values) for condition in each.conditions):
            drawn = wanted.get(at, _domain(each).at(generator.random()))
            values[each.name] = forced.get(each.name, drawn)
    return values


def _space(definitions: list[Any]) -> Space:
    parameters: dict[str, Parameter] = {}
    paths: dict[str, tuple[str]] = {}
    names: dict[tuple[str, str], str] = {}
    for each in definitions:
        earlier = sum(path == (each.name,) for path in paths.values())
        name = f"{each.name}@{earlier + 1}" if earlier else each.name
        when = {}
        for depth, condition in enumerate(each.conditions):
            # The parent is the definition of that name in the innermost scope around this one.
            scopes = (_scope(each.conditions[:outer]) for outer in range(depth, -1, -1))
            found = (names.get((condition.name, scope)) for scope in scopes)
            when[next(filter(None, found), condition.name)] = list(condition.values)
        names[each.name, _scope(each.conditions)] = name
        parameters[name], paths[name] = Parameter(_domain(each), when), (each.name,)
    return Space(parameters, paths)


def _scope(conditions: list[Any]) -> str:
    return repr([(condition.name, condition.values) for condition in conditions])


def _domain(definition: Any) -> Domain:
    kind = type(definition).__name__
    if kind not in ("Int", "Float"):
        return Choice([definition.value] if kind == "Fixed" else list(definition.values))
    bounds = definition.min_value, definition.max_value
    return (Integer if kind == "Int" else Float)(*bounds, definition.sampling, definition.step)
