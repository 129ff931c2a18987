"""What is recorded about a trial."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple

Scalar = bool | int | float | str | None
Metrics = dict[str, Scalar]


class Status(StrEnum):
    COMPLETED = "completed"
    PRUNED = "pruned"
    DIVERGED = "diverged"
    FAILED = "failed"
    TIMED_OUT = "timed_out"
    INTERRUPTED = "interrupted"


RANKED = (Status.COMPLETED, Status.PRUNED)


class Round(NamedTuple):
    """One pass over some trials: the search, or the finalists on one fresh seed."""

    stage: str
    number: int = 0


SEARCH = Round("search")
CONFIRM, PROBE, REFIT = "confirm", "probe", "refit"
# The error of a trial that timed out through no fault of its own. `resume` runs it again.
BUDGET_CUT = "the run's time budget ran out"


class Proposal(NamedTuple):
    """A trial that is to be trained. The fields after `attempts` are for the final stage."""

    trial_id: int
    values: dict[str, Any]
    attempts: int = 0  # so far
    round: int = 0
    steps: int | None = None  # of a refit
    rows: str | None = None  # that a refit trains on
    save: bool = False


@dataclass(slots=True)
class TrialState:
    """Where a trial stands after its latest step. `status` is None while it runs."""

    trial_id: int
    status: Status | None = None
    steps: int = 0
    seconds: float = 0.0
    score: float | None = None
    best_step: int | None = None
    best_metrics: Metrics = field(default_factory=dict)
    error: str | None = None
    log: str | None = None
    ended_at: float | None = None  # seconds into its stage
    test: dict[str, Any] | None = None  # after a refit, the scores on the test rows
    files: dict[str, bytes] | None = None  # by their paths in the run folder, committed with it


@dataclass(slots=True)
class StepResult:
    """A trial's new state, and the step that led to it, if one did.

    `rows` holds (fold, repeat, metrics), and `value` is the mean of their objectives.
    """

    state: TrialState
    value: float | None = None
    rows: list[tuple[int, int, Metrics]] = field(default_factory=list)
