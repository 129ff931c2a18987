"""Runs the commands of `harness.cluster.head` as Ray jobs, and waits for their outcomes."""

import json
import secrets
import shlex
import signal
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from harness.cluster.job_io import Outcome, has_started, is_status_line, read_outcome
from harness.cluster.jobs_api import JobsApi, RayJob
from harness.errors import Unreachable
from harness.terminal import printable

POLL_SECONDS, RETRY_SECONDS, RECONNECT_SECONDS = 0.25, 2, 600
STOPPED = 128 + signal.SIGTERM
RAY_LOG_MARKS = ("Running entrypoint for job ", "INFO job_manager.py")


class Head:
    """A cluster's head node, as the submitting machine uses it."""

    def __init__(self, api: JobsApi, quiet: bool = False) -> None:
        self.api, self._quiet = api, quiet

    def say(self, line: str) -> None:
        """Print a line for the user on stderr, unless `quiet`."""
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
        """Submit a command as a Ray job, and return the job's id.

        A run has one job for its start, and one for each resume.
        """
        job_id = f"harness-{command}-{secrets.token_hex(6)}"
        words = ["exec", "python", "-m", "harness.cluster.head", command, run_id]
        labels |= {"harness_run": run_id} if command in ("start", "resume") else {}
        self.api.start(job_id, shlex.join([*words, json.dumps(options or {})]), archive, **labels)
        return job_id

    def wait_until_started(self, job_id: str) -> None:
        """Wait until the job's run has started, or raise the error that prevented it."""
        while True:
            job, log = self._poll(job_id)
            if has_started(log):
                return
            if job.has_ended:
                break
            time.sleep(POLL_SECONDS)
        if (outcome := _outcome(job, log)).code:
            # Otherwise a refused resume would be listed as the run's status.
            self.api.delete(job_id)
            outcome.raise_if_failed()

    def latest_jobs(self) -> dict[str, RayJob]:
        """Return each run's most recent job, by run id."""
        return {run: job for job in self.api.jobs() if (run := job.labels.get("harness_run"))}

    def wait(self, job_id: str, show_output: bool = False) -> tuple[RayJob, Outcome]:
        """Wait until the job has ended, and return it with its outcome."""
        shown = 0
        while True:
            job, log = self._poll(job_id)
            if show_output:
                for line in filter(_is_for_user, log[shown:]):
                    self.say(line)
            if job.has_ended:
                return job, _outcome(job, log)
            shown = len(log)
            time.sleep(POLL_SECONDS)

    def ask(self, command: str, run_id: str = "-", download_to: IO[bytes] | None = None) -> Any:
        """Run a short command, and return its value.

        With `download_to`, the value is the name of a file on the head, which is downloaded.
        """
        job, outcome = self.wait(self.start(command, run_id))
        if download_to and not outcome.code:
            self.api.download(job, outcome.value, download_to)
        self.api.delete(job.id)
        outcome.raise_if_failed()
        return outcome.value

    def _poll(self, job_id: str) -> tuple[RayJob, list[str]]:
        """Return the job and the complete lines of its log, reconnecting if need be."""
        lost_at = None
        while True:
            try:
                job, log = self.api.job_and_log(job_id)
                return job, log.split("\n")[:-1]
            except Unreachable as error:
                if lost_at is None:
                    lost_at = time.monotonic()
                    self.say(f"{error}; trying again")
                elif time.monotonic() - lost_at > RECONNECT_SECONDS:
                    raise
            time.sleep(RETRY_SECONDS)


def _is_for_user(line: str) -> bool:
    return bool(line) and not is_status_line(line) and not any(m in line for m in RAY_LOG_MARKS)


def _outcome(job: RayJob, log: list[str]) -> Outcome:
    """Return the outcome that an ended job printed, or else one made from Ray's status."""
    if outcome := read_outcome(log):
        return outcome
    if job.status == "stopped":
        return Outcome(STOPPED, "the job was stopped")
    return Outcome(1, f"the job died on the head. {job.message[-2000:]}")
