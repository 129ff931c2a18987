"""Domains that only Ray Tune's and SciPy's spaces need. A YAML file cannot express them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from statistics import NormalDist
from typing import Any

from harness.errors import InputError, one_line
from harness.space.domains import Domain, Float, tidy


@dataclass(frozen=True)
class Normal(Domain):
    mean: float
    sd: float

    def __post_init__(self) -> None:
        if not self.sd > 0:
            raise InputError(f"sd must be above 0, not {self.sd}")

    def at(self, probability: float) -> float:
        return NormalDist(self.mean, self.sd).inv_cdf(max(probability, math.ulp(0)))

    def describe(self) -> dict[str, Any]:
        return {"type": "normal", "mean": self.mean, "sd": self.sd}


def is_distribution(entry: Any) -> bool:
    """Whether it has `rvs`, as scikit-learn asks, or is one of SciPy's newer random variables."""
    if isinstance(entry, type):
        return False
    return hasattr(entry, "rvs") or _is_random_variable(entry)


def from_scipy(distribution: Any) -> Domain:
    """The domain that draws what the distribution draws."""
    has_quantiles = _is_random_variable(distribution) or all(
        hasattr(distribution, name) for name in ("ppf", "support")
    )
    domain = Distribution(distribution) if has_quantiles else Sampled(distribution)
    try:
        middle = domain.at(0.5)
    except (TypeError, ValueError) as error:
        raise InputError(f"the distribution gives no value ({one_line(error)})") from None
    if isinstance(middle, float) and math.isnan(middle):
        raise InputError("the distribution gives NaN; check its arguments")
    return domain


def _is_random_variable(entry: Any) -> bool:
    return type(entry).__module__.startswith("scipy.") and hasattr(entry, "icdf")


@dataclass(frozen=True)
class Distribution(Domain):
    """A distribution of one number from scipy.stats, read through its quantile function."""

    frozen: Any

    @property
    def _family(self) -> Any:
        return getattr(self.frozen, "dist", self.frozen)

    @cached_property
    def _is_discrete(self) -> bool:
        if _is_random_variable(self.frozen):  # all of these have a pmf, which is 0 if continuous
            return bool(self.frozen.pmf(self.frozen.median()) > 0)
        return hasattr(self.frozen, "pmf")

    @cached_property
    def _values(self) -> Sequence[Any] | None:
        """All that it can give, or None for infinitely many."""
        low, high = self.frozen.support()
        if not self._is_discrete or not math.isfinite(high - low):
            return None
        if hasattr(self._family, "xk"):  # rv_discrete(values=...), perhaps moved by loc=
            listed = self._family.xk
            return [self._number(x) for x in (listed + (low - listed[0]))[self._family.pk > 0]]
        return range(int(low), int(high) + 1)

    @property
    def size(self) -> int | None:
        return None if self._values is None else len(self._values)

    def at(self, probability: float) -> float:
        quantile = self.frozen.icdf if _is_random_variable(self.frozen) else self.frozen.ppf
        return self._number(quantile(max(probability, math.ulp(0))))

    def nth(self, index: int) -> Any:
        return super().nth(index) if self._values is None else self._values[index]

    def _number(self, value: Any) -> float:
        number = float(value)
        return int(number) if self._is_discrete and number.is_integer() else number

    def describe(self) -> dict[str, Any]:
        if not hasattr(self.frozen, "dist"):
            return {"type": getattr(self.frozen, "name", None) or str(self.frozen)}
        return {"type": self.frozen.dist.name, "args": [*self.frozen.args], **self.frozen.kwds}


@dataclass(frozen=True)
class Sampled(Domain):
    """A distribution that can only be drawn from, with `rvs`. The probability seeds the draw."""

    distribution: Any

    def at(self, probability: float) -> Any:
        from numpy.random import RandomState

        return self.distribution.rvs(random_state=RandomState(int(probability * 2**32)))

    def describe(self) -> dict[str, Any]:
        return {"type": type(self.distribution).__name__}


@dataclass(frozen=True)
class Rounded(Domain):
    """Another domain's values, each moved to the nearest multiple of `multiple`."""

    inner: Float | Normal
    multiple: float

    @property
    def size(self) -> int | None:
        if isinstance(self.inner, Normal):
            return None
        return round((self.inner.max - self.inner.min) / self.multiple) + 1

    def at(self, probability: float) -> float:
        return self._times(round(self.inner.at(probability) / self.multiple))

    def nth(self, index: int) -> float:
        return self._times(round(self.inner.at(0) / self.multiple) + index)

    def _times(self, count: int) -> float:
        value = count * self.multiple
        return value if isinstance(value, Integral) else tidy(value, scale=self.multiple)

    def describe(self) -> dict[str, Any]:
        return self.inner.describe() | {"multiple": self.multiple}
