"""What is sent to a cluster and what comes back, with no cluster."""

import contextvars
import io
import pickle
import shutil
import socket
import zipfile
from pathlib import Path

import pytest

import harness
from harness.cluster import head
from harness.cluster.bundle import Bundle
from harness.cluster.head_client import Head
from harness.cluster.jobs_api import RayJob
from harness.cluster.local_copy import unpack
from harness.definition.project import project_files

FIXTURE = Path(__file__).parent / "fixtures/format-1"
SSH = "provider: {type: local, head_ip: 127.0.0.1}\n"


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def sent(tmp_path_factory, command="run", **arguments):
    archive = zipfile.ZipFile(Bundle(command, arguments).write(tmp_path_factory.mktemp("bundle")))
    names = set(archive.namelist()) - {"call.pickle", "sender.json"}
    return names, pickle.loads(archive.read("call.pickle"))[1]


def test_secrets_environments_and_runs_stay_at_home(write, tmp_path, tmp_path_factory):
    kept = ["code/task.py", "data/a b.csv", "lib/util.py"]
    left = [".env", ".git/config", "aws.pem", "env/pyvenv.cfg", "env/lib/x.py", "old/x.bin"]
    for name in [*kept, *left, "results/a/1/journal.sqlite", "results/a/1/run.json"]:
        write(name, "")
    write(".gitignore", "data/")
    write(".rayignore", "old/")
    (tmp_path / "lib/loop").symlink_to(tmp_path)
    names, call = sent(tmp_path_factory, task="code/task.py:name")
    assert names == {f"project/{name}" for name in kept}
    assert call["task"] == "./code/task.py:name"


def test_a_built_in_task_sends_its_own_data_and_the_files_that_options_name(
    write, tmp_path_factory
):
    for name in ("d/auto/train_auto.csv", "d/heart/train_heart.csv", "my.yaml", "t.csv"):
        write(name, "")
    options = {"data": "d", "space": "my.yaml", "set": {"table": "t.csv", "units": 3}}
    names, call = sent(tmp_path_factory, task="auto", **options)
    assert "data/auto/train_auto.csv" in names and not any("heart" in name for name in names)
    assert {call["space"][3:], call["set"]["table"][3:]} < names and call["set"]["units"] == 3


def test_large_tables_go_to_workers_only_if_no_loader_reads_them(write, tmp_path):
    for name in ("large.csv", "weights.bin"):
        write(name, "0" * 2**21)
    write("small.csv", "0")
    assert set(project_files(tmp_path, large_tables=False)) == {"small.csv", "weights.bin"}
    assert len(project_files(tmp_path)) == 3


def test_a_folder_that_is_too_large_is_refused_before_connecting(write, tmp_path):
    with (tmp_path / "video.bin").open("wb") as file:
        file.truncate(2**33)
    with pytest.raises(harness.InputError, match=r"video\.bin \(8192 MiB\).*\.rayignore"):
        harness.submit("absent.yaml", write("task.py", ""))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "No such file"),
        ("a: [", "is not YAML"),
        ("x: 1", "is not a `ray up` file"),
        (SSH, "has no auth.ssh_user"),
    ],
)
def test_a_bad_cluster_file_is_named(cli, write, text, message):
    if text:
        write("c.yaml", text)
    assert message in cli("submit", "c.yaml", "diabetes", code=2).stderr


def test_an_address_that_does_not_answer_is_named_at_once(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        assert "cannot join Ray" in cli("run", "logistic", "--address", address, code=2).stderr
        token = {"RAY_AUTH_TOKEN": "any"}
        done = cli("run", "diabetes", "--address", f"http://{address}", code=1, env=token)
        assert "does not answer" in done.stderr
    assert "is not an address" in cli("run", "diabetes", "--address", "ray://a:1", code=2).stderr


def test_a_fetch_replaces_only_its_own_unchanged_copy(tmp_path):
    archive = io.BytesIO(Path(shutil.make_archive("run", "zip", FIXTURE)).read_bytes())
    unpack(archive, copy := tmp_path / "copy", "id")
    (copy / "notes.txt").write_text("mine")
    unpack(archive, copy, "id")
    assert (copy / "notes.txt").exists() and len(harness.leaderboard(copy))
    with pytest.raises(harness.InputError, match="already exists"):
        unpack(archive, copy, "another")
    with (copy / "journal.sqlite").open("ab") as journal:
        journal.write(b"\0")
    with pytest.raises(harness.InputError, match="has changed since it was fetched"):
        unpack(archive, copy, "id")


class RecordedJob:
    """Stands in for the Jobs API, and gives one more line of a finished job's log at each poll."""

    def __init__(self, log):
        self.lines, self.polls, self.is_deleted = log.splitlines(keepends=True), 0, False

    def job_and_log(self, job_id):
        self.polls += 1
        status = "running" if self.polls < len(self.lines) else "succeeded"
        return RayJob(job_id, status, "", None, {}), "".join(self.lines[: self.polls])

    def delete(self, job_id):
        self.is_deleted = True


@pytest.fixture
def job_on_head(monkeypatch, capsys):
    """Run a function as the head's `start` command, and return the job that the client sees."""
    monkeypatch.setattr("harness.cluster.head_client.POLL_SECONDS", 0)
    monkeypatch.setattr(head, "collect_garbage_rarely", lambda: None)

    def record(start):
        monkeypatch.setattr(head, "start", start)
        with pytest.raises(SystemExit):
            contextvars.copy_context().run(head.main, "start", "id", "{}")
        return RecordedJob(capsys.readouterr().out)

    return record


def test_the_client_learns_from_a_status_line_that_a_run_has_started(job_on_head, sweep, capsys):
    def start(run_id):
        print("loading", end="")
        define = harness.task(space={"x": harness.Float(0, 1)}, metric="loss", mode="min")
        sweep(define(lambda config: {"loss": config["x"]}), trials=1)
        print("done")

    client = Head(job := job_on_head(start))
    client.wait_until_started("job")
    assert job.polls == 2 and not job.is_deleted
    assert client.wait("job", show_output=True)[1].code == 0
    assert capsys.readouterr().err == "loading\ndone\n"


def test_a_run_that_is_refused_has_not_started_whatever_it_printed(job_on_head):
    def start(run_id):
        print("converting rows, writing to cache")
        harness.run("absent.py")

    job = job_on_head(start)
    with pytest.raises(harness.InputError, match=r"absent\.py"):
        Head(job).wait_until_started("job")
    assert job.is_deleted
