"""The driver's decisions, on results fed by hand."""

import contextlib
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import harness
from harness.commands.provenance import describe_run
from harness.definition.plan import Plan, make_plan
from harness.execution.driver.active_run import ActiveRun
from harness.execution.messages import Cause, PackFailed
from harness.protocol.budget import Budget
from harness.protocol.search_stage import SearchStage
from harness.results.journal import Journal, read_files, reading
from harness.search.scheduler import Decision, Scheduler
from harness.trials.records import Status, StepResult, TrialState

DEATH = PackFailed(Cause.DIED, "died", "log")


@pytest.fixture
def start(tmp_path):
    """Starting again goes on from the journal, as a resumed run does."""
    with contextlib.closing(Journal(tmp_path)) as journal:

        def dispatcher(mode="min", trials=4, **options):
            defaults = {"space": {"x": harness.Float(0, 1)}, "metric": "loss", "max_steps": 9}
            define = harness.task(mode=mode, trials=trials, **defaults | options)
            plan = make_plan(define(lambda *arguments: {}))
            journal.describe(**describe_run(plan, 1))
            return SearchStage(ActiveRun(plan, None, journal, tmp_path), Budget(None)).dispatcher

        def read():
            journal.commit()
            return harness.Run(tmp_path)

        yield dispatcher, read


def ids(pack):
    return [member.trial_id for member in pack.members]


def step(trial_id, number, value, status=None):
    state = TrialState(trial_id, status, number, 0.0, value, number)
    return StepResult(state, value, [(0, 0, {"loss": value})])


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
    dispatcher.on_pack_failed("w", DEATH)

    assert ids(dispatcher.assign("w", "node")) == [1]
    assert dispatcher.record("w", [step(1, 1, 2), step(1, 2, 0, Status.COMPLETED)]) == []
    for _ in range(2):
        assert ids(dispatcher.assign("w", "node")) == [2]
        dispatcher.on_pack_failed("w", DEATH)

    assert dispatcher.progress.remaining == 0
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
        sizes.append(len(pack.members))
        ended = [TrialState(trial_id, Status.COMPLETED, 1, seconds, 0.0) for trial_id in ids(pack)]
        dispatcher.record("w", list(map(StepResult, ended)))
    assert (sizes[0], sum(sizes)) == (1, 1000)
    assert max(sizes) in largest


def test_families_share_no_pack_and_no_rung(start):
    space = {"kind": harness.Choice(["a", "b"]), "x": harness.Integer(0, 1)}
    dispatcher = start[0](space=space, family="kind", search="grid", pack_size=4)
    assert (ids(dispatcher.assign("v", "node")), ids(dispatcher.assign("w", "node"))) == (
        [0, 1],
        [2, 3],
    )
    assert dispatcher.record("v", [step(0, 1, 1), step(1, 1, 2)]) == [1]
    assert dispatcher.record("w", [step(2, 1, 50), step(3, 1, 60)]) == [3]


def test_the_folds_of_a_single_step_go_to_different_workers(start, monkeypatch):
    heard = []
    monkeypatch.setattr(
        harness.Searcher, "on_trial_result", lambda _, *result: heard.append(result)
    )
    rows = np.arange(20.0)
    options = {"data": lambda: (rows[:, None], rows), "validation": harness.KFold(2)}
    dispatcher, read = start[0](trials=1, max_steps=1, **options), start[1]
    assert [dispatcher.assign(worker, "node").fold for worker in "vw"] == [0, 1]
    for worker, fold, loss in (("w", 1, 5), ("v", 0, 1)):
        done = TrialState(0, Status.COMPLETED, 1, 2.0, loss, 1)
        dispatcher.record(worker, [StepResult(done, loss, [(fold, 0, {"loss": loss})])])
    assert read().leaderboard.loc[0, ["score", "score_std", "seconds"]].tolist() == [3, 2, 4]
    assert read().history["loss"].tolist() == [1, 5]
    assert heard == [(0, 1, 3)]


def sizes_given(dispatcher, *gpu_mibs):
    return [len(dispatcher.assign(str(n), "node", mib).members) for n, mib in enumerate(gpu_mibs)]


def test_a_gpu_pack_fills_free_memory_and_a_cpu_pack_keeps_its_size(start):
    dispatcher = start[0](trials=3000, pack_size=4, gpu_mib=10, repeats=2)
    assert sizes_given(dispatcher, None, 2000, None, 0, 600) == [4, 100, 4, 4, 30]


def test_a_gpu_takes_the_family_that_gains_from_it(start):
    space = {"kind": harness.Choice(["trees", "net"]), "x": harness.Float(0, 1)}
    dispatcher = start[0](space=space, family="kind", trials=200, pack_size=4, gpu_mib={"net": 1})
    orders = [dispatcher.assign(worker, "node", 5000) for worker in "vw"]
    assert [{member.config["kind"] for member in o.members} for o in orders] == [{"net"}, {"trees"}]
    assert (len(orders[0].members) > 50, len(orders[1].members)) == (True, 4)


def test_a_pack_that_runs_out_of_memory_is_halved_until_one_alone_fails(start):
    dispatcher, sizes = start[0](trials=8, pack_size=8), []
    while not dispatcher.progress.ended:
        sizes.append(len(dispatcher.assign("w", "node", 0).members))
        dispatcher.on_pack_failed("w", PackFailed(Cause.OUT_OF_MEMORY, "full"))
    assert sizes == [8, 4, 2, 1]
    assert sizes_given(dispatcher, None) == [1] and dispatcher.progress.ended == {"failed": 1}


def test_a_lost_node_is_never_the_fault_of_its_trials(start):
    dispatcher = start[0](trials=2, pack_size=2)
    for _ in range(5):
        assert ids(dispatcher.assign("w", "node")) == [0, 1]
        dispatcher.on_pack_failed("w", PackFailed(Cause.NODE_LOST, "gone"))
    assert dispatcher.progress.remaining == 2


@pytest.mark.parametrize(("seconds", "shared"), [(0.0001, True), (0.1, False)])
def test_only_trials_that_cost_nothing_share_a_question(start, seconds, shared):
    dispatcher = start[0]()
    assert dispatcher.assign("w", "node").interleaved == 1
    dispatcher.record("w", [StepResult(TrialState(0, Status.COMPLETED, 9, seconds, 0.0))])
    assert (dispatcher.assign("w", "node").interleaved > 1) == shared


def test_a_late_pack_reruns_singly_and_a_late_trial_times_out(start):
    dispatcher, read = start[0](trials=2, pack_size=2), start[1]
    dispatcher.spec = replace(dispatcher.spec, timeout=10)
    dispatcher.assign("w", "node")
    assert [dispatcher.time_out_if_late("w", seconds) for seconds in (9, 11)] == [False, True]
    assert ids(dispatcher.assign("w", "node")) == [0]
    assert dispatcher.time_out_if_late("w", 11)
    assert read().leaderboard["status"].tolist() == ["timed_out"]


@settings(
    max_examples=30,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(
    curves=st.lists(st.lists(st.integers(0, 9), min_size=9, max_size=9), min_size=2, max_size=8),
    breaks=st.sets(st.integers(0, 40)),
    search=st.sampled_from(["random", "tpe"]),
)
def test_replaying_the_journal_at_any_point_changes_no_decision(start, curves, breaks, search):
    def search_with(breaks):
        def fresh():
            return start[0](trials=len(curves), search=search, pack_size=1)

        journal, reports = start[0]().run.journal, 0
        for table in ("trials", "standings", "steps", "rungs"):
            journal.db.execute(f"DELETE FROM {table}")
        dispatcher = fresh()
        while pack := dispatcher.assign("w", "node"):
            [trial] = ids(pack)
            for number, value in enumerate(curves[trial], start=1):
                status = Status.COMPLETED if number == 9 else None
                stopped = dispatcher.record("w", [step(trial, number, value, status)])
                if (reports := reports + 1) in breaks:
                    dispatcher = fresh()
                if stopped or reports in breaks:
                    break
        run = start[1]()
        return run.leaderboard[["trial_id", "status", "steps"]].to_dict(), run.history.to_dict()

    assert search_with(breaks) == search_with(set())


def test_a_paused_trial_gives_up_its_worker_and_runs_again_last(start, monkeypatch):
    class PausesOnce(Scheduler):
        rungs, paused = frozenset([1]), False

        def on_trial_result(self, trial_id, family, step, value):
            decision, self.paused = Decision.CONTINUE if self.paused else Decision.PAUSE, True
            return decision

    monkeypatch.setattr(Plan, "scheduler", lambda plan: PausesOnce())
    dispatcher, read, order = start[0](trials=2), start[1], []
    while pack := dispatcher.assign("w", "node"):
        [trial] = ids(pack)
        order.append(trial)
        if not dispatcher.record("w", [step(trial, 1, 5)]):
            dispatcher.record("w", [step(trial, 2, 4, Status.COMPLETED)])
    assert order == [0, 1, 0]
    assert (read().count("completed"), len(read().history), dispatcher.progress.running) == (
        2,
        4,
        0,
    )


def test_a_callback_sees_a_result_and_its_files_only_once_they_are_committed(start, tmp_path):
    dispatcher, seen = start[0](), []

    def callback(progress, results):
        with reading(tmp_path) as db:
            seen.append(([each.value for each in results], read_files(db, "trials/")))

    dispatcher.run.callbacks = [callback]
    dispatcher.assign("w", "node")
    result = step(0, 1, 5)
    result.state.files = {"trials/0/notes": b"text"}
    dispatcher.record("w", [result])
    assert seen == []
    dispatcher.commit()
    assert seen == [([5], {"trials/0/notes": b"text"})]
