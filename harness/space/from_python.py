"""Spaces from dicts of Ray Tune domains, SciPy distributions, harness domains and constants."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from harness.errors import InputError
from harness.space.borrowed import Normal, Rounded, from_scipy, is_distribution
from harness.space.domains import Choice, Domain, Float, Grid, Integer
from harness.space.space import Parameter, Space, condition


def when(domain: Any, /, **parents: Any) -> Parameter:
    """Make a parameter conditional on the values of other parameters.

    >>> space = {"optimizer": Choice(["sgd", "adam"]),
    ...          "momentum": when(Float(0, 1), optimizer="sgd")}

    Args:
        domain: The parameter's range, choice or fixed value.
        parents: For each parameter that it depends on, the value or list of values that makes it
            active.

    An inactive parameter is absent from the config.
    """
    return Parameter(to_parameter(domain).domain, condition(parents))


def build_space(entries: Mapping[str, Any]) -> Space:
    parameters, paths = {}, {}
    for path, entry in _leaves(entries):
        name = "/".join(map(str, path))
        try:
            parameters[name], paths[name] = to_parameter(entry), path
        except InputError as error:
            raise InputError(f"space: {name}: {error}") from None
    space = Space(parameters, paths)
    space.check_conditions()
    return space


def to_parameter(entry: Any) -> Parameter:
    if isinstance(entry, Parameter):
        return entry
    if isinstance(entry, Domain):
        return Parameter(_choice(entry.values) if type(entry) is Choice else entry)
    if _is_grid(entry):
        if _is_searched(values := list(entry["grid_search"])):
            raise InputError("a grid_search cannot hold domains or distributions; use harness.when")
        return Parameter(Grid(values))
    if _is_tune_domain(entry):
        return Parameter(_from_tune(entry))
    if is_distribution(entry):
        return Parameter(from_scipy(entry))
    if _is_searched(entry):
        holder = "dict" if isinstance(entry, Mapping) else "list"
        raise InputError(
            f"a {holder} cannot hold domains or distributions here; "
            "give each its own name, or nest a dict in the space"
        )
    return Parameter(Choice([entry]))


def _choice(values: Sequence[Any]) -> Choice:
    if any(map(_is_searched, values)):
        raise InputError("a choice cannot hold domains or distributions; use harness.when")
    return Choice(values)


def _leaves(entries: Mapping[str, Any]) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, entry in entries.items():
        if isinstance(entry, Mapping) and not _is_grid(entry) and _is_searched(entry):
            for path, leaf in _leaves(entry):
                yield (key, *path), leaf
        else:
            yield (key,), entry


def _is_searched(entry: Any) -> bool:
    if isinstance(entry, Domain | Parameter) or _is_grid(entry) or _is_tune_domain(entry):
        return True
    if isinstance(entry, Mapping):
        return any(map(_is_searched, entry.values()))
    if isinstance(entry, list | tuple | set | frozenset):
        return any(map(_is_searched, entry))
    return is_distribution(entry)


def _is_grid(entry: Any) -> bool:
    return isinstance(entry, Mapping) and list(entry) == ["grid_search"]


def _is_tune_domain(entry: Any) -> bool:
    # By module name, so that a space without Tune domains never imports Ray.
    return type(entry).__module__ == "ray.tune.search.sample"


def _from_tune(domain: Any) -> Domain:
    from ray.tune.search import sample

    if isinstance(domain, sample.Categorical):
        return _choice(domain.categories)
    if not isinstance(domain, sample.Float | sample.Integer):
        raise InputError("tune.sample_from is not supported; use harness.when for conditions")

    sampler: Any = domain.get_sampler()
    multiple = None
    if isinstance(sampler, sample.Quantized):
        sampler, multiple = sampler.sampler, sampler.q
    if isinstance(sampler, sample.Normal):
        normal = Normal(sampler.mean, sampler.sd)
        return normal if multiple is None else Rounded(normal, multiple)

    sampling = "log" if isinstance(sampler, sample.LogUniform) else "linear"
    lower, upper = domain.lower, domain.upper
    whole = isinstance(domain, sample.Integer)
    if whole and multiple in (None, 1):
        if lower >= upper:
            raise InputError(f"lower bound {lower} is not below upper bound {upper}")
        return Integer(int(lower), int(upper) - 1, sampling)  # Tune excludes the upper bound
    if multiple is None:
        return Float(lower, upper, sampling)
    if whole:
        lower, upper = math.ceil(lower / multiple) * multiple, int(upper // multiple) * multiple
    if sampling == "log":
        return Rounded(Float(lower, upper, sampling), multiple)
    return (Integer if whole else Float)(lower, upper, step=multiple)
