"""The input and output of a Ray job, which the submitting machine and the head must agree on.

The input is a bundle: a zip file with the entries named here. The output is the job's log, in
which two status lines are meant for the submitting machine and the rest for the user.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from harness.errors import InputError, RunFailed

CALL = "call.pickle"  # "run" or "tune", and its arguments
SENDER = "sender.json"  # the submitting machine's versions and import path
PROJECT = "project"  # the task's project, which becomes the working directory
DATA = "data"  # the task's data files
FILES = "files"  # other files that the arguments name

# How the status lines begin. The rest of each line is JSON.
STARTED, OUTCOME = "harness started: ", "harness outcome: "


class Outcome(NamedTuple):
    """How a job ended: its exit code, and an error message or a return value."""

    code: int
    error: str = ""
    value: Any = None

    def raise_if_failed(self) -> None:
        if self.code:
            raise (InputError if self.code == InputError.exit_code else RunFailed)(self.error)


def print_started(run_id: str) -> None:
    """Tell the submitting machine that the run has passed its checks and has a folder."""
    _print_status(STARTED, {"run_id": run_id})


def print_outcome(outcome: Outcome) -> None:
    """Tell the submitting machine how the job ended."""
    _print_status(OUTCOME, outcome._asdict())


def has_started(log: Sequence[str]) -> bool:
    return any(line.startswith(STARTED) for line in log)


def read_outcome(log: Sequence[str]) -> Outcome | None:
    """Return the outcome in a job's log, or None if the job did not get to print one."""
    for line in reversed(log):
        if line.startswith(OUTCOME):
            return Outcome(**json.loads(line.removeprefix(OUTCOME)))
    return None


def is_status_line(line: str) -> bool:
    return line.startswith((STARTED, OUTCOME))


def _print_status(prefix: str, fields: dict[str, Any]) -> None:
    # One write, from the start of a line, so that other output cannot run into it.
    print(f"\n{prefix}{json.dumps(fields)}\n", end="", flush=True)
