"""List, follow, stop, fetch and resume the runs that were submitted to a cluster as Ray jobs."""

import os
import secrets
import tempfile
import time
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from harness.cluster.bundle import Bundle
from harness.cluster.head_client import Head
from harness.cluster.jobs_api import JobsApi
from harness.cluster.submission import Submission
from harness.definition.command_options import (
    FetchOptions,
    FollowOptions,
    JobResumeOptions,
    SubmitOptions,
)
from harness.definition.options import Options
from harness.definition.task_loading import TaskReference, split_reference
from harness.errors import InputError, unknown
from harness.results.folder import safe_name
from harness.results.run import Run
from harness.signatures import StrPath, documents_options, refuse_unknown

__all__ = ["fetch", "follow", "list", "resume", "stop", "submit"]
COLUMNS = {"id": "str", "task": "str", "status": "str", "done": "Int64", "trials": "Int64"}
COLUMNS |= {"started": "str"}


@documents_options
def submit(cluster: StrPath, task: TaskReference, **options: Unpack[SubmitOptions]) -> Run | str:
    """Run a task on a cluster as a Ray job, and copy its run folder back.

    Args:
        cluster: A `ray up` file, or a dashboard's address such as http://127.0.0.1:8265.
        task: A task object, a built-in or installed name, FILE.py or FILE.py:name.

    Returns:
        The run, or with `detach` its id.
    """
    refuse_unknown(options, [*SubmitOptions.__annotations__, "address"])
    detach = options.pop("detach", False)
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
    """List the runs on a cluster.

    Args:
        cluster: A `ray up` file, or a dashboard's address such as http://127.0.0.1:8265.

    Returns:
        A row for each run, with its `id`, `task`, `status`, when it `started`, its number of
            `trials`, and how many of them are `done`.
    """
    with JobsApi(cluster) as api:
        head = Head(api)
        rows, jobs = {row["id"]: row for row in head.ask("describe")}, head.latest_jobs()
    for run_id, job in jobs.items():
        rows[run_id] = rows.get(run_id, {"id": run_id}) | {"status": job.status}
    table = pd.DataFrame([*rows.values()], columns=[*COLUMNS]).astype(COLUMNS)
    return table.fillna({"status": "not running"}).sort_values("started", ignore_index=True)


@documents_options
def follow(cluster: StrPath, run_id: str, **options: Unpack[FollowOptions]) -> Run:
    """Show a run's progress until it ends, and then copy its folder to this machine.

    Args:
        cluster: A `ray up` file, or a dashboard's address such as http://127.0.0.1:8265.
        run_id: The run's id, from `submit` or `jobs.list`.

    If the run fails, this raises what `harness.run` would have raised.
    """
    refuse_unknown(options, FollowOptions.__annotations__)
    with JobsApi(cluster) as api:
        run = Submission.find(Head(api, options.get("quiet", False)), run_id, options.get("out"))
        return run.follow() if run.job_id else run.fetch()


def stop(cluster: StrPath, run_id: str) -> str:
    """Interrupt a run, wait until it has saved its results, and return its status.

    Args:
        cluster: A `ray up` file, or a dashboard's address such as http://127.0.0.1:8265.
        run_id: The run's id, from `submit` or `jobs.list`.
    """
    with JobsApi(cluster) as api:
        head = Head(api)
        if run_id not in (jobs := head.latest_jobs()):
            raise InputError(unknown("run", run_id, jobs))
        api.stop(jobs[run_id].id)
        return head.wait(jobs[run_id].id)[0].status


@documents_options
def fetch(cluster: StrPath, run_id: str, **options: Unpack[FetchOptions]) -> Run:
    """Copy a run's folder to this machine as it is now, even if the run has not ended.

    Args:
        cluster: A `ray up` file, or a dashboard's address such as http://127.0.0.1:8265.
        run_id: The run's id, from `submit` or `jobs.list`.
    """
    refuse_unknown(options, FetchOptions.__annotations__)
    with JobsApi(cluster) as api:
        return Submission.find(Head(api), run_id, options.get("out")).fetch()


@documents_options
def resume(cluster: StrPath, run_id: str, **options: Unpack[JobResumeOptions]) -> Run | str:
    """Resume a run on its cluster, with the files that it was submitted with.

    Args:
        cluster: A `ray up` file, or a dashboard's address such as http://127.0.0.1:8265.
        run_id: The run's id, from `submit` or `jobs.list`.

    Returns:
        The run, or with `detach` its id.
    """
    refuse_unknown(options, JobResumeOptions.__annotations__)
    detach = options.pop("detach", False)
    chosen = Options.of(options)
    with JobsApi(cluster) as api:
        run = Submission.find(Head(api, chosen.quiet), run_id, chosen.out)
        if run.is_running:
            raise InputError(f"{run_id} is still running")
        run.start("resume", {k: value for k, value in options.items() if k not in ("out", "quiet")})
        return run.detach() if detach else run.follow()
