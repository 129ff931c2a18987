"""Runs that a time budget, an interruption or a bug left unfinished."""

import contextlib
import os
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import SGDRegressor

import harness
from harness.protocol.budget import Budget

UNFINISHED = Path(__file__).parent / "fixtures/format-1-unfinished"
X = np.random.default_rng(0).normal(size=(80, 2))
QUIET = {"cpus": 1, "quiet": True}


@pytest.fixture
def stall(tmp_path, monkeypatch):
    """Make a task that hangs at a given call, and let the time budget run out right then."""
    calls, stalled, at = tmp_path / "calls", tmp_path / "stalled", tmp_path / "at"

    def seconds_left(budget):
        return np.inf if budget.seconds is None else -1 if stalled.exists() else 1000

    monkeypatch.setattr(Budget, "seconds_left", seconds_left)

    def make(call, **options):
        def descend(config, split):
            with calls.open("a") as file:
                file.write(".")
            time.sleep(0.06)  # so that each result is sent before the next call
            if calls.stat().st_size == int(at.read_text()):
                stalled.touch()
                time.sleep(600)
            model = SGDRegressor(alpha=config["alpha"], random_state=config.seed, max_iter=3)
            return {"model": model.fit(split.x_train, split.y_train)}

        at.write_text(str(call))
        calls.write_text("")
        stalled.unlink(missing_ok=True)
        options |= {"data": lambda: (X, X[:, 0]), "scorer": harness.metrics.mse, "seeds": 3}
        space = {"alpha": harness.Float(0, 0.01)}
        return harness.task(space=space, metric="mse", mode="min", trials=4, **options)(descend)

    return make


def run_or_its_failure(call, *arguments, **options):
    try:
        return call(*arguments, **options), ""
    except harness.RunFailed as error:
        return error.run, str(error)


# With 3 finalists and 3 seeds: 4 calls to search, 9 to rerun, 6 to probe and 9 to refit.
@pytest.mark.parametrize(
    ("call", "has_model"),
    [(3, False), (5, False), (9, False), (15, False), (20, False), (24, True)],
    ids=["search", "first rerun", "later rerun", "probe", "first refit", "later refit"],
)
def test_resume_finishes_what_a_time_budget_cut(sweep, stall, call, has_model):
    cut, failure = run_or_its_failure(sweep, stall(call), cpus=1, time_budget=1000)
    assert (cut.path / "model/model.json").exists() == has_model
    assert ("the time budget cut the winner's refit" in failure) != has_model
    assert "The time budget cut the final stage short" in str(cut)
    resumed = harness.resume(cut, task=stall(0), **QUIET)
    whole = sweep(stall(0), cpus=1)
    pd.testing.assert_frame_equal(resumed.final, whole.final)
    assert set(resumed.leaderboard["status"]) == {"completed"}
    assert np.array_equal(*(harness.load_model(run).predict(X) for run in (resumed, whole)))
    assert "budget" not in str(resumed).partition("Run folder")[0]


@pytest.mark.parametrize(("call", "seeds"), [(6, 0), (9, 1), (12, 2)])
def test_finalists_are_compared_on_the_seeds_that_all_of_them_finished(sweep, stall, call, seeds):
    run, _ = run_or_its_failure(sweep, stall(call), cpus=1, time_budget=1000)
    final = run.final
    assert final["fresh_seeds"].tolist() == [seeds] * 3
    assert (final["validation_mean"] == final["search_score"]).tolist() == [not seeds] * 3
    assert ("ranked by their search scores" in str(run)) == (not seeds)
    assert "does not depend on the seed" not in str(run)


@pytest.mark.parametrize("call", [2, 6, 18], ids=["search", "rerun", "refit"])
def test_an_extension_keeps_the_earlier_result_until_it_has_a_new_model(sweep, stall, call):
    run = sweep(stall(0), cpus=1)
    files = {path: path.read_bytes() for path in run.path.glob("model/*")}
    final, refits = run.final, run.refits
    harness.resume(run, task=stall(call), trials=6, time_budget=1000, **QUIET)
    pd.testing.assert_frame_equal(run.final, final)
    pd.testing.assert_frame_equal(run.refits, refits)
    pd.testing.assert_frame_equal(pd.read_parquet(run.path / "final.parquet"), final)
    assert {path: path.read_bytes() for path in run.path.glob("model/*")} == files
    for shown in (str(run), (run.path / "report.html").read_text()):
        assert "from an earlier final stage" in shown

    harness.resume(run, task=stall(0), **QUIET)
    pd.testing.assert_frame_equal(run.final, sweep(stall(0), trials=6, cpus=1).final)
    assert run.info["earlier_test_scorings"] == 1
    assert harness.load_model(run).card["trial_id"] == run.final["trial_id"][0]
    assert "from an earlier final stage" not in (run.path / "report.html").read_text()


def test_a_budget_stops_a_loader_that_would_outlast_it(sweep):
    define = harness.task(space={}, metric="loss", mode="min", data=lambda: time.sleep(600))
    with pytest.raises(harness.RunFailed, match="ran out while the data was read"):
        sweep(define(lambda config, split: {}), time_budget=1)


def test_a_summarize_that_the_budget_cuts_costs_no_result_and_resume_adds_it(
    sweep, tmp_path, monkeypatch
):
    def seconds_left(budget):
        has_begun = (tmp_path / "history.parquet").exists()
        return -9 if has_begun and harness.Run(tmp_path).count("completed") else 99

    def summarize(run):
        time.sleep(600 * is_slow)
        return {"note": "added"}

    define = harness.task(space={}, metric="loss", mode="min", summarize=summarize)
    task, is_slow = define(lambda config: {"loss": 0}), True
    monkeypatch.setattr(Budget, "seconds_left", seconds_left)
    run = sweep(task, time_budget=99, out=tmp_path)
    assert run.count("completed") == 1 and "cut by the time budget" in str(run)
    monkeypatch.undo()
    is_slow = False
    assert harness.resume(run, task=task, quiet=True).info["summary"] == {"note": "added"}


BUGGY = """
    import harness

    @harness.task(space={"x": harness.Float(0, 1)}, metric="loss", mode="min", pack_size=4)
    def losses(configs):
        return [{"loss": None if c.trial_id in (0, 5) else c["x"]} for c in configs]
"""


def test_a_trial_without_a_metric_fails_alone_and_runs_again_after_a_fix(sweep, write):
    run = sweep(write("task.py", BUGGY), trials=10)
    before = run.leaderboard.set_index("trial_id")
    assert sorted(before.query("status == 'failed'").index) == [0, 5]
    assert "must be a number, not None" in before["error"][0]

    write("task.py", BUGGY.replace("None", "2.0"))
    with pytest.raises(harness.InputError, match="--allow-new-code"):
        harness.resume(run)
    after = harness.resume(run, allow_new_code=True, **QUIET).leaderboard.set_index("trial_id")
    assert after["score"].to_dict() == before["score"].fillna(2).to_dict()
    assert [change["trials_kept"] for change in run.info["code_changes"]] == [8]
    assert "8 trials ended before the task's code was changed" in str(run)
    assert len(harness.resume(run, trials=11, **QUIET).leaderboard) == 11


SCRIPT = """
import os, signal, sys, time
import harness

@harness.task(space={"x": harness.Float(0, 1)}, metric="loss", mode="min", trials=3)
def bowl(config):
    if config.trial_id == 1 and os.path.exists("driver"):
        os.kill(int(open("driver").read()), signal.SIGTERM)
        os.remove("driver")
        time.sleep(60)
    return {"loss": config["x"]}

def main():
    open("driver", "w").write(str(os.getpid()))
    harness.run(bowl, cpus=1, out="my run")
"""


def test_the_command_that_an_interrupted_script_prints_resumes_it(write, cli, tmp_path):
    write("script.py", SCRIPT + 'if __name__ == "__main__":\n    main()\n')
    done = subprocess.run([sys.executable, "script.py"], cwd=tmp_path, capture_output=True)
    cli(*shlex.split(re.findall("harness (resume .*)", done.stderr.decode())[-1]))
    assert harness.Run(tmp_path / "my run").count("completed") == 3


@pytest.mark.parametrize(
    ("ending", "arguments", "is_found"),
    [
        ('if __name__ == "__main__":\n    show()', [], True),
        ("show()", [], False),
        ('if __name__ == "__main__":\n    show()', ["--scale=2"], False),
        ('if __name__ == "__main__":\n    time = None\n    show()', [], False),
    ],
    ids=["guarded", "would start a run", "has arguments", "sets a global in the guard"],
)
def test_a_script_is_recorded_only_if_loading_it_gives_the_same_task(
    write, ending, arguments, is_found
):
    show = "from harness.definition.scripts import reference_to\n"
    show += "def show():\n    print(reference_to(bowl))\n"
    script = write("script.py", SCRIPT + show + ending)
    printed = subprocess.check_output([sys.executable, script, *arguments], text=True).strip()
    assert printed == (f"{script}:bowl" if is_found else "None")


def test_a_run_of_a_task_object_prints_the_python_call_that_resumes_it(sweep):
    driver = os.getpid()
    task = harness.task(space={}, metric="loss", mode="min")(
        lambda config: os.kill(driver, signal.SIGTERM) or time.sleep(60)
    )
    with pytest.raises(harness.Interrupted, match=r"harness\.resume\('.*', task=\.\.\.\)"):
        sweep(task)


def test_resuming_a_read_only_folder_gives_one_line(sweep, write):
    run = sweep(write("task.py", BUGGY), trials=2)
    subprocess.run(["chmod", "-R", "a-w", run.path], check=True)
    as_user = ["setpriv", "--bounding-set", "-dac_override"] * (os.geteuid() == 0)
    command = [*as_user, sys.executable, "-m", "harness", "resume", run.path]
    done = subprocess.run(command, capture_output=True, text=True)
    subprocess.run(["chmod", "-R", "u+w", run.path], check=True)
    assert done.returncode == 2
    assert re.fullmatch(r"error: cannot write to .*\n", done.stderr)


@pytest.mark.parametrize("name", ["interrupted-search", "interrupted-refit", "budget-cut-refit"])
def test_an_unfinished_run_of_format_1_resumes_to_a_model(sweep, tmp_path, name):
    shutil.copy(UNFINISHED / f"{name}.sqlite", tmp_path / "journal.sqlite")
    run, task = harness.Run(tmp_path), UNFINISHED / "task.py"
    before = run.leaderboard.query("status == 'completed'").set_index("trial_id")["seconds"]
    assert run.info["format_version"] == 1 and "Run folder" in str(run)

    harness.resume(run, task=task, **QUIET)
    assert run.leaderboard.set_index("trial_id")["seconds"][before.index].equals(before)
    pd.testing.assert_frame_equal(run.final, sweep(task).final)
    assert harness.load_model(run).predict(X).shape == (80,)
    with contextlib.closing(sqlite3.connect(tmp_path / "journal.sqlite")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (run.info["format_version"],) == (2,)
