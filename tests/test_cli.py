import csv
import io
import os
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest

TASKS = """
    import time

    import harness
    from neighbour import square
    from ray import tune

    @harness.task(space="space.yaml", metric="loss", mode="min", max_steps=5)
    def bowl(config):
        print("chatter")
        if config["x"] > 0.5:
            raise ValueError("too \\x1b[31mbig")
        for step in range(1, 6):
            yield {"loss": square(config["x"]) + config["shift"] / step}

    @harness.task(space={"x": tune.uniform(0, 1)}, metric="loss", mode="min")
    def stalls(config):
        time.sleep(0.1 if config.trial_id < 3 else 600)
        return {"loss": config["x"]}

    @harness.task(space={"x": tune.uniform(0, 1)}, metric="loss", mode="min")
    def broken(config):
        return 1 / 0
"""


@pytest.fixture
def tasks_file(write):
    write("my project/neighbour.py", "def square(x): return x * x")
    write("my project/space.yaml", "x: {type: float, min: -1, max: 1}\nshift: 1")
    return write("my project/tasks.py", TASKS)


def test_run_then_leaderboard(cli, tasks_file, tmp_path):
    done = cli("run", f"{tasks_file}:bowl", "--trials", 30, "--seed", 3, "--set", "shift=0")
    [folder] = tmp_path.glob("results/bowl/*")

    assert "30/30 trials" in done.stderr
    assert len(done.stderr.splitlines()) <= 4
    assert done.stdout.count("ValueError: too \\x1b[31mbig") == 1
    assert "chatter" not in done.stdout + done.stderr
    assert "chatter" in "".join(log.read_text() for log in folder.glob("logs/worker-*"))

    rows = list(csv.DictReader(io.StringIO(cli("leaderboard", folder, "--format", "csv").stdout)))
    assert len(rows) == 30
    assert float(rows[0]["score"]) == pytest.approx(float(rows[0]["param_x"]) ** 2)
    markdown = cli("leaderboard", folder, folder, "--format", "markdown").stdout
    assert markdown.startswith("| run | rank | trial_id |")
    assert "3 of 30 trials shown" in cli("leaderboard", folder, "--top", 3).stdout


def test_check_reports_and_leaves_nothing(cli, tasks_file, tmp_path):
    assert "bowl is ready to run" in cli("check", f"{tasks_file}:bowl", "--set", "x=0").stdout
    assert not (tmp_path / "results").exists()


def test_a_failed_run_exits_1_with_the_users_traceback(cli, tasks_file):
    stderr = cli("run", f"{tasks_file}:broken", code=1).stderr
    assert "return 1 / 0" in stderr
    assert stderr.count("Traceback") == stderr.count("File ") == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "diabetis"], "did you mean 'diabetes'"),
        (["run", "absent.py"], "absent.py: no such file"),
        (["run", "my project/tasks.py"], "defines bowl, stalls, broken"),
        (["run", "my project/tasks.py:bwl"], "did you mean 'bowl'"),
        (["run", "my project/neighbour.py"], "defines no task"),
        (["run", "raises.py"], "raises.py, line 2: NameError"),
        (["run", "my project/tasks.py:bowl", "--space", "bad.yaml"], "bad.yaml: x: min 2 is above"),
        (["run", "my project/tasks.py:bowl", "--set", "x"], "expected NAME=VALUE"),
        (["check", "blog", "--data", "nowhere"], "the data folder nowhere does not exist"),
        (["leaderboard", "."], "is not a run folder"),
    ],
)
def test_bad_input_exits_2_in_one_line(cli, tasks_file, write, tmp_path, arguments, message):
    write("raises.py", "\nundefined")
    write("bad.yaml", "x: {type: float, min: 2, max: 1}")
    done = cli(*arguments, code=2)
    assert message in done.stderr
    assert (len(done.stderr.splitlines()), done.stdout) == (1, "")
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_process_group_keeps_the_results_so_far(tasks_file, tmp_path, number):
    out, table = tmp_path / "run", tmp_path / "run/leaderboard.parquet"
    command = [sys.executable, "-m", "harness", "run", f"{tasks_file}:stalls", "--out", out]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, process_group=0) as process:
        while not table.exists() or len(pd.read_parquet(table)) < 3:
            assert process.poll() is None
            time.sleep(0.1)
        os.killpg(process.pid, number)
        assert process.communicate(timeout=30)[1].endswith(f"harness resume {out}\n")
    assert process.returncode == 128 + number
    counts = pd.read_parquet(out / "leaderboard.parquet")["status"].value_counts()
    assert counts["completed"] == 3
    assert set(counts.index) <= {"completed", "interrupted"}


def test_an_installed_package_adds_a_task(cli, write, tmp_path):
    write("site/plug-1.dist-info/METADATA", "Name: plug\nVersion: 1")
    write("site/plug-1.dist-info/entry_points.txt", "[harness.tasks]\nplugged = plug:one")
    write(
        "site/plug.py",
        """
        import harness
        one = harness.task(space={}, metric="m", mode="max")(lambda config: {"m": 7})
        """,
    )
    env = {"PYTHONPATH": str(tmp_path / "site")}
    assert "plugged" in cli("tasks", env=env).stdout
    assert "m 7 by step 1" in cli("check", "plugged", env=env).stdout


@pytest.mark.parametrize("command", ["--help", "tasks"])
def test_light_commands_import_nothing_heavy(cli, command):
    imports = cli(command, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.split()
    assert "typer" in imports
    assert not {"ray", "keras", "pandas", "numpy", "sklearn"} & set(imports)
