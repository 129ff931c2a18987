"""Several runs on one pool of workers at once."""

import contextlib
import os
import random
import time

import harness
from harness.commands.provenance import describe_run
from harness.definition.plan import make_plan
from harness.execution.driver.active_run import ActiveRun
from harness.execution.runtime.resources import plan_workers
from harness.execution.session import driver_for
from harness.protocol.budget import Budget
from harness.protocol.search_stage import SearchStage
from harness.results.journal import Journal


def test_two_runs_take_turns_on_the_same_workers_and_keep_their_own_results(shared_ray, tmp_path):
    with contextlib.ExitStack() as stack:
        runs = []
        for number in range(2):
            define = harness.task(
                space={"x": harness.Float(0, 1)}, metric="run", mode="min", trials=6
            )
            plan = make_plan(
                define(
                    lambda config, number=number: (
                        time.sleep(0.6) or {"run": number, "pid": os.getpid(), "at": time.time()}
                    )
                )
            )
            (folder := tmp_path / str(number)).mkdir()
            journal = stack.enter_context(contextlib.closing(Journal(folder)))
            journal.describe(**describe_run(plan, 1))
            runs.append(ActiveRun(plan, plan_workers(plan), journal, folder))
        with driver_for(runs[0]) as driver:
            driver.run([SearchStage(run, Budget(None)).dispatcher for run in runs])
    first, second = (harness.leaderboard(tmp_path / name) for name in "01")
    assert (first["score"].tolist(), second["score"].tolist()) == ([0] * 6, [1] * 6)
    assert second["at"].min() < first["at"].max()
    assert len({*first["pid"], *second["pid"]}) <= os.cpu_count()


def test_warm_workers_leave_the_users_random_numbers_alone(sweep):
    sweep(harness.task(space={}, metric="loss", mode="min")(lambda config: {"loss": 0}))
    # Tune's loop keeps turning in its thread for as long as the session has workers.
    before = random.getstate()
    time.sleep(1)
    assert random.getstate() == before
