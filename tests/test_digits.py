import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from harness.results.digits import format_number, format_numbers
from harness.results.text import to_markdown, to_terminal


@pytest.mark.parametrize(
    ("value", "digits", "text"),
    [
        (137_973.9, 4, "137974"),
        (-12_345_678.9, 6, "-12345679"),
        (999_999.7, 6, "1000000"),
        (0.1 + 0.2, 6, "0.3"),
        (1.234567e-9, 3, "1.23e-09"),
        (1.234567e22, 3, "1.23e+22"),
        (2**70, 3, "1180591620717411303424"),
        (-math.inf, 6, "-inf"),
        (None, 6, "None"),
    ],
)
def test_a_number_keeps_every_digit_before_its_point(value, digits, text):
    assert format_number(value, digits) == text


@pytest.mark.parametrize("centre", [1e-9, 0.9999999, -3.5, 137_973.9, 4e11, 3e19])
@pytest.mark.parametrize("spread", [1, 1e-5, 1e-9])
def test_different_values_look_different_in_order_and_each_digit_is_true(centre, spread):
    values = np.sort(centre * (1 + spread * np.random.default_rng(0).uniform(size=60))).tolist()
    shown = list(map(Decimal, format_numbers(values)))
    assert shown == sorted(set(shown))
    for value, text in zip(values, shown, strict=True):
        assert abs(Decimal(value) - text) <= Decimal(10) ** text.as_tuple().exponent / 2


def test_rounding_noise_and_other_kinds_of_value_add_no_digits():
    values = [0.3, 0.1 + 0.2, 1.0, True, math.nan, [1]]
    assert format_numbers(values) == ["0.3", "0.3", "1", "True", "nan", "[1]"]


@pytest.mark.parametrize("show", [to_terminal, to_markdown])
def test_text_tables_tell_rows_apart(show):
    lines = show(pd.DataFrame({"score": 137_973.9 + np.arange(30) / 1000})).splitlines()
    assert len(set(lines[-30:])) == 30
    assert "137973.929" in lines[-1]
