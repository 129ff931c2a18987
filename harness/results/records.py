"""What is recorded about a trial."""

from dataclasses import dataclass, field
from enum import StrEnum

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


@dataclass(slots=True)
class Standing:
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


@dataclass(slots=True)
class Update:
    """A trial's new standing, and the step that led to it, if one did.

    `rows` holds (fold, repeat, metrics), and `value` is the mean of their objectives.
    """

    standing: Standing
    value: float | None = None
    rows: list[tuple[int, int, Metrics]] = field(default_factory=list)
