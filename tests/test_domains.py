from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ray import tune
from scipy import stats

from harness import Choice, Float, InputError, Integer
from harness.space.from_python import build_space, to_parameter

EVEN = (np.arange(12_000) + 0.5) / 12_000


def values(domain):
    return [domain.nth(index) for index in range(domain.size)]


def shares(domain):
    return {value: count / len(EVEN) for value, count in Counter(map(domain.at, EVEN)).items()}


@pytest.mark.parametrize(
    ("sampling", "middle"), [("linear", 50.5), ("log", 10), ("reverse_log", 91)]
)
def test_float_quantiles(sampling, middle):
    domain = Float(1, 100, sampling)
    assert [domain.at(p) for p in (0, 0.5, 1 - 1e-16)] == pytest.approx([1, middle, 100])


@pytest.mark.parametrize(
    ("domain", "expected"),
    [
        (Float(0.1, 0.3, step=0.1), [0.1, 0.2, 0.3]),
        (Float(-0.3, 0.1, step=0.1), [-0.3, -0.2, -0.1, 0.0, 0.1]),
        (Float(1e-12, 1e-9, "log", 10), [1e-12, 1e-11, 1e-10, 1e-9]),
        (Float(1, 100, "reverse_log", 10), [100, 91, 1]),
        (Integer(2, 5), [2, 3, 4, 5]),
        (Integer(0, 10, step=4), [0, 4, 8]),
        (Integer(1, 1000, "log", 10), [1, 10, 100, 1000]),
        (Choice(["a", None, 1.5]), ["a", None, 1.5]),
    ],
)
def test_finite_domains_reach_every_value_equally_often(domain, expected):
    assert values(domain) == expected
    assert shares(domain) == pytest.approx(dict.fromkeys(expected, 1 / len(expected)))


def test_log_integers_follow_the_log_density_and_reach_both_bounds():
    assert shares(Integer(1, 7, "log")) == pytest.approx(
        {n: np.log((n + 1) / n) / np.log(8) for n in range(1, 8)}, abs=1e-3
    )
    assert set(shares(Integer(1, 7, "reverse_log"))) == set(range(1, 8))


def test_choice_tells_true_from_one_and_takes_unhashable_values():
    assert Choice([1, True, 1, [2]]).size == 3


@pytest.mark.parametrize(
    "domain",
    [
        tune.uniform(-2, 3),
        tune.loguniform(1e-4, 1),
        tune.randint(2, 6),
        tune.lograndint(1, 50),
        tune.qrandint(3, 20, 5),
        tune.randn(1, 2),
        tune.qrandn(0, 2, 0.5),
        tune.qloguniform(0.01, 1, 0.01),
        tune.choice([1, 5, 5, 9]),
    ],
)
def test_tune_domains_keep_their_distribution(domain):
    theirs = np.sort(domain.sample(size=len(EVEN), random_state=0))
    ours = np.sort([to_parameter(domain).domain.at(p) for p in EVEN])
    points = np.r_[ours, theirs] + 1e-9
    gap = np.abs(np.searchsorted(ours, points) - np.searchsorted(theirs, points)).max()
    assert gap / len(EVEN) < 0.02


def test_quantized_uniform_gives_its_bounds_a_full_share():
    assert shares(to_parameter(tune.quniform(0, 1, 0.5)).domain) == pytest.approx(
        {0: 1 / 3, 0.5: 1 / 3, 1: 1 / 3}
    )


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (tune.uniform(1, 0), "x: min 1 is above max 0"),
        (tune.randint(3, 3), "x: lower bound 3 is not below"),
        (tune.choice([]), "x: values must be a list with at least one"),
        (tune.sample_from(lambda _: 1), "x: tune.sample_from is not supported"),
        ([tune.uniform(0, 1)], "x: a list cannot hold domains"),
        ([1, {"rate": stats.uniform()}], "x: a list cannot hold domains or distributions"),
        ({stats.uniform()}, "x: a list cannot hold domains or distributions"),
        (Choice([0.1, stats.uniform()]), "x: a choice cannot hold domains or distributions"),
        (Choice([{"rate": Float(0, 1)}]), "x: a choice cannot hold"),
        (tune.choice([{"rate": stats.uniform()}]), "x: a choice cannot hold"),
        (tune.grid_search([stats.uniform()]), "x: a grid_search cannot hold"),
        (stats.loguniform, "x: the distribution gives no value"),
        (stats.loguniform(0, 1), "x: the distribution gives NaN"),
    ],
)
def test_bad_domains_are_named(entry, message):
    with pytest.raises(InputError, match=message):
        build_space({"x": entry})


def test_nested_dicts_come_back_nested():
    space = build_space({"model": {"depth": tune.randint(3, 4), "name": "a"}, "extra": {"k": 1}})
    drawn = space.at([0, 0, 0])
    assert list(drawn) == ["model/depth", "model/name", "extra"]
    assert space.config(drawn) == {"model": {"depth": 3, "name": "a"}, "extra": {"k": 1}}


@settings(max_examples=200, derandomize=True, database=None)
@given(
    kind=st.sampled_from([Float, Integer]),
    low=st.integers(1, 1000),
    span=st.integers(0, 10**6),
    sampling=st.sampled_from(["linear", "log", "reverse_log"]),
    step=st.none() | st.integers(2, 9),
    probability=st.floats(0, 1, exclude_max=True),
)
def test_any_draw_lies_in_bounds_and_has_its_type(kind, low, span, sampling, step, probability):
    value = kind(low, low + span, sampling, step).at(probability)
    assert low <= value <= low + span
    assert type(value) is (int if kind is Integer else float)


def test_scipy_distributions():
    assert shares(to_parameter(stats.randint(2, 5)).domain) == pytest.approx(
        dict.fromkeys([2, 3, 4], 1 / 3)
    )
    assert to_parameter(stats.loguniform(1, 100)).domain.at(0.5) == pytest.approx(10)


class Powers:
    def rvs(self, random_state):
        return 2 ** random_state.randint(1, 4)


@pytest.mark.parametrize(
    ("distribution", "mean"),
    [
        (stats.uniform(2, 2), 3),
        (stats.Normal(mu=3, sigma=0.5), 3),
        (stats.Binomial(n=4, p=0.75), 3),
        (stats.expon, 1),
        (stats.rv_histogram(([1, 1], [0, 1, 2])), 1),
        (stats.multivariate_normal([3, 3]), 3),
        (Powers(), 14 / 3),
    ],
)
def test_a_nested_distribution_is_searched(distribution, mean):
    space = build_space({"model": {"optimizer": {"rate": distribution}}})
    drawn = [space.config(space.at([p]))["model"]["optimizer"]["rate"] for p in EVEN[::24]]
    assert np.mean(drawn) == pytest.approx(mean, rel=0.06) and np.std(drawn) > 0.4


def test_a_distribution_over_listed_values_gives_only_those():
    listed = stats.rv_discrete(values=([0.5, 2, 7, 100], [0.25, 0.25, 0, 0.5]))
    for distribution in (listed, listed()):
        domain = to_parameter(distribution).domain
        assert values(domain) == [0.5, 2, 100]
        assert Counter(map(domain.at, EVEN[::30])) == {0.5: 100, 2: 100, 100: 200}
