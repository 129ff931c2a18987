"""The values that one parameter can take.

Every domain maps a probability in [0, 1) to a value with `at`. A finite one also has a `size`,
and lists its values with `nth`.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral, Real
from typing import Any

from harness.errors import InputError, unknown

SAMPLINGS = ("linear", "log", "reverse_log")
# Lets 0.1 + 2 * 0.1 count as reaching a bound of 0.3.
ROUNDING_SLACK = 1e-9


class Domain(ABC):
    @property
    def size(self) -> int | None:
        """How many values there are, or None for infinitely many."""
        return None

    @abstractmethod
    def at(self, probability: float) -> Any: ...

    def nth(self, index: int) -> Any:
        raise IndexError(f"{self} is not finite")

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """The domain as it is written in a YAML file."""


@dataclass(frozen=True)
class Float(Domain):
    """A range of real numbers in a search space.

    Args:
        min: The lowest value.
        max: The highest value, which is included.
        sampling: "linear", "log" or "reverse_log".
        step: The distance between values, or with logarithmic sampling their ratio.

    With bounds a, b and a uniform draw p, `linear` gives `a + p(b - a)`, `log` gives `a(b/a)^p` and
    `reverse_log` gives `a + b - a(b/a)^(1-p)`. With a step s the values are `a + i*s`, `a*s^i` and
    `a + b - a*s^i`, all equally likely.
    """

    min: float
    max: float
    sampling: str = "linear"
    step: float | None = None

    def __post_init__(self) -> None:
        self._check_number("min", self.min)
        self._check_number("max", self.max)
        if self.min > self.max:
            raise InputError(f"min {self.min} is above max {self.max}")
        if self.sampling not in SAMPLINGS:
            raise InputError(unknown("sampling", self.sampling, SAMPLINGS))
        if self.sampling != "linear" and self.min <= 0:
            raise InputError(f"{self.sampling} sampling needs a min above 0, not {self.min}")
        if self.step is not None:
            self._check_number("step", self.step)
            floor = 0 if self.sampling == "linear" else 1
            if self.step <= floor:
                raise InputError(f"a {self.sampling} step must be above {floor}, not {self.step}")

    def _check_number(self, key: str, value: Any) -> None:
        if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
            raise InputError(f"{key} must be a finite number, not {value!r}")

    @cached_property
    def size(self) -> int | None:
        if self.step is None:
            return 1 if self.min == self.max else None
        if self.sampling == "linear":
            return int((self.max - self.min) / self.step + ROUNDING_SLACK) + 1
        return int(math.log(self.max / self.min, self.step) + ROUNDING_SLACK) + 1

    def at(self, probability: float) -> Any:
        if self.size is not None:
            return self.nth(int(probability * self.size))
        return float(min(max(self._quantile(probability, self.max), self.min), self.max))

    def nth(self, index: int) -> Any:
        if self.step is None:
            return float(self.min)
        return tidy(self._stepped(index, self.step), scale=self.step)

    def _quantile(self, probability: float, end: float) -> float:
        if self.sampling == "linear":
            return self.min + probability * (end - self.min)
        if self.sampling == "log":
            return self.min * (end / self.min) ** probability
        return self.min + end - self.min * (end / self.min) ** (1 - probability)

    def _stepped(self, index: int, step: float) -> float:
        if self.sampling == "linear":
            return self.min + index * step
        power = self.min * step**index
        return power if self.sampling == "log" else self.min + self.max - power

    def describe(self) -> dict[str, Any]:
        bounds = {"type": "float", "min": self.min, "max": self.max, "sampling": self.sampling}
        return bounds if self.step is None else bounds | {"step": self.step}


class Integer(Float):
    """A range of whole numbers in a search space, sampled as `Float` is.

    Args:
        min: The lowest value.
        max: The highest value, which is included.
        sampling: "linear", "log" or "reverse_log".
        step: The distance between values, or with logarithmic sampling their ratio.
    """

    def _check_number(self, key: str, value: Any) -> None:
        if isinstance(value, bool) or not isinstance(value, Integral):
            raise InputError(f"{key} must be a whole number, not {value!r}")

    @cached_property
    def size(self) -> int | None:
        if self.sampling == "linear" or self.step is None:
            return int((self.max - self.min) // (self.step or 1)) + 1
        return super().size

    def at(self, probability: float) -> Any:
        if self.step is not None:
            return super().at(probability)
        # Each whole number n owns [n, n + 1), so that max is as reachable as the rest.
        value = math.floor(self._quantile(probability, self.max + 1))
        return int(min(max(value, self.min), self.max))

    def nth(self, index: int) -> Any:
        return int(self.min + index if self.step is None else self._stepped(index, self.step))

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"type": "int"}


@dataclass(frozen=True)
class Choice(Domain):
    """A choice among listed values in a search space.

    Args:
        values: The values, which may be any objects. One that is listed twice is twice as likely.
    """

    values: Sequence[Any]

    def __post_init__(self) -> None:
        if isinstance(self.values, str) or not isinstance(self.values, Sequence) or not self.values:
            raise InputError(f"values must be a list with at least one item, not {self.values!r}")

    @cached_property
    def _distinct(self) -> list[Any]:
        return list({identity(value): value for value in self.values}.values())

    @property
    def size(self) -> int:
        return len(self._distinct)

    def at(self, probability: float) -> Any:
        return self.values[int(probability * len(self.values))]

    def nth(self, index: int) -> Any:
        return self._distinct[index]

    def describe(self) -> dict[str, Any]:
        if len(self.values) == 1:
            return {"type": "fixed", "value": self.values[0]}
        return {"type": "choice", "values": list(self.values)}


class Grid(Choice):
    """The values of a `tune.grid_search`, each of which a run is to try."""


def identity(value: Any) -> object:
    """A key that tells values apart, 1 from True included, whether or not they can be hashed."""
    try:
        hash(value)
    except TypeError:
        return id(value)
    return type(value), value


def tidy(value: float, scale: float) -> float:
    """Drop the rounding noise of stepping, so that 0.30000000000000004 is 0.3."""
    cancelled_to_zero = scale < 1 and abs(value) < scale * ROUNDING_SLACK
    return 0.0 if cancelled_to_zero else float(f"{value:.13g}")
