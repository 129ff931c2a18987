"""Starts, follows and fetches one submitted run, from the submitting machine."""

import contextlib
import os
import re
import shlex
import socket
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from harness.cluster.head_client import Head
from harness.cluster.local_copy import require_replaceable, unpack
from harness.definition.options import StrPath
from harness.errors import Interrupted, RunFailed, Unreachable
from harness.results.folder import safe_name, write_views
from harness.results.run import Run


class Submission:
    """A run on a cluster. Its local copy goes to `out`, or else to results/<task>/<timestamp>."""

    job_id = ""  # of its latest Ray job, if Ray still knows one
    is_running = False

    def __init__(self, head: Head, run_id: str, out: StrPath | None) -> None:
        self.head, self._id, self._out = head, run_id, out and Path(out).expanduser()
        task, *stamp = map(safe_name, run_id.rsplit("-", 3))
        self._folder = Path(self._out or Path("results", task, "-".join(stamp)))
        require_replaceable(self._folder, run_id)

    @classmethod
    def find(cls, head: Head, run_id: str, out: StrPath | None) -> "Submission":
        """Look up an existing run. `out` defaults to the one last given on this machine."""
        if (job := head.latest_jobs().get(run_id)) is None:
            return cls(head, run_id, out)
        found = cls(head, run_id, out or job.labels.get(_out_label()))
        found.job_id, found.is_running = job.id, not job.has_ended
        return found

    def start(
        self, command: str, options: Mapping[str, Any] | None = None, archive: Path | None = None
    ) -> None:
        """Submit the job that starts or resumes the run. `command` is "start" or "resume"."""
        labels = {_out_label(): os.fspath(self._folder.resolve())} if self._out else {}
        self.job_id = self.head.start(command, self._id, options, archive, **labels)

    def detach(self) -> str:
        """Wait until the run has started, and return its id."""
        with self._explaining_disconnects():
            self.head.wait_until_started(self.job_id)
        return self._id

    def follow(self) -> Run:
        """Show the run's output until it ends, and fetch it. Raises as `harness.run` would."""
        with self._explaining_disconnects():
            self.head.wait_until_started(self.job_id)
            _, outcome = self.head.wait(self.job_id, show_output=True)
            run = self.fetch(is_finished=not outcome.code)
        if outcome.code > 128:
            message = f"stopped. To resume: {self._command('resume')}"
            raise Interrupted(message, outcome.code - 128, run)
        if outcome.code == RunFailed.exit_code:
            # The head's own command names a folder that is only there.
            resume = self._command("resume")
            raise RunFailed(
                re.sub(r"harness[ .]resume[ (].*$", lambda _: resume, outcome.error), run
            )
        outcome.raise_if_failed()
        return run

    def fetch(self, is_finished: bool = False) -> Run:
        """Copy the run's folder from the head."""
        with tempfile.TemporaryFile() as archive:
            self.head.ask("archive", self._id, download_to=archive)
            unpack(archive, self._folder, self._id)
        if not is_finished:
            write_views(Run(self._folder))  # the head's tables may be behind its journal
        return Run(self._folder)

    @contextlib.contextmanager
    def _explaining_disconnects(self) -> Iterator[None]:
        """On Ctrl-C or a lost connection, tell the user how to get back to the run."""
        follow, stop = self._command("follow"), self._command("stop")
        try:
            yield
        except KeyboardInterrupt:
            message = (
                f"the run continues on the cluster.\nTo follow it: {follow}\nTo stop it: {stop}"
            )
            raise Interrupted(message, None) from None
        except Unreachable as error:
            raise Unreachable(
                f"{error}\nThe run may still be going. To follow it: {follow}"
            ) from error

    def _command(self, name: str) -> str:
        return shlex.join(["harness", "jobs", name, self.head.api.cluster, self._id])


def _out_label() -> str:
    """Return the key under which a job's metadata holds this machine's `out`."""
    return f"harness_out_on_{socket.gethostname()}"
