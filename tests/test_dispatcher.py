"""The driver's decisions, on results fed by hand."""

import contextlib

import pytest

import harness
from harness.definition.plan import make_plan
from harness.execution.dispatcher import Dispatcher
from harness.results.journal import Journal
from harness.results.provenance import describe_run
from harness.results.records import Standing, Status, Update


@pytest.fixture
def start(tmp_path):
    with contextlib.closing(Journal(tmp_path)) as journal:

        def dispatcher(mode="min", trials=4, **options):
            define = harness.task(
                space={"x": harness.Float(0, 1)}, metric="loss", mode=mode, max_steps=9, **options
            )
            plan = make_plan(define(lambda config: {}), trials=trials)
            journal.describe(**describe_run(plan, 1, True))
            return Dispatcher(plan, journal, workers=1)

        def read():
            journal.commit()
            return harness.Run(tmp_path)

        yield dispatcher, read


def step(trial_id, number, value, status=None):
    standing = Standing(trial_id, status, number, 0.0, value, number)
    return Update(standing, value, [(0, 0, {"loss": value})])


@pytest.mark.parametrize(("mode", "stopped"), [("min", [1, 3]), ("max", [2, 3])])
def test_asha_judges_each_member_and_spares_the_first(start, mode, stopped):
    dispatcher = start[0](mode, pack_size=4)
    dispatcher.assign("w", "node")
    updates = [step(trial, 1, value) for trial, value in enumerate([5, 6, 1, 5])]
    assert dispatcher.record("w", updates) == stopped


def test_a_diverged_member_moves_no_rung(start):
    dispatcher = start[0](pack_size=4)
    dispatcher.assign("w", "node")
    updates = [step(0, 1, -float("inf"), Status.DIVERGED), step(1, 1, 5), step(2, 1, 4)]
    assert dispatcher.record("w", updates) == []


def test_only_rungs_prune(start):
    dispatcher = start[0](pack_size=4)
    dispatcher.assign("w", "node")
    assert dispatcher.record("w", [step(0, 2, 1), step(1, 2, 99)]) == []


def test_a_dead_pack_reruns_singly_and_keeps_no_row_twice(start):
    dispatcher, read = start[0](trials=3, pack_size=3), start[1]
    dispatcher.assign("w", "node")
    dispatcher.record("w", [step(0, 1, 3, Status.COMPLETED), step(1, 1, 2), step(2, 1, 1)])
    dispatcher.abandon("w", "died", "log")

    assert [member.trial_id for member in dispatcher.assign("w", "node")] == [1]
    assert dispatcher.record("w", [step(1, 1, 2), step(1, 2, 0, Status.COMPLETED)]) == []
    assert [member.trial_id for member in dispatcher.assign("w", "node")] == [2]
    dispatcher.abandon("w", "died", "log")

    assert dispatcher.tally.remaining == 0
    assert read().leaderboard[["trial_id", "status"]].to_numpy().tolist() == [
        [1, "completed"],
        [0, "completed"],
        [2, "failed"],
    ]
    assert read().history[["trial_id", "step"]].to_numpy().tolist() == [[0, 1], [1, 1], [1, 2]]


@pytest.mark.parametrize(("seconds", "largest"), [(0.001, range(100, 1001)), (5.0, [1])])
def test_plain_packs_are_sized_from_measured_time(start, seconds, largest):
    dispatcher, sizes = start[0](trials=1000), []
    while pack := dispatcher.assign("w", "node"):
        sizes.append(len(pack))
        ended = [Standing(member.trial_id, Status.COMPLETED, 1, seconds, 0.0) for member in pack]
        dispatcher.record("w", list(map(Update, ended)))
    assert (sizes[0], sum(sizes)) == (1, 1000)
    assert max(sizes) in largest
