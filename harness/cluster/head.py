"""The entry point of a Ray job on the head: python -m harness.cluster.head COMMAND RUN_ID OPTIONS

COMMAND is one of the four functions below, and OPTIONS its keyword arguments as JSON.
"""

import contextlib
import json
import os
import pickle
import shutil
import sqlite3
import sys
import tempfile
from pathlib import Path
from typing import Any

import harness
from harness.cluster.job_io import (
    CALL,
    DATA,
    PROJECT,
    SENDER,
    Outcome,
    print_outcome,
    print_started,
)
from harness.definition.project import write_archive
from harness.errors import InputError, Interrupted, RunFailed, unknown
from harness.events import on_run_started
from harness.process import collect_garbage_rarely
from harness.results.journal import JOURNAL, count_finished, read_facts, reading
from harness.versions import OURS, mismatches

RUNS = Path("~/harness-runs").expanduser()
INPUT, RUN = "input", "run"


def start(run_id: str) -> None:
    """Run the submitted call. The job's working directory is the unpacked bundle."""
    # Ray deletes a job's folder when it ends, and a resume will need these files.
    shutil.copytree(Path.cwd(), RUNS / run_id / INPUT)
    try:
        command, arguments = _load_call(run_id)
        getattr(harness, command)(**arguments, out=RUNS / run_id / RUN, address="auto")
    finally:
        if not (RUNS / run_id / RUN).exists():
            shutil.rmtree(RUNS / run_id)


def resume(run_id: str, **options: Any) -> None:
    """Resume a run with the files and arguments that it was submitted with."""
    folder = _run_folder(run_id)
    _, submitted = _load_call(run_id)
    submitted["table"] = submitted.get("data")
    from_python = harness.Run(folder).info["request"]["from_python"]
    harness.resume(
        folder, address="auto", **{name: submitted[name] for name in from_python} | options
    )


def archive(run_id: str) -> str:
    """Zip a run's folder into Ray's log folder, which the dashboard serves. Return its name."""
    folder = _run_folder(run_id)
    # Ray sends this job's stdout to a file in its log folder.
    target = Path("/proc/self/fd/1").resolve().with_name(f"harness-{run_id}.zip")
    files = {
        path.relative_to(folder).as_posix(): path
        for path in folder.rglob("*")
        if path.is_file() and not path.name.startswith((".", JOURNAL))
    }
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        snapshot, partial = Path(scratch, JOURNAL), Path(scratch, target.name)
        with reading(folder) as db, contextlib.closing(sqlite3.connect(snapshot)) as copy:
            db.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        write_archive(partial, files | {JOURNAL: snapshot})
        partial.replace(target)
    return target.name


def describe(run_id: str) -> list[dict[str, Any]]:
    """Return a row for every run on this head, including those from before a restart of Ray."""
    rows = []
    for journal in RUNS.glob(f"*/{RUN}/{JOURNAL}"):
        with contextlib.suppress(InputError, KeyError), reading(journal.parent) as db:
            facts, done = read_facts(db), count_finished(db)
            row = {"id": journal.parents[1].name, "task": facts["task"], "done": done}
            rows.append(row | {"trials": facts["options"]["trials"], "started": facts["started"]})
    return rows


def _run_folder(run_id: str) -> Path:
    known = [journal.parents[1].name for journal in RUNS.glob(f"*/{RUN}/{JOURNAL}")]
    if run_id not in known:
        raise InputError(unknown("run", run_id, known))
    return RUNS / run_id / RUN


def _load_call(run_id: str) -> tuple[str, dict[str, Any]]:
    """Check versions, change to the run's copy of the project, and return the submitted call."""
    inputs = RUNS / run_id / INPUT
    sender = json.loads((inputs / SENDER).read_text())
    # Pickled code loads only in the version of Python that wrote it.
    must_match = (OURS, *(["python"] if sender["has_code"] else []))
    if found := mismatches({name: sender["versions"][name] for name in must_match}, digits=2):
        raise InputError(f"versions must match the head's, but you have {'; '.join(found)}")
    if found := mismatches(sender["versions"]):
        print(f"Versions differ from the head's: you have {'; '.join(found)}.", file=sys.stderr)
    for name in (PROJECT, DATA):
        (inputs / name).mkdir(exist_ok=True)
    os.chdir(inputs / PROJECT)
    sys.path[:0] = [str(Path(entry).resolve()) for entry in sender["import_path"]]
    # Otherwise Ray would copy the whole bundle, data included, to every worker.
    os.environ.pop("RAY_JOB_CONFIG_JSON_ENV_VAR", None)
    return pickle.loads((inputs / CALL).read_bytes())


def main(command: str, run_id: str, options: str) -> None:
    """Run a command, print its outcome, and exit with its code."""
    collect_garbage_rarely()
    commands: dict[str, Any] = {f.__name__: f for f in (start, resume, archive, describe)}
    on_run_started.set(lambda: print_started(run_id))
    try:
        outcome = Outcome(0, value=commands[command](run_id, **json.loads(options)))
    except (InputError, RunFailed, Interrupted) as error:
        outcome = Outcome(error.exit_code, str(error))
    print_outcome(outcome)
    sys.exit(outcome.code)


if __name__ == "__main__":
    main(*sys.argv[1:])
