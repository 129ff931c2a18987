"""`submit`, and the ways back to a submitted run.

`cluster` is a `ray up` file, or the address of a dashboard such as http://127.0.0.1:8265.
"""

import os
import secrets
import shlex
import tempfile
import time
from pathlib import Path
from typing import Any

import pandas as pd

from harness.cluster.bundle import Bundle
from harness.cluster.client import Head
from harness.cluster.copies import require_replaceable, unpack
from harness.definition.loading import TaskReference, split_reference
from harness.definition.options import Options, StrPath
from harness.errors import InputError, Interrupted, Unreachable, unknown
from harness.execution.jobs.api import JobsApi
from harness.results.folder import safe_name, write_views
from harness.results.run import Run

__all__ = ["fetch", "follow", "list", "resume", "stop", "submit"]
COLUMNS = ["id", "task", "status", "ended", "trials", "started"]
RESUME_OPTIONS = ("trials", "cpus", "gpus", "time_budget")


def submit(
    cluster: StrPath, task: TaskReference, *, detach: bool = False, **options: Any
) -> Run | str:
    """Run a task on a cluster, and bring its folder to `out`. With `detach`, return its id at once.

    `options` are those of `harness.run`.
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
    if out is not None:
        require_replaceable(_folder(run_id, out), run_id)
    with JobsApi(cluster) as api, tempfile.TemporaryDirectory() as scratch:
        head, archive = Head(api, quiet), bundle.write(Path(scratch))
        job_id = head.start("start", run_id, archive)
        mib = archive.stat().st_size / 2**20
        head.say(f"submitted {run_id} to {api.cluster}: {len(bundle.files)} files, {mib:.1f} MiB")
        return run_id if detach else _follow(head, job_id, run_id, out)


def list(cluster: StrPath) -> pd.DataFrame:
    """A row per run on the cluster's head. `ended` counts the trials of its search."""
    with JobsApi(cluster) as api:
        head = Head(api)
        rows, jobs = {row["id"]: row for row in head.ask("describe")}, head.latest_jobs()
    starting = [run_id for run_id, job in jobs.items() if not job.has_ended]
    table = pd.DataFrame(
        [
            rows.get(run_id, {"id": run_id})
            | {"status": jobs[run_id].status if run_id in jobs else "not running"}
            for run_id in {*rows, *starting}
        ],
        columns=COLUMNS,
    )
    table = table.astype(dict.fromkeys(COLUMNS, "str") | {"ended": "Int64", "trials": "Int64"})
    return table.sort_values("started", ignore_index=True)


def follow(
    cluster: StrPath, run_id: str, *, out: StrPath | None = None, quiet: bool = False
) -> Run:
    """Show a run's progress until it ends, and fetch it. Raises as `harness.run` would have."""
    require_replaceable(_folder(run_id, out), run_id)
    with JobsApi(cluster) as api:
        head = Head(api, quiet)
        job = head.latest_jobs().get(run_id)
        return _follow(head, job.id, run_id, out) if job else _fetch(head, run_id, out)


def stop(cluster: StrPath, run_id: str) -> None:
    """Interrupt a run, and wait until it has saved its results."""
    with JobsApi(cluster) as api:
        head = Head(api)
        if run_id not in (jobs := head.latest_jobs()):
            raise InputError(unknown("run", run_id, jobs))
        api.stop(jobs[run_id].id)
        head.wait(jobs[run_id].id)


def fetch(cluster: StrPath, run_id: str, *, out: StrPath | None = None) -> Run:
    """Copy a run's folder as it is now, also while the run is going."""
    require_replaceable(_folder(run_id, out), run_id)
    with JobsApi(cluster) as api:
        return _fetch(Head(api), run_id, out)


def resume(cluster: StrPath, run_id: str, *, detach: bool = False, **options: Any) -> Run | str:
    """Go on with a run on the head, with the files that it was submitted with."""
    chosen = Options.of(options)
    if strange := [name for name in options if name not in (*RESUME_OPTIONS, "out", "quiet")]:
        raise InputError(unknown("option", strange[0], RESUME_OPTIONS))
    require_replaceable(_folder(run_id, chosen.out), run_id)
    with JobsApi(cluster) as api:
        head = Head(api, chosen.quiet)
        if (job := head.latest_jobs().get(run_id)) and not job.has_ended:
            raise InputError(f"{run_id} is still running")
        given = {name: options[name] for name in RESUME_OPTIONS if name in options}
        job_id = head.start("resume", run_id, **given)
        return run_id if detach else _follow(head, job_id, run_id, chosen.out)


def _follow(head: Head, job_id: str, run_id: str, out: StrPath | None) -> Run:
    def command(name: str) -> str:
        place = ["--out", os.fspath(out)] if out and name != "stop" else []
        return shlex.join(["harness", "jobs", name, head.api.cluster, run_id, *place])

    try:
        _, outcome = head.wait(job_id, relay=True)
        run = _fetch(head, run_id, out, is_whole=not outcome.code) if outcome.has_run else None
    except KeyboardInterrupt:
        hint = f"To follow it: {command('follow')}\nTo stop it: {command('stop')}"
        raise Interrupted(f"the run goes on.\n{hint}", None) from None
    except Unreachable as error:
        raise Unreachable(f"{error}. The run may be going on: {command('follow')}") from error
    if outcome.code > 128:
        raise Interrupted(f"stopped. To go on: {command('resume')}", outcome.code - 128, run)
    outcome.check()
    assert run is not None
    return run


def _fetch(head: Head, run_id: str, out: StrPath | None, is_whole: bool = False) -> Run:
    folder = _folder(run_id, out)
    with tempfile.TemporaryFile() as archive:
        head.ask("archive", run_id, download_to=archive)
        unpack(archive, folder, run_id)
    if not is_whole:
        write_views(Run(folder))  # the head's tables may be behind its journal
    return Run(folder)


def _folder(run_id: str, out: StrPath | None) -> Path:
    """By default results/<task>/<timestamp>, as for a run on this machine."""
    if out is not None:
        return Path(out).expanduser()
    task, *stamp = map(safe_name, run_id.rsplit("-", 3))
    return Path("results", task, "-".join(stamp))
