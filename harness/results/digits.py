"""Formats numbers briefly, but with enough digits to tell different values apart."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

DIGITS = 6
# With this many, a float comes back from its text unchanged.
MAX_DIGITS = 17
# From here up, a float no longer holds every digit before its point.
EXPONENT_FROM = 1e15
# A smaller relative difference is floating-point noise, so such values count as equal.
ROUNDING_NOISE = 1e-14


def format_number(value: Any, digits: int = DIGITS) -> str:
    """Format a float to `digits` significant digits, and anything else with `str`.

    Digits before the point are never rounded away: 137973.9 to four digits is 137974.
    """
    if not isinstance(value, float):
        return str(value)
    text = f"{value:.{digits}g}"
    return f"{value:.0f}" if "e+" in text and abs(value) < EXPONENT_FROM else text


def format_numbers(values: Iterable[Any], digits: int = DIGITS) -> list[str]:
    """Format values that are shown together, adding digits to those that would look alike.

    >>> format_numbers([0.25, 1.00000012, 1.00000034])
    ['0.25', '1.0000001', '1.0000003']
    """
    values = list(values)
    texts: dict[float, str] = {}
    unsettled = {value for value in values if isinstance(value, float) and math.isfinite(value)}
    for shown in range(digits, MAX_DIGITS + 1):
        alike = defaultdict(list)
        for value in unsettled:
            texts[value] = format_number(value, shown)
            alike[texts[value]].append(value)
        unsettled = {value for group in alike.values() if _differ(group) for value in group}
    return [texts[v] if isinstance(v, float) and v in texts else str(v) for v in values]


def _differ(values: list[float]) -> bool:
    return len(values) > 1 and not math.isclose(min(values), max(values), rel_tol=ROUNDING_NOISE)
