"""Going on with a run, and the faults that make it necessary."""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from sklearn.linear_model import SGDRegressor

import harness
from benchmarks.soak import soak
from benchmarks.soak_budgets import soak_stage
from harness.results.folder import write_views
from harness.results.journal import Journal

FIXTURE = Path(__file__).parent / "fixtures/format-1"
VARYING = ["seconds", "ended_at", "node"]
TASK = """
    import numpy as np
    import harness
    from scale import SCALE

    def load():
        rows = np.loadtxt(__file__.replace("task.py", "rows.txt"))
        return rows[:, None], rows

    @harness.task(space="space.yaml", metric="loss", mode="min", max_steps=9, data=load, seeds=2)
    def bowl(config, split):
        if config["x"] > 0.9:
            raise ValueError(f"too big, with seed {config.seed}")
        for step in range(1, 10):
            yield {"loss": SCALE * config["x"] ** 2 + np.random.rand() / step + split.y_val.mean()}
"""


@pytest.fixture
def project(write):
    write("project/scale.py", "SCALE = 3")
    write("project/rows.txt", "\n".join(map(str, range(20))))
    write("project/space.yaml", "x: {type: float, min: -1, max: 1}")
    return write("project/task.py", TASK)


def define(**options):
    defaults = {"space": {"x": harness.Float(-1, 1)}, "metric": "loss", "mode": "min"}
    return harness.task(**defaults | options)


def assert_same_results(first, second):
    pd.testing.assert_frame_equal(
        *(run.leaderboard.drop(columns=VARYING) for run in (first, second))
    )
    pd.testing.assert_frame_equal(first.history, second.history)
    pd.testing.assert_frame_equal(first.final, second.final)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "scheduler", "kills"),
    [
        ("plain", "asha", ["SIGKILL", "SIGINT"]),
        ("packed", "none", ["worker"]),
        ("folded", "none", ["SIGTERM", "SIGKILL"]),
    ],
)
def test_a_short_soak(task, scheduler, kills):
    assert soak(task, scheduler, kills).landed.total() == len(kills)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stage", "number"), [("confirm", signal.SIGKILL), ("refit", signal.SIGINT)]
)
def test_a_short_soak_of_a_time_budget_and_an_extension(stage, number):
    soak_stage(stage, signals=(number,))  # which asserts what the folder holds at each point


def test_a_moved_run_extends_to_what_a_longer_run_gives(sweep, project, tmp_path):
    first = sweep(project, trials=12, cpus=1)
    before = first.leaderboard.set_index("trial_id").drop(columns="rank")
    moved = shutil.move(first.path, tmp_path / "a deep/and spaced/päth")
    extended = harness.resume(moved, trials=30, cpus=1, quiet=True)
    assert_same_results(extended, sweep(project, trials=30, cpus=1))
    after = extended.leaderboard.set_index("trial_id")
    pd.testing.assert_frame_equal(after.loc[before.index, list(before)], before)
    with pytest.raises(harness.InputError, match="has begun 30 trials"):
        harness.resume(moved, trials=5)


@pytest.mark.parametrize("stage", ["confirm", "refit"])
def test_the_final_stage_resumes_and_keeps_what_it_had(sweep, tmp_path, stage):
    x = np.random.default_rng(0).normal(size=(60, 2))
    armed, driver, calls = tmp_path / "armed", os.getpid(), tmp_path / "calls"

    options = {"scorer": harness.metrics.mse, "trials": 3, "seeds": 3, "refit_on": "all"}

    @define(data=lambda: (x, x[:, 0]), **options)
    def task(config, split):
        with calls.open("a") as file:
            file.write(".")
        time.sleep(0.06)
        if armed.exists() and calls.stat().st_size == {"confirm": 7, "refit": 16}[stage]:
            os.kill(driver, 2)
            time.sleep(60)
        model = SGDRegressor(alpha=abs(config["x"]), random_state=config.seed)
        return {"model": model.fit(split.x_train, split.y_train)}

    armed.touch()
    with pytest.raises(harness.Interrupted, match=r"harness\.resume") as stop:
        sweep(task, cpus=1)
    assert stop.value.run.final is None
    with pytest.raises(harness.InputError, match=r"pass task=\.\.\. again"):
        harness.resume(stop.value.run)
    resumed = harness.resume(stop.value.run, task=task, cpus=1, quiet=True)
    assert calls.stat().st_size == 3 + 9 + 9 + 1
    assert_same_results(resumed, sweep(task))
    assert harness.load_model(resumed).predict(x).shape == (60,)


def test_tpe_goes_on_from_its_history(sweep):
    task = define()(lambda config: {"loss": (config["x"] - 0.5) ** 2})
    run = harness.resume(sweep(task, search="tpe", trials=40), task=task, trials=50, quiet=True)
    later = run.leaderboard.query("trial_id >= 40")["param_x"]
    assert (later - 0.5).abs().median() < 0.2
    assert run.leaderboard["param_x"].is_unique


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("task.py", TASK + "\n    # edited", "the code changed"),
        ("scale.py", "SCALE = 4", "the code changed"),
        ("rows.txt", "\n".join(map(str, range(1, 21))), "the data changed"),
        ("space.yaml", "x: {type: float, min: -2, max: 1}", r"the space \(x\) changed"),
    ],
    ids=["task", "neighbour", "data", "space"],
)
def test_a_change_is_refused_by_name(sweep, project, write, file, text, message):
    run = sweep(project, trials=3, search_only=True)
    write(f"project/{file}", text)
    with pytest.raises(harness.InputError, match=message):
        harness.resume(run, trials=6)
    assert len(run.leaderboard) == 3


def test_a_second_process_is_refused(sweep, project, cli):
    run = sweep(project, trials=2, search_only=True)
    with contextlib.closing(Journal(run.path)):
        assert "another process is running" in cli("resume", run.path, code=2).stderr


def test_a_trial_replays_with_its_seed_and_split_and_under_the_debugger(sweep, project):
    run = sweep(project, trials=40, search_only=True)
    best, failed = run.leaderboard.iloc[0], run.leaderboard.iloc[-1]
    assert harness.replay(run, int(best["trial_id"])).score == best["score"]
    command = [
        sys.executable,
        "-m",
        "harness",
        "replay",
        run.path,
        str(failed["trial_id"]),
        "--pdb",
    ]
    done = subprocess.run(command, input="p config['x']\nq\n", capture_output=True, text=True)
    assert failed["error"] in done.stderr
    assert f"(Pdb) {float(failed['param_x'])}" in done.stdout


def test_a_hung_trial_times_out_and_harms_no_other(sweep):
    def hangs(configs):
        time.sleep(600 * any(config.trial_id == 1 for config in configs))
        return [{"loss": 0} for _ in configs]

    board = sweep(define(pack_size=3)(hangs), trials=6, trial_timeout=1).leaderboard
    assert board["status"].tolist() == ["completed"] * 5 + ["timed_out"]
    assert board["trial_id"].iloc[-1] == 1


def test_the_time_budget_ends_a_run_whose_trials_hang(sweep):
    task = define()(lambda config: time.sleep(600 * (config.trial_id > 0)) or {"loss": 0})
    board = sweep(task, trials=1000, time_budget="10s").leaderboard
    assert board["status"].tolist()[:2] == ["completed", "timed_out"]


def test_a_leaking_worker_is_replaced(sweep):
    def leaks(config):
        sys.__dict__.setdefault("leaked", []).append(np.ones(2**26))  # half a GiB
        time.sleep(0.6)  # so that each is a pack of its own
        return {"loss": len(sys.leaked), "pid": os.getpid()}

    board = sweep(define()(leaks), trials=6, cpus=1).leaderboard
    assert set(board["status"]) == {"completed"}
    assert board["pid"].nunique() > 1 and board["score"].max() <= 4


def test_a_captured_array_reaches_trials_from_the_object_store(sweep):
    large = np.ones(2**22)
    task = define()(lambda config: {"loss": large.flags.owndata, "at": large.ctypes.data})
    board = sweep(task, trials=20, cpus=1).leaderboard
    assert (board["score"].max(), board["at"].nunique()) == (0, 1)


def test_a_full_disk_keeps_what_was_shown_and_the_run_resumes(write, tmp_path):
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make a mount namespace")
    write(
        "task.py",
        """
        import harness
        define = harness.task(space={"x": harness.Float(0, 1)}, metric="loss", mode="min")
        task = define(lambda config: {"loss": config["x"], "note": "x" * 900})
        """,
    )
    script = """
        mkdir disk; mount -t tmpfs -o size=1m none disk
        "$0" -m harness run task.py --trials 3000 --out disk/run 2>errors || echo $? >code
        "$0" -m harness leaderboard disk/run --format csv >before.csv
        mount -o remount,size=64m disk
        "$0" -m harness resume disk/run; cp -r disk/run run
    """
    subprocess.run(
        ["unshare", "--mount", "sh", "-ec", script, sys.executable], cwd=tmp_path, check=True
    )
    errors = (tmp_path / "errors").read_text()
    assert (tmp_path / "code").read_text() == "1\n"
    assert "Make room, then: harness resume disk/run" in errors and "Traceback" not in errors
    before = pd.read_csv(tmp_path / "before.csv").query("status == 'completed'")
    after = harness.leaderboard(tmp_path / "run").set_index("trial_id")
    assert f"{len(before)} completed" in errors
    assert 0 < len(before) < len(after) == 3000
    assert after.loc[before["trial_id"], "seconds"].tolist() == pytest.approx(
        before["seconds"].tolist()
    )


def test_two_runs_at_once_leave_each_other_and_a_running_ray_alone(sweep, project, tmp_path):
    command = [
        sys.executable,
        "-m",
        "harness",
        "run",
        project,
        "--search-only",
        "--scheduler",
        "none",
    ]
    runs = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.DEVNULL) for _ in range(2)]
    task = define()(lambda config: {"loss": 0, "pid": os.getpid()})
    before = sweep(task, trials=1).leaderboard
    assert [run.wait() for run in runs] == [0, 0]
    first, second = map(harness.leaderboard, tmp_path.glob("results/bowl/*"))
    pd.testing.assert_frame_equal(first.drop(columns=VARYING), second.drop(columns=VARYING))
    assert psutil.pid_exists(int(before["pid"][0]))
    assert len(sweep(task, trials=2).leaderboard) == 2


def test_a_run_folder_of_format_1_opens_whole(tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "run")
    run = harness.Run(folder)
    for name in ("leaderboard", "history", "final"):
        written = pd.read_parquet(folder / f"{name}.parquet")
        pd.testing.assert_frame_equal(getattr(run, name)[list(written)], written)
    assert list(run.tables) == ["sizes"] and run.failure_logs()
    assert harness.predict(run, pd.DataFrame({"a": [2.0], "b": [0.0]}))["prediction"][
        0
    ] == pytest.approx(2, abs=0.3)
    assert "95% interval" in harness.report(run)[0].read_text()


def test_reading_a_run_runs_none_of_its_code(sweep, project, cli, write):
    run = sweep(project, trials=3)
    write("project/task.py", "raise SystemExit('the task was imported')")
    for command in ("leaderboard", "report", "compare"):
        imports = cli(command, run.path, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
        assert not {"ray", "keras", "scale"} & set(imports)


def test_no_name_in_a_journal_leads_out_of_the_run_folder(tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "a/b/run")
    with contextlib.closing(sqlite3.connect(folder / "journal.sqlite")) as db, db:
        for name in ("model/../../up", f"model/{tmp_path}/absolute", "model/.."):
            db.execute("INSERT INTO files VALUES (?, x'00')", [name])
        table = pd.DataFrame({"x": [1]}).to_parquet()
        db.execute("INSERT INTO files VALUES ('tables/../../table', ?)", [table])
    write_views(harness.Run(folder))
    written = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert {folder / "model/up", folder / "model/absolute", folder / "table.csv"} <= written
    assert all(path.is_relative_to(folder) for path in written)


def test_a_finished_run_of_format_1_is_unchanged_by_its_migration(tmp_path):
    folder = shutil.copytree(FIXTURE, tmp_path / "run")
    run, model = harness.Run(folder), (folder / "model/model.skops").read_bytes()
    before = [run.leaderboard, run.history, run.final, run.refits, *run.tables.values()]
    Journal(folder).close()
    shutil.rmtree(folder / "model")
    write_views(run)
    after = [run.leaderboard, run.history, run.final, run.refits, *run.tables.values()]
    for old, new in zip(before, after, strict=True):
        pd.testing.assert_frame_equal(old, new)
    assert (run.info["format_version"], run.info["final"]["cut"]) == (2, False)
    assert (folder / "model/model.skops").read_bytes() == model
