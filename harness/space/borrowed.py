"""Domains that only Ray Tune's and SciPy's spaces need. A YAML file cannot spell them."""

import math
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from statistics import NormalDist
from typing import Any

from harness.errors import InputError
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


@dataclass(frozen=True)
class Distribution(Domain):
    """A frozen distribution from scipy.stats."""

    frozen: Any

    @cached_property
    def size(self) -> int | None:
        low, high = self.frozen.support()
        is_finite = hasattr(self.frozen, "pmf") and math.isfinite(high - low)
        return int(high - low) + 1 if is_finite else None

    def at(self, probability: float) -> float:
        value = self.frozen.ppf(max(probability, math.ulp(0)))
        return int(value) if hasattr(self.frozen, "pmf") else float(value)

    def nth(self, index: int) -> int:
        return int(self.frozen.support()[0]) + index

    def describe(self) -> dict[str, Any]:
        return {"type": self.frozen.dist.name, "args": [*self.frozen.args], **self.frozen.kwds}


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
