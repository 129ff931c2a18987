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


MIXED = {"a": tune.grid_search([1, 2, 3]), "b": tune.grid_search(["x", "y"]), "c": Float(0, 1)}


@pytest.mark.parametrize("sampled", [Float(0, 1), tune.choice([0, 1]), tune.randint(0, 5)])
@pytest.mark.parametrize(("options", "passes"), [({}, 1), ({"trials": 18, "search": "random"}, 3)])
def test_each_point_of_a_grid_beside_sampled_values_comes_once_a_pass(sampled, options, passes):
    drawn = list(plan(MIXED | {"c": sampled}, **options).proposals())
    points = [(a, b) for a in (1, 2, 3) for b in "xy"]
    assert [(values["a"], values["b"]) for values in drawn] == points * passes
    assert len({values["c"] for values in drawn}) > 1


def test_values_set_in_the_place_of_a_grid_or_a_constant_join_the_grid():
    settings = {"a": Integer(5, 8), "d": Choice([0, 1])}
    drawn = list(plan(MIXED | {"d": 0}, set=settings).proposals())
    assert len({(values["a"], values["b"], values["d"]) for values in drawn}) == len(drawn) == 16


def test_a_grid_may_depend_on_a_grid_but_not_on_a_sampled_value():
    space = MIXED | {"d": when(tune.grid_search([0, 1]), b="x")}
    assert plan(space).trials == 9
    with pytest.raises(InputError, match="grid_search of d depends on b, which is sampled"):
        plan(space | {"b": Choice(["x", "y"])})


def test_a_search_that_would_skip_values_of_a_grid_is_refused():
    with pytest.raises(
        InputError, match=r"'tpe' would not try every value in the grid_search of a"
    ):
        plan(MIXED, search="tpe")


@pytest.mark.parametrize("search", ["random", "grid", "tpe"])
def test_listed_configurations_refuse_a_search(search):
    listed = {"configs": [{"x": 0.5}]}
    for task_options, options in [(listed | {"search": search}, {}), (listed, {"search": search})]:
        with pytest.raises(InputError, match=f"configs=.*search='{search}'"):
            plan({"x": Float(0, 1)}, task_options, **options)


@pytest.mark.parametrize(
    ("sampled", "search", "proposer"),
    [(Float(0, 1), "random", lambda s: random_search(s, 0)), (Choice([0, 1]), "grid", grid_search)],
)
def test_a_run_that_searched_a_grid_as_a_choice_resumes_as_it_began(sampled, search, proposer):
    task = harness.task(space=MIXED | {"c": sampled}, metric="loss", mode="min")(lambda config: {})
    recorded = {"request": {"search": None}, "options": {"search": search}}
    resumed = make_plan(task, Options(trials=12), recorded)
    assert list(resumed.proposals()) == list(islice(proposer(resumed.space), 12))


def test_a_sampled_grid_that_was_passed_as_an_option_extends_in_order(sweep):
    task = harness.task(space=dict.fromkeys(MIXED, 0), metric="loss", mode="min")(
        lambda config: {"loss": config["c"]}
    )
    run = sweep(task, space=MIXED, trials=4)
    board = harness.resume(run, task=task, trials=12, quiet=True).leaderboard
    assert board.sort_values("trial_id")["param_a"].tolist() == [1, 1, 2, 2, 3, 3] * 2


def tied_task(tie_break):
    space = {"n": Integer(0, 5)}
    define = harness.task(
        space=space, metric="gain", mode="max", search="grid", tie_break=tie_break
    )
    costs = [3, None, 1, 2, 0, 1.5]
    return define(lambda config: {"gain": int(config["n"] != 4), "cost": costs[config["n"]]})


def test_ties_break_alike_in_the_leaderboard_the_headline_and_the_progress_line(sweep, capsys):
    run = sweep(task := tied_task("cost"), trials=4, quiet=False)
    assert "(trial 2)" in capsys.readouterr().err.splitlines()[-1]
    harness.resume(run, task=task, trials=6)
    assert "(trial 2)" in capsys.readouterr().err.splitlines()[-1]
    assert run.leaderboard["trial_id"].tolist() == [2, 5, 3, 0, 1, 4]
    assert "Best trial: 2 " in str(run)


def test_a_misspelt_tie_break_is_named(sweep):
    with pytest.raises(InputError, match="tie_break: unknown metric 'cots'; did you mean 'cost'"):
        sweep(tied_task("cots"))
