"""`from_tune` against real Ray Tune, on generated spaces and ways of reporting."""

import json
import random
from collections import Counter
from types import SimpleNamespace

import pytest
from ray import cloudpickle, tune
from ray.tune.search import BasicVariantGenerator
from ray.tune.utils import flatten_dict

import harness

MIXES = 24
GRIDS = [[1, 2], ["a", "b", "c"], [None, 0.5], [[8], [8, 8]], [True, False], range(2)]
SAMPLED = [
    tune.uniform(-1, 1),
    tune.loguniform(1e-4, 1),
    tune.quniform(0, 1, 0.25),
    tune.randint(0, 3),
    tune.qrandint(0, 10, 5),
    tune.lograndint(1, 9),
    tune.choice(["p", "q"]),
]
CONSTANTS = [3, "text", None, [1, 2], {"deep": {"er": 1}}]
# For each way to nest a score: the metric's name, and the result that holds it.
SHAPES = [
    ("loss", lambda score: {"loss": score}),
    ("eval/loss", lambda score: {"eval": {"loss": score}, "train": {"loss": -score}}),
    ("a/b/0", lambda score: {"a": {"b": {0: score, 1: 2.5}, "none": {}}, "note": "text"}),
    ("val/acc", lambda score: {"val/acc": score, "val": {"rows": 7}}),
]
STYLES = ["report", "return", "yield", "report, return", "report, return 0", "yield gaps", "done"]


def generate_space(generator):
    """The space, and its entries by kind and flat name."""
    kinds = {
        "grid": [
            tune.grid_search(g) for g in generator.sample(GRIDS, generator.choice([0, 1, 1, 2]))
        ],
        "sampled": generator.sample(SAMPLED, generator.choice([0, 1, 1, 2])),
        "constant": generator.sample(CONSTANTS, generator.randint(1, 2)),
    }
    space, named = {}, {kind: {} for kind in kinds}
    for kind, entries in kinds.items():
        for number, entry in enumerate(entries):
            path = [*generator.choice([[], [], ["model"], ["model", "head"]]), f"{kind}{number}"]
            place = space
            for group in path[:-1]:
                place = place.setdefault(group, {})
            place[path[-1]] = named[kind]["/".join(path)] = entry
    return space, named


def generate_function(style, shape, sampled):
    """Its results depend on all of the config but the sampled values, which differ by tuner."""

    def results(config):
        flat = flatten_dict(dict(config))
        drawn = {name: flat.pop(name) for name in sampled}
        fixed = json.dumps(flat, sort_keys=True)
        scores = random.Random(fixed).sample(range(1, 100), 3)
        return [shape(s / 8) | {"fixed": fixed, "drawn": json.dumps(drawn)} for s in scores]

    def yielding(config):
        for result in results(config):
            yield from [None, result, {}] if style == "yield gaps" else [result]

    def reporting(config):
        first, second, last = results(config)
        if style != "return":
            tune.report(first)
            tune.report(second | {"done": style == "done"})
        if style.endswith("return"):
            return last
        tune.report(last)
        return 0 if style.endswith("0") else None

    return yielding if style.startswith("yield") else reporting


class Curves(tune.Callback):
    def __init__(self):
        self.by_trial = {}

    def on_trial_result(self, iteration, trials, trial, result, **info):
        self.by_trial.setdefault(trial.trial_id, []).append(flatten_dict(result))


def generate_mix(seed):
    generator = random.Random(seed)
    space, named = generate_space(generator)
    metric, shape = SHAPES[seed % len(SHAPES)]
    return SimpleNamespace(
        space=space,
        named=named,
        metric=metric,
        keys=list(flatten_dict(shape(0))),
        function=generate_function(STYLES[seed % len(STYLES)], shape, list(named["sampled"])),
        mode=generator.choice(["min", "max"]),
        num_samples=generator.randint(1, 2) if named["sampled"] else 1,
    )


@pytest.fixture
def real_tune(shared_ray, tmp_path):
    def fit(mix):
        # Warm workers of earlier runs hold the CPUs, so these trials reserve a little memory alone.
        trainable = tune.with_resources(copy_of(mix.function), {"cpu": 0, "memory": 2**20})
        search = BasicVariantGenerator(random_state=0, max_concurrent=1)
        curves = Curves()
        results = tune.Tuner(
            trainable,
            param_space=mix.space,
            tune_config=tune.TuneConfig(
                metric=mix.metric,
                mode=mix.mode,
                num_samples=mix.num_samples,
                search_alg=search,
                reuse_actors=True,
            ),
            run_config=tune.RunConfig(storage_path=str(tmp_path), verbose=0, callbacks=[curves]),
        ).fit()
        assert not results.errors
        return list(curves.by_trial.values()), results.get_best_result(scope="all")

    return fit


def copy_of(function):
    """`with_resources` marks the very function that it is given."""
    return cloudpickle.loads(cloudpickle.dumps(function))


@pytest.mark.parametrize("seed", range(MIXES))
def test_from_tune_gives_what_tune_gives(sweep, real_tune, seed):
    mix = generate_mix(seed)
    theirs, best = real_tune(mix)
    # With a grid, one pass is the default, as num_samples=1 is Tune's.
    trials = None if mix.named["grid"] and mix.num_samples == 1 else len(theirs)
    task = harness.from_tune(mix.function, space=mix.space, metric=mix.metric, mode=mix.mode)
    run = sweep(task, trials=trials, cpus=1)
    ours = [own.to_dict("records") for _, own in run.history.groupby("trial_id")]

    def counted(curves):
        keys = ["fixed", *mix.keys]
        return Counter(tuple(tuple(step[key] for key in keys) for step in own) for own in curves)

    assert counted(ours) == counted(theirs)
    assert run.leaderboard["score"][0] == {"min": min, "max": max}[mix.mode](
        step[mix.metric] for own in theirs for step in own if step["fixed"] == best.metrics["fixed"]
    )
    for name, domain in mix.named["sampled"].items():
        drawn = [json.loads(own[0]["drawn"])[name] for own in ours]
        assert all(map(domain.is_valid, drawn))
        samples = domain.sample(size=500, random_state=0)
        if len(set(samples)) < 20:
            assert set(drawn) <= set(samples)
        else:
            assert len(set(drawn)) == len(drawn)


def test_the_mixes_cover_grids_alone_and_beside_sampled_values():
    mixes = map(generate_mix, range(MIXES))
    kinds = {(bool(m.named["grid"]), bool(m.named["sampled"]), m.num_samples) for m in mixes}
    assert kinds >= {(True, False, 1), (True, True, 1), (True, True, 2), (False, True, 2)}
