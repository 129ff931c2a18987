"""What the driver and its workers say to each other."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from harness.results.records import Update


class Member(NamedTuple):
    trial_id: int
    config: dict[str, Any]


@dataclass(frozen=True)
class Job:
    """All that a worker needs besides its members. It goes to the object store once."""

    trainable: Callable[..., Any]
    packed: bool
    splits: list[Any]
    metric: str
    mode: str
    max_steps: int | None
    patience: int | None
    repeats: int
    rungs: frozenset[int]
    seed: int


@dataclass(frozen=True)
class Claim:
    """An idle worker asks for a pack. The reply is a `Pack`, or None if no more will come."""

    worker: str
    node: str
    actor: Any


@dataclass(frozen=True)
class Pack:
    job: Any  # a reference into the object store
    members: bytes  # pickled, so that the mailbox never imports a user's classes


@dataclass(frozen=True)
class Report:
    """Results from a pack. The reply, sent once they are in the journal, is the ids to stop."""

    worker: str
    updates: list[Update]


@dataclass(frozen=True)
class Abandoned:
    """A worker died, or its pack raised, so some members may be unfinished."""

    worker: str
    error: str
    log: str


@dataclass(frozen=True)
class Fatal:
    """No trial can succeed, so the run must stop with this error."""

    error: Exception


Letter = Claim | Report | Abandoned | Fatal
