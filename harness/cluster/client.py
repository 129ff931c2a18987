"""Starting `head`'s commands as Ray jobs, and hearing how they end."""

import json
import secrets
import shlex
import signal
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, NamedTuple

from harness.cluster.jobs_api import JobsApi, RayJob
from harness.cluster.layout import BEGUN, OUTCOME
from harness.errors import InputError, RunFailed, Unreachable
from harness.terminal import printable

POLL_SECONDS, RETRY_SECONDS, RECONNECT_SECONDS = 0.25, 2, 600
STOPPED = 128 + signal.SIGTERM
RAYS_OWN_LINES = ("Running entrypoint for job ", "INFO job_manager.py")


class Outcome(NamedTuple):
    code: int
    error: str = ""
    value: Any = None

    def check(self) -> None:
        if self.code:
            raise (InputError if self.code == InputError.exit_code else RunFailed)(self.error)


class Head:
    def __init__(self, api: JobsApi, quiet: bool = False) -> None:
        self.api, self._quiet = api, quiet

    def say(self, line: str) -> None:
        if not self._quiet:
            print(printable(line), file=sys.stderr, flush=True)

    def start(
        self,
        command: str,
        run_id: str,
        options: Mapping[str, Any] | None = None,
        archive: Path | None = None,
        **labels: str,
    ) -> str:
        """Returns the Ray job's id. A run has one job for its start, and one for each resume."""
        job_id = f"harness-{command}-{secrets.token_hex(6)}"
        words = ["exec", "python", "-m", "harness.cluster.head", command, run_id]
        labels |= {"harness_run": run_id} if command in ("start", "resume") else {}
        self.api.start(job_id, shlex.join([*words, json.dumps(options or {})]), archive, **labels)
        return job_id

    def wait_until_begun(self, job_id: str) -> None:
        """Raises what kept the run from beginning. Such a job is no part of its history."""
        while True:
            job, log = self._look(job_id)
            if BEGUN in log:
                return None
            if job.has_ended:
                self.api.forget(job_id)
                return _outcome(job, log.split("\n")).check()
            time.sleep(POLL_SECONDS)

    def latest_jobs(self) -> dict[str, RayJob]:
        """By run id."""
        return {run: job for job in self.api.jobs() if (run := job.labels.get("harness_run"))}

    def wait(self, job_id: str, relay: bool = False) -> tuple[RayJob, Outcome]:
        shown = 0
        while True:
            job, log = self._look(job_id)
            *lines, _ = log.split("\n")
            for line in lines[shown:] if relay else ():
                if line and not any(mark in line for mark in (OUTCOME, *RAYS_OWN_LINES)):
                    self.say(line)
            if job.has_ended:
                return job, _outcome(job, lines)
            shown = len(lines)
            time.sleep(POLL_SECONDS)

    def ask(self, command: str, run_id: str = "-", download_to: IO[bytes] | None = None) -> Any:
        """Run a short command. With `download_to`, its answer names a file, which is fetched."""
        job, outcome = self.wait(self.start(command, run_id))
        if download_to and not outcome.code:
            self.api.download(job, outcome.value, download_to)
        self.api.forget(job.id)
        outcome.check()
        return outcome.value

    def _look(self, job_id: str) -> tuple[RayJob, str]:
        lost_at = None
        while True:
            try:
                return self.api.look(job_id)
            except Unreachable as error:
                if lost_at is None:
                    lost_at = time.monotonic()
                    self.say(f"{error}; trying again")
                elif time.monotonic() - lost_at > RECONNECT_SECONDS:
                    raise
            time.sleep(RETRY_SECONDS)


def _outcome(job: RayJob, lines: list[str]) -> Outcome:
    for line in reversed(lines):
        if line.startswith(OUTCOME):
            return Outcome(**json.loads(line.removeprefix(OUTCOME)))
    if job.status == "stopped":
        return Outcome(STOPPED, "the job was stopped")
    return Outcome(1, f"the job died on the head. {job.message[-2000:]}")
