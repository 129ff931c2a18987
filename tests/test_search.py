from itertools import islice

import pytest
from ray import tune

import harness
from harness import Choice, Float, InputError, Integer, when
from harness.definition.options import Options, to_seconds
from harness.definition.plan import make_plan
from harness.search.grid import grid_search
from harness.search.random import random_search
from harness.space.from_python import build_space


def plan(space, task_options=None, /, **options):
    task = harness.task(space=space, metric="loss", mode="min", **task_options or {})
    return make_plan(task(lambda config: {}), Options(**options))


def test_random_search_depends_on_the_seed_alone():
    space = build_space({"x": Float(0, 1)})
    first, again, other = (list(islice(random_search(space, seed), 5)) for seed in (1, 1, 2))
    assert first == again != other


def test_random_search_exhausts_a_skewed_finite_space_without_repeats():
    space = build_space({"a": Integer(1, 60, "log"), "b": Integer(1, 60, "log")})
    drawn = [tuple(values.values()) for values in random_search(space, 0)]
    assert sorted(drawn) == [tuple(values.values()) for values in grid_search(space)]


def test_a_branch_with_nothing_to_vary_is_proposed_once():
    space = build_space({"kind": Choice(["a", "b"]), "x": when(Float(0, 1), kind="b")})
    drawn = list(islice(random_search(space, 0), 50))
    assert len(drawn) == 50
    assert [values for values in drawn if "x" not in values] == [{"kind": "a"}]


def test_a_small_space_shortens_the_run():
    assert plan({"x": Integer(1, 3)}, trials=10).trials == 3


def test_grid_search_covers_the_grid_whatever_the_tasks_own_count():
    assert plan({"x": Integer(1, 70)}, {"trials": 5}, search="grid").trials == 70
    assert plan({"x": Integer(1, 70)}, search="grid", trials=4).trials == 4


def test_tune_grids_are_searched_as_grids():
    assert plan({"x": tune.grid_search(list(range(70)))}).trials == 70


def test_setting_one_parameter_leaves_the_others_draws():
    space = {"a": Float(0, 1), "b": Float(0, 1)}
    free, fixed = list(plan(space).proposals()), list(plan(space, set={"a": 7}).proposals())
    assert fixed == [values | {"a": 7} for values in free]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"search": "grid"}, "grid search needs a step or a list of values for rate"),
        ({"search": "randm"}, "did you mean 'random'"),
        ({"scheduler": "asha"}, "ASHA needs max_steps"),
        ({"set": {"rte": 1}}, "unknown parameter 'rte'; did you mean 'rate'"),
        ({"space": {"rte": 1}}, "unknown parameter 'rte'; did you mean 'rate'"),
        ({"trials": 0}, "trials must be a whole number of at least 1"),
        ({"trials": 10**7}, "at most 1,000,000 trials"),
        ({"time_budget": "soon"}, "'soon' is not a duration"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        plan({"rate": Float(0, 1)}, **options)


@pytest.mark.parametrize(
    ("options", "rungs"),
    [
        ({"max_steps": 30}, {1, 3, 9, 27}),
        ({"max_steps": 27}, {1, 3, 9}),
        ({"max_steps": 30, "grace_period": 5, "reduction_factor": 2}, {5, 10, 20}),
        ({"max_steps": 30, "scheduler": "none"}, set()),
    ],
)
def test_rungs(options, rungs):
    assert plan({}, options).rungs == rungs


@pytest.mark.parametrize("search", ["random", "tpe"])
def test_each_family_is_tried_first(search):
    space = {"kind": Choice(["a"] * 50 + ["b", "c"]), "x": Float(0, 1)}
    drawn = plan(space, {"family": "kind"}, search=search, trials=3).proposals()
    assert [values["kind"] for values in drawn] == ["a", "b", "c"]


@pytest.mark.parametrize(("text", "seconds"), [("90", 90), ("1.5m", 90), ("1h 30m", 5400), (2, 2)])
def test_durations(text, seconds):
    assert to_seconds(text) == seconds
