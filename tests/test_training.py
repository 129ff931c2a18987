"""A pack inside a worker, with the driver's replies given by hand."""

import math
import random
from dataclasses import replace

import numpy as np
import pytest

from harness import Split
from harness.execution.messages import Pack, PackMember, TrainingSpec
from harness.execution.worker.training import train_pack
from harness.execution.worker_log import WorkerLog
from harness.trials.objective import MetricError

SPEC = TrainingSpec(trainable=None, packed=False, splits={}, metric="loss", mode="min")


@pytest.fixture
def train(tmp_path):
    def run(trainable, members=1, stop=(), **options):
        updates = []

        def send(batch):
            updates.extend(batch)
            return stop

        spec = replace(SPEC, trainable=trainable, **options)
        pack = Pack([PackMember(i, {"x": i}) for i in range(members)], seed=0)
        train_pack(spec, pack, send, WorkerLog(tmp_path, "0"))
        return {update.state.trial_id: update.state for update in updates}

    return run


def curve(*losses):
    return lambda config: ({"loss": loss, "at": step} for step, loss in enumerate(losses, 1))


def test_score_step_and_other_metrics_all_come_from_the_best_step(train):
    state = train(curve(3, 1, 1, 2))[0]
    assert (state.status, state.score, state.steps) == ("completed", 1, 4)
    assert (state.best_step, state.best_metrics) == (2, {"at": 2})
    assert train(curve(3, 1, 5, 2), mode="max")[0].best_step == 3


def test_patience_and_max_steps_complete_a_trial(train):
    assert train(curve(2, 1, 1, 3, 0), patience=2)[0].steps == 4
    assert train(curve(5, 4, 3, 2), max_steps=2)[0].score == 4


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_metric_that_is_not_finite_diverges(train, bad):
    state = train(curve(2, bad, 0))[0]
    assert (state.status, state.steps, state.score) == ("diverged", 2, 2)


def test_only_the_objective_can_diverge(train):
    assert train(lambda config: {"loss": 1, "precision": math.nan})[0].status == "completed"


def test_numpy_values_become_plain(train):
    state = train(lambda config: {"loss": np.float32(0.5), "n": np.int64(3), "why": "ok"})[0]
    assert (state.score, state.best_metrics) == (0.5, {"n": 3, "why": "ok"})


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"los": 1, "acc": 2}, "'loss' is missing; the keys were: 'los', 'acc'"),
        ({"loss": "0.5"}, "'loss' must be a number, not '0.5'"),
        ({"loss": None}, "must be a number"),
        (0.5, "must return or yield a dict"),
        (None, "must return or yield a dict"),
    ],
)
def test_an_unusable_result_fails_its_trial(train, result, message):
    state = train(lambda config: result)[0]
    assert state.status == "failed" and message in state.error


def test_stopping_a_trial_closes_its_generator(train):
    closed_at = []

    def trainable(config):
        try:
            for step in range(1, 10):
                yield {"loss": 1 / step}
        finally:
            closed_at.append(step)

    train(trainable, stop=[0], rungs=frozenset([1]))
    assert closed_at == [1]


@pytest.mark.parametrize("error", [ValueError("no"), SystemExit("no")])
def test_a_member_that_raises_fails_alone(train, error):
    def trainable(config):
        if config["x"] == 1:
            raise error
        return {"loss": 0}

    standings = train(trainable, members=3)
    assert [s.status for s in standings.values()] == ["completed", "failed", "completed"]
    assert standings[1].error == f"{type(error).__name__}: no"


def test_a_pack_loses_its_stopped_and_diverged_members(train):
    seen = []

    def trainable(configs):
        while True:
            seen.append([config.trial_id for config in configs])
            yield [{"loss": math.nan if c["x"] == 2 else -len(seen)} for c in configs]

    train(trainable, members=4, packed=True, max_steps=3, stop=[1], rungs=frozenset([1]))
    assert seen == [[0, 1, 2, 3], [0, 3], [0, 3]]


def test_a_pack_must_answer_for_every_member(train):
    with pytest.raises(MetricError, match="one dict for each of the 2 configs"):
        train(lambda configs: [{"loss": 0}], members=2, packed=True)


def test_folds_and_repeats_advance_in_lockstep_and_are_averaged(train):
    pack = []

    def trainable(config, split):
        for step, loss in enumerate([[4, 0, 9], [0, 2]][split.fold], 1):
            pack.append(step)
            yield {"loss": loss}

    splits = [Split(None, None, None, None, fold=fold) for fold in range(2)]
    state = train(trainable, splits={None: splits}, repeats=2)[0]
    assert pack == [1] * 4 + [2] * 4 + [3] * 2
    assert (state.score, state.best_step, state.steps) == (1, 2, 3)
    assert state.best_metrics == {"score_std": 1}


def test_seeds_differ_by_trial_and_repeat_but_batches_by_repeat_alone(train):
    seen = []

    def trainable(config):
        seen.append((config.seed, config.batch_seed, random.random(), np.random.rand()))
        return {"loss": 0}

    train(trainable, members=2, repeats=2)
    assert [len(set(column)) for column in zip(*seen, strict=True)] == [4, 2, 4, 4]
    train(trainable, members=1, repeats=2)
    assert seen[4:] == seen[:2]


def test_a_member_that_says_it_is_done_leaves_its_pack(train):
    def trainable(configs):
        for step in range(1, 4):
            yield [{"loss": -step, "done": config["x"] == step} for config in configs]

    standings = train(trainable, members=3, packed=True).values()
    assert [(s.status, s.steps) for s in standings] == [("completed", n) for n in (3, 1, 2)]


def test_a_refit_is_judged_at_its_last_step(train):
    assert train(curve(1, 0, 5, 9), scores_last_step=True, max_steps=3)[0].score == 5


@pytest.mark.parametrize("interleaved", [1, 3])
def test_sharing_a_question_changes_no_curve_and_no_stop(tmp_path, interleaved):
    taken, updates = [], []

    def trainable(config):
        for step in range(1, 5):
            taken.append((config.trial_id, step))
            yield {"loss": random.random() + np.random.rand()}

    def curves(pack, stop):
        spec = replace(SPEC, trainable=trainable, rungs=frozenset({1, 3}))

        def send(batch):
            updates.extend(batch)
            return {update.state.trial_id for update in batch} & set(stop)

        train_pack(spec, pack, send, WorkerLog(tmp_path, "0"))
        found = {(u.state.trial_id, u.state.steps): u.value for u in updates if u.rows}
        updates.clear()
        return found

    pack = Pack([PackMember(i, {}) for i in range(3)], seed=0)
    shared = curves(replace(pack, interleaved=interleaved), stop=[1])
    assert sorted(taken) == sorted(shared) and len(taken) == 4 + 1 + 4
    assert shared.items() <= curves(pack, stop=[]).items()
