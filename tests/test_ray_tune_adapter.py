from pathlib import Path

import pytest
from ray import tune
from ray.tune import report

import harness
from harness.definition.plan import make_plan


def test_a_tune_function_is_pruned_unwound_and_given_its_parameters(sweep, tmp_path):
    def objective(config, offset):
        assert tune.get_checkpoint() is None
        try:
            for step in range(1, 10):
                report({"loss": config["x"] + offset, "step": step})
        finally:
            (tmp_path / tune.get_context().get_trial_id()).write_text(str(step))

    options = {"space": {"x": tune.grid_search([1, 2, 0])}, "max_steps": 9, "repeats": 2}
    task = harness.from_tune(
        tune.with_parameters(objective, offset=10), metric="loss", mode="min", **options
    )
    board = sweep(task, cpus=1).leaderboard.sort_values("trial_id")
    assert board[["status", "score"]].to_numpy().tolist() == [
        ["completed", 11],
        ["pruned", 12],
        ["completed", 10],
    ]
    assert [(tmp_path / name).read_text() for name in "012"] == ["9", "1", "9"]


def as_task(function, space=None, **options):
    space = space or {"x": tune.grid_search([1, 2, 3])}
    return harness.from_tune(function, space=space, metric="loss", mode="min", **options)


def objective(config):
    tune.report({"loss": config["x"]})


class ClassTrainable(tune.Trainable):
    def step(self):
        return {"loss": 0}


@pytest.mark.parametrize(
    ("function", "options", "message"),
    [
        (ClassTrainable, {}, "class Trainables"),
        (tune.with_parameters(ClassTrainable, data=1), {}, "class Trainables"),
        ("PPO", {}, "takes a function, not 'PPO'"),
        (tune.with_resources(lambda config: 0, {"cpu": 2}), {}, "with_resources"),
        (tune.with_parameters(tune.with_resources(lambda c: 0, {"gpu": 1})), {}, "with_resources"),
        (lambda config, data: 0, {}, "with_parameters"),
        (objective, {"num_samples": 3}, "num_samples"),
        (objective, {"space": {"x": tune.sample_from(lambda config: 1)}}, "sample_from"),
        (objective, {"space": {"x": tune.grid_search([{"a": tune.uniform(0, 1)}])}}, "grid_search"),
        (objective, {"space": {"x": tune.grid_search([1, 1])}}, "lists a value twice"),
    ],
)
def test_what_cannot_be_honoured_is_refused_before_the_run(function, options, message):
    with pytest.raises(harness.InputError, match=message):
        make_plan(as_task(function, **options))


def test_a_checkpoint_is_accepted(sweep, tmp_path):
    def saving(config):
        tune.report({"loss": config["x"]}, checkpoint=tune.Checkpoint.from_directory(tmp_path))

    assert sweep(as_task(saving)).count("completed") == 3


@pytest.mark.parametrize("place", ["shared", "named by trial", "trial folder", "never read"])
def test_trials_that_would_read_each_others_files_are_refused(sweep, monkeypatch, tmp_path, place):
    monkeypatch.chdir(tmp_path)
    Path("input.txt").write_text("10")

    def saving(config):
        context = tune.get_context()
        own = {
            "named by trial": Path(f"{context.get_trial_id()}.txt"),
            "trial folder": Path(context.get_trial_dir(), "weights.txt"),
        }
        path = own.get(place, Path("weights.txt"))
        path.write_text(str(config["x"]))
        loaded = config["x"] if place == "never read" else int(path.read_text())
        return {"loss": loaded + int(Path("input.txt").read_text())}

    if place == "shared":
        with pytest.raises(harness.InputError, match=r"'weights.txt'.*working directory"):
            sweep(as_task(saving), cpus=1)
    else:
        assert sweep(as_task(saving), cpus=1).leaderboard["score"].tolist() == [11, 12, 13]


def test_a_lone_number_is_the_metric(sweep):
    def yielding(config):
        yield from (5, config["x"] - 1)

    for function in (yielding, lambda config: config["x"] - 1):
        assert sweep(as_task(function)).leaderboard["score"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("method", ["get_trial_resources", "get_storage"])
def test_parts_of_the_context_that_do_not_exist_here_are_named(sweep, method):
    with pytest.raises(harness.InputError, match=method):
        sweep(as_task(lambda config: getattr(tune.get_context(), method)()))
