"""`submit`, and the ways back to a submitted run.

`cluster` is a `ray up` file, or the address of a dashboard such as http://127.0.0.1:8265.
"""

import os
import secrets
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd

from harness.cluster.bundle import Bundle
from harness.cluster.head_client import Head
from harness.cluster.jobs_api import JobsApi
from harness.cluster.submission import Submission
from harness.definition.options import Options, StrPath
from harness.definition.task_loading import TaskReference, split_reference
from harness.errors import InputError, unknown
from harness.results.folder import safe_name
from harness.results.run import Run

__all__ = ["fetch", "follow", "list", "resume", "stop", "submit"]
COLUMNS = {"id": "str", "task": "str", "status": "str", "done": "Int64", "trials": "Int64"}
COLUMNS |= {"started": "str"}
RESUME_OPTIONS = ("trials", "cpus", "gpus", "time_budget")


def submit(
    cluster: StrPath, task: TaskReference, *, detach: bool = False, **options: Any
) -> Run | str:
    """Run a task on a cluster, and bring its folder to `out`. `options` are those of `harness.run`.

    With `detach`, return the run's id as soon as it has begun.
    """
    if Options.of(options).address:
        raise InputError("submit takes no address: it runs on the cluster that it is given")
    if isinstance(task, str | os.PathLike):
        file, name = split_reference(task)
        title = name or Path(file or "").stem
    else:
        title = getattr(task, "name", "task")
    return submit_call(cluster, title, "run", {"task": task, **options}, detach)


def submit_call(
    cluster: StrPath, title: str, command: str, arguments: dict[str, Any], detach: bool = False
) -> Any:
    run_id = f"{safe_name(title)}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"
    out, quiet = arguments.pop("out", None), arguments.pop("quiet", False)
    arguments.pop("address", None)
    bundle = Bundle(command, arguments)
    with JobsApi(cluster) as api, tempfile.TemporaryDirectory() as scratch:
        run, archive = Submission(Head(api, quiet), run_id, out), bundle.write(Path(scratch))
        run.start("start", archive=archive)
        mib = archive.stat().st_size / 2**20
        run.head.say(f"sent {run_id} to {api.cluster}: {len(bundle.files)} files, {mib:.1f} MiB")
        return run.detach() if detach else run.follow()


def list(cluster: StrPath) -> pd.DataFrame:
    """A row per run on the cluster's head. `done` counts the trials of its search that ended."""
    with JobsApi(cluster) as api:
        head = Head(api)
        rows, jobs = {row["id"]: row for row in head.ask("describe")}, head.latest_jobs()
    for run_id, job in jobs.items():
        rows[run_id] = rows.get(run_id, {"id": run_id}) | {"status": job.status}
    table = pd.DataFrame([*rows.values()], columns=[*COLUMNS]).astype(COLUMNS)
    return table.fillna({"status": "not running"}).sort_values("started", ignore_index=True)


def follow(
    cluster: StrPath, run_id: str, *, out: StrPath | None = None, quiet: bool = False
) -> Run:
    """Show a run's progress until it ends, and fetch it. Raises as `harness.run` would have."""
    with JobsApi(cluster) as api:
        run = Submission.find(Head(api, quiet), run_id, out)
        return run.follow() if run.job_id else run.fetch()


def stop(cluster: StrPath, run_id: str) -> str:
    """Interrupt a run, wait until it has saved its results, and return its status."""
    with JobsApi(cluster) as api:
        head = Head(api)
        if run_id not in (jobs := head.latest_jobs()):
            raise InputError(unknown("run", run_id, jobs))
        api.stop(jobs[run_id].id)
        return head.wait(jobs[run_id].id)[0].status


def fetch(cluster: StrPath, run_id: str, *, out: StrPath | None = None) -> Run:
    """Copy a run's folder as it is now, also while the run is going."""
    with JobsApi(cluster) as api:
        return Submission.find(Head(api), run_id, out).fetch()


def resume(cluster: StrPath, run_id: str, *, detach: bool = False, **options: Any) -> Run | str:
    """Go on with a run on the head, with the files that it was submitted with."""
    chosen = Options.of(options)
    if strange := [name for name in options if name not in (*RESUME_OPTIONS, "out", "quiet")]:
        raise InputError(unknown("option", strange[0], RESUME_OPTIONS))
    with JobsApi(cluster) as api:
        run = Submission.find(Head(api, chosen.quiet), run_id, chosen.out)
        if run.is_running:
            raise InputError(f"{run_id} is still running")
        run.start("resume", {name: options[name] for name in RESUME_OPTIONS if name in options})
        return run.detach() if detach else run.follow()
