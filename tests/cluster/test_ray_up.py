"""The real `ray up`, `harness submit` and `ray down`, on a head and a worker in namespaces.

The tests share one cluster and run in order: the last ones lose its worker and take it down.
"""

import json
import re
import shutil
import subprocess
import textwrap
import time

import pandas as pd
import pytest
from hosts import HOME, ROOT, network

import harness
from harness.results.journal import reading

pytestmark = pytest.mark.slow
CLUSTER = f"{HOME}/cluster.yaml"
PROJECT = {
    "rows.csv": "x,y\n" + "".join(f"{n % 17 / 2},{n % 17 + n % 5 / 3}\n" for n in range(60)),
    "offset.txt": "1",
    ".env": "SECRET=1",
    "shapes.py": "def bowl(x):\n    return x * x\n",
    "task.py": """
        import os, socket, time
        from pathlib import Path
        import pandas as pd
        from sklearn.linear_model import Ridge
        import harness, shapes

        SPACE = {"x": harness.Float(0, 1)}

        def load():
            rows = pd.read_csv("rows.csv")
            return rows[["x"]], rows["y"]

        @harness.task(space=SPACE, metric="rmse", mode="min", data=load, seeds=2,
                      scorer=harness.metrics.rmse)
        def ridge(config, split):
            print(f"training on {socket.gethostname()}")
            time.sleep(0.3)
            alpha = shapes.bowl(config["x"]) + float(Path("offset.txt").read_text())
            model = Ridge(alpha).fit(split.x_train, split.y_train)
            return {"model": model, "secret": os.path.exists(".env"), "from": harness.__file__}

        @harness.task(space=SPACE, metric="loss", mode="min", max_steps=4, scheduler="none")
        def slow(config):
            for step in range(1, 5):
                Path.home().joinpath("training").touch()
                time.sleep(0.25)
                yield {"loss": config["x"] + 1 / step}

        @harness.task(space=SPACE, metric="loss", mode="min", gpus=1)
        def crashes_on_a_gpu(config):
            if config.trial_id == 1:
                print("last words", flush=True)
                os._exit(1)
            return {"loss": 0}

        @harness.task(space=SPACE, metric="loss", mode="min")
        def broken(config):
            raise ValueError("as it always does")
    """,
}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    if not all(map(shutil.which, ["ip", "nsenter", "rsync", "ssh", "/usr/sbin/sshd", "unshare"])):
        pytest.skip("needs iproute2, openssh-server, rsync and util-linux")
    if subprocess.run(["unshare", "-nmuipf", "true"], capture_output=True).returncode:
        pytest.skip("needs the right to make namespaces")
    with network(tmp_path_factory.mktemp("hosts")) as hosts:
        laptop = hosts["laptop"]
        shipped = (ROOT / "cluster-ssh.yaml").read_text()
        (laptop.home / "cluster.yaml").write_text(shipped.replace("user: ubuntu", "user: root"))
        (laptop.home / "project").mkdir()
        for name, text in PROJECT.items():
            (laptop.home / "project" / name).write_text(textwrap.dedent(text))
        laptop.run(f"ray up --yes {CLUSTER}", folder=ROOT)
        wait_for(lambda: any("raylet/raylet" in line for line, _ in hosts["worker"].processes()))
        yield hosts


@pytest.fixture
def command(hosts):
    return lambda line, code=0: hosts["laptop"].run(f"harness {line}", code, f"{HOME}/project")


@pytest.fixture
def project(hosts):
    return hosts["laptop"].home / "project"


def test_a_submitted_run_trains_on_both_nodes_and_comes_back(hosts, command, project):
    done = command(f"submit {CLUSTER} task.py:ridge --trials 60 --out first")
    assert "Winner: trial" in done.stdout and "60/60 trials" in done.stderr
    board = pd.read_parquet(project / "first/leaderboard.parquet")
    assert (len(board), set(board["node"])) == (60, {"head", "worker"})
    assert set(board["status"]) == {"completed"} and not board["secret"].any()
    assert board["from"].str.startswith(f"{HOME}/harness-env/").all()
    assert any("training on worker" in log.read_text() for log in project.glob("first/logs/w*"))
    assert (project / "first/report.html").is_file()
    assert len(harness.predict(project / "first", project / "rows.csv")) == 60
    assert not [line for line, _ in hosts["laptop"].processes() if line.startswith("ssh ")]


def test_the_dashboard_is_on_loopback_and_refuses_a_request_without_the_token(hosts, command):
    get = "import requests; print(requests.get('http://{}:8265/api/jobs/').status_code)"
    assert hosts["head"].run(f'python -c "{get.format("127.0.0.1")}"').stdout == "401\n"
    assert "refused" in hosts["laptop"].run(f'python -c "{get.format("head")}"', code=1).stderr
    wrong = hosts["laptop"].run(f"RAY_AUTH_TOKEN=wrong harness jobs list {CLUSTER}", code=2)
    assert "needs its token" in wrong.stderr


def test_the_exit_code_is_the_runs(command, project):
    failed = command(f"submit {CLUSTER} task.py:broken --out broken", code=1)
    assert "as it always does" in failed.stderr
    assert set(harness.leaderboard(project / "broken")["status"]) >= {"failed"}
    refused = command(f"submit {CLUSTER} task.py:slow --gpus 1 --detach --out none", code=2)
    assert "more GPUs were asked for (1) than there are (0)" in refused.stderr
    assert not (project / "none").exists()


def test_a_run_outlives_the_laptop_and_can_be_listed_stopped_fetched_and_resumed(
    hosts, command, project
):
    laptop, training = hosts["laptop"], hosts["head"].home / "training"
    line = f"harness submit {CLUSTER} task.py:slow --trials 9999 --out long"
    submit = laptop.start(line, f"{HOME}/project")
    run_id = re.match(r"sent (\S+)", submit.stderr.readline())[1]
    wait_for(training.exists)
    [client] = (each for line, each in laptop.processes() if "bin/harness submit" in line)
    client.kill()
    submit.communicate()
    wait_for(lambda: not [line for line, _ in laptop.processes() if line.startswith("ssh ")])

    assert re.search(rf"{run_id} +slow +running", command(f"jobs list {CLUSTER}").stdout)
    assert "of its 9,999 trials" in command(f"jobs fetch {CLUSTER} {run_id}").stdout
    early = harness.leaderboard(project / "long").set_index("trial_id")["seconds"]
    assert "stopped" in command(f"jobs stop {CLUSTER} {run_id}").stdout
    command(f"jobs resume {CLUSTER} {run_id} --trials 1", code=2)
    assert "jobs resume" in command(f"jobs follow {CLUSTER} {run_id}", code=143).stderr
    total = len(harness.leaderboard(project / "long")) + 8
    command(f"jobs resume {CLUSTER} {run_id} --trials {total}")
    board = harness.leaderboard(project / "long").set_index("trial_id")
    assert board["status"].tolist() == ["completed"] * total
    assert len(early) and board.loc[early.index, "seconds"].equals(early)


def test_following_survives_a_broken_tunnel(hosts, project):
    laptop = hosts["laptop"]
    line = f"harness submit {CLUSTER} task.py:slow --trials 8 --out again"
    submit = laptop.start(line, f"{HOME}/project")
    submit.stderr.readline()
    [ssh] = (each for line, each in laptop.processes() if line.startswith("ssh "))
    ssh.kill()
    assert "trying again" in submit.communicate(timeout=200)[1]
    assert (submit.returncode, len(harness.leaderboard(project / "again"))) == (0, 8)


def test_a_dashboard_address_takes_a_table_and_a_task_object(hosts, project):
    script = """
        import json, harness
        address = "http://127.0.0.1:8265"
        define = harness.task(space={"x": harness.Float(0, 1)}, metric="loss", mode="min")
        run = harness.run(define(lambda config: {"loss": config["x"]}), address=address, trials=3)
        run_id = harness.submit(address, "logistic", trials=1, detach=True, out="later")
        assert run_id in set(harness.jobs.list(address)["id"])
        assert harness.jobs.follow(address, run_id).path.name == "later"
        table = harness.tune("rows.csv", "y", models="linear", trials=2, address=address)
        print(json.dumps([len(run.leaderboard), table.final["verdict"][0]]))
    """
    folder = hosts["head"].home / "notebook"
    folder.mkdir()
    shutil.copy(project / "rows.csv", folder)
    (folder / "cell.py").write_text(textwrap.dedent(script))
    done = hosts["head"].run("python cell.py", folder=f"{HOME}/notebook")
    assert json.loads(done.stdout) == [3, "winner"]


def join(hosts, options, variables=""):
    token = (hosts["laptop"].home / ".ray/auth_token").read_text().strip()
    start = f"ray start --address=head:6379 --num-cpus=1 {options} > /dev/null 2>&1"
    hosts["extra"].run(f"{variables} RAY_AUTH_TOKEN={token} {start}")


def test_a_node_that_joins_mid_run_gets_work_and_its_crash_is_logged(hosts, command, project):
    line = f"harness submit {CLUSTER} task.py:slow --trials 64 --out grown"
    submit = hosts["laptop"].start(line, f"{HOME}/project")
    next(line for line in submit.stderr if "workers 4" in line)
    join(hosts, "--num-gpus=1")
    submit.communicate(timeout=200)
    assert set(harness.leaderboard(project / "grown")["node"]) == {"head", "worker", "extra"}

    command(f"submit {CLUSTER} task.py:crashes_on_a_gpu --trials 3 --out gpu")
    assert set(harness.leaderboard(project / "gpu")["node"]) == {"extra"}
    assert "last words" in (project / "gpu/logs/trial-1.log").read_text()
    hosts["extra"].run("ray stop --force")


def test_a_node_with_another_version_is_named(hosts, command):
    metadata = hosts["extra"].home / "older/scipy-0.9.0.dist-info/METADATA"
    metadata.parent.mkdir(parents=True)
    metadata.write_text("Name: scipy\nVersion: 0.9.0\n")
    join(hosts, "--num-gpus=1", f"PYTHONPATH={HOME}/older")
    done = command(f"submit {CLUSTER} task.py:crashes_on_a_gpu", code=1)
    assert "the node extra has scipy 0.9.0, not 1." in done.stderr
    hosts["extra"].power_off()


def test_a_driver_on_the_head_joins_by_address(hosts, project):
    shutil.copytree(project, hosts["head"].home / "own", ignore=shutil.ignore_patterns("logs"))
    run = "harness run task.py:ridge --trials 30 --search-only --address auto --out joined"
    hosts["head"].run(run, folder=f"{HOME}/own")
    board = harness.leaderboard(hosts["head"].home / "own/joined")
    assert set(zip(board["node"], board["status"], strict=True)) == {
        ("head", "completed"),
        ("worker", "completed"),
    }


def test_with_the_worker_killed_every_trial_ends_exactly_once(hosts, project):
    (training := hosts["worker"].home / "training").unlink(missing_ok=True)
    line = f"harness submit {CLUSTER} task.py:slow --trials 40 --out lost"
    submit = hosts["laptop"].start(line, f"{HOME}/project")
    wait_for(training.exists)
    time.sleep(2.6)
    hosts["worker"].power_off()
    errors = submit.communicate(timeout=300)[1]
    assert submit.returncode == 0, errors
    run = harness.Run(project / "lost")
    assert sorted(run.leaderboard["trial_id"]) == list(range(40))
    assert set(run.leaderboard["status"]) == {"completed"}
    assert set(run.leaderboard["node"]) == {"head", "worker"}
    assert run.history.groupby("trial_id")["step"].agg(tuple).tolist() == [(1, 2, 3, 4)] * 40
    with reading(run.path) as db:
        assert db.execute("SELECT max(attempt) FROM standings").fetchone() == (2,)


def test_ray_down_ends_ray_on_the_head(hosts, command):
    hosts["laptop"].run(f"ray down --yes {CLUSTER}", folder=ROOT)
    wait_for(lambda: not any("gcs_server" in line for line, _ in hosts["head"].processes()))
    assert "dashboard does not answer" in command(f"jobs list {CLUSTER}", code=1).stderr
