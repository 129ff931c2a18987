"""Searchers and schedulers on recorded curves, with no workers and no journal."""

import json
import time

import numpy as np
import pytest
from ray.tune.schedulers import ASHAScheduler

import harness
from harness.json_text import to_json
from harness.search.asha import Asha
from harness.search.policy import SearchPolicy
from harness.search.scheduler import Decision, Scheduler
from harness.space.codec import ValueCodec
from harness.space.from_python import build_space

SPACE = build_space({"x": harness.Float(0, 1)})


class Halving(harness.Searcher):
    """Each trial gets half the value of the best so far."""

    best = 1.0

    def suggest(self, trial_id):
        return {"x": self.best / 2}

    def on_trial_complete(self, state):
        self.best = min(self.best, state.score)


def policy(scheduler=None, total=50):
    return SearchPolicy(Halving(SPACE, 0, "min"), scheduler or Scheduler(), total)


@pytest.mark.parametrize("mode", ["min", "max"])
def test_asha_stops_the_trials_that_tunes_own_scheduler_stops(mode):
    ours = policy(Asha(mode, max_steps=10, grace_period=1, reduction_factor=3))
    theirs = ASHAScheduler("step", "value", mode, max_t=10, grace_period=1, reduction_factor=3)
    stopped = 0
    for trial, curve in zip(
        ours.next_trials(50), np.random.default_rng(0).random((50, 9)), strict=True
    ):
        theirs.on_trial_add(None, tunes := type("Trial", (), {"trial_id": trial.trial_id}))
        for step, value in enumerate(curve, start=1):
            stops = theirs.on_trial_result(None, tunes, {"step": step, "value": value}) == "STOP"
            assert (ours.on_trial_result(trial, step, value) == Decision.STOP) == stops
            if stops:
                stopped += 1
                break
    assert 30 < stopped < 50


def test_a_searcher_that_learns_is_asked_for_one_trial_after_the_deadline():
    assert len(policy().next_trials(20, deadline=time.monotonic() - 1)) == 1
    assert len(policy().next_trials(20)) == 20


def test_every_kind_of_choice_comes_back_from_the_journals_text():
    choices = [lambda: 1, lambda: 2, (1, 2), [1, 2], None, True, 1, 1.0, "1", np.int64(1), {3: 4}]
    codec = ValueCodec(build_space({"c": harness.Choice(choices), "x": harness.Float(0, 1)}))
    for choice in choices:
        values = {"c": choice, "x": 0.1}
        params, indices = json.loads(to_json([values, codec.choice_indices(values)]))
        assert codec.decode(params, indices)["c"] is choice
    assert codec.decode({"c": "<lambda>"}, None) is None


def test_a_searcher_of_ones_own_runs_and_resumes(sweep):
    define = harness.task(space={"x": harness.Float(0, 1)}, metric="x", mode="min", search=Halving)
    task = define(lambda config: config)
    run = harness.resume(sweep(task, trials=2, cpus=1), task=task, trials=4, cpus=1, quiet=True)
    assert run.leaderboard["score"].tolist() == [1 / 16, 1 / 8, 1 / 4, 1 / 2]
    assert run.info["options"]["search"] == "Halving"


@pytest.mark.parametrize(
    ("values", "message"),
    [({"ex": 1}, "did you mean 'x'"), ({}, "no value for x"), ([1], "must return a dict")],
)
def test_a_suggestion_that_is_no_config_is_refused(sweep, values, message):
    class Wrong(harness.Searcher):
        def suggest(self, trial_id):
            return values

    define = harness.task(space={"x": harness.Float(0, 1)}, metric="x", mode="min", search=Wrong)
    with pytest.raises(harness.InputError, match=f"Wrong.suggest.*{message}"):
        sweep(define(lambda config: config))
