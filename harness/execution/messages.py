"""What the driver and its workers say to each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from harness.execution.worker_log import WorkerLog
from harness.trials.records import StepResult


class PackMember(NamedTuple):
    trial_id: int
    config: dict[str, Any]
    steps: int | None = None  # in a refit, the number that validation chose
    save: bool = False


@dataclass(frozen=True)
class TestRows:
    """For the harness's own scoring of a refitted model. No trainable receives them."""

    x: dict[Any, Any]  # for each way of preprocessing
    y: Any
    groups: Any


@dataclass(frozen=True)
class TrainingSpec:
    """All that a worker needs besides its members."""

    trainable: Callable[..., Any]
    packed: bool
    splits: dict[Any, list[Any]]
    metric: str
    mode: str
    max_steps: int | None = None
    patience: int | None = None
    scores_last_step: bool = False
    repeats: int = 1
    rungs: frozenset[int] = frozenset()
    timeout: float | None = None
    scorer: Callable[[Any, Any], float] | None = None
    extra_scorer: Callable[[Any, Any], Mapping[str, float]] | None = None
    refit: bool = False
    test: TestRows | None = None
    probe_rows: dict[Any, Any] | None = None  # to predict, for each key of `splits`


@dataclass(frozen=True)
class Pack:
    """A pack's members, and what they train on: one fold, or with None all folds in lockstep."""

    members: list[PackMember]
    seed: int
    split_key: Any = None
    fold: int | None = None
    # How many plain members go to their next rung, one after another, before ASHA is asked.
    interleaved: int = 1


@dataclass(frozen=True)
class Away:
    """A worker on another node than the driver's, with which it shares no files."""

    versions: Mapping[str, str]
    output: WorkerLog


@dataclass(frozen=True)
class WorkerReady:
    """An idle worker asks for a pack. The reply, a `Assignment`, waits until there is one."""

    worker: str
    node: str
    node_id: str
    actor: Any
    gpu_mib: int | None  # None on a CPU, and 0 on a GPU whose memory is unknown
    away: Away | None


@dataclass(frozen=True)
class DriverPaths:
    """Paths on the driver's node."""

    logs: Path
    folder: str
    import_path: list[str]
    project: Path | None


@dataclass(frozen=True)
class Assignment:
    # Three references into the object store. The last is an archive, for a worker that is away.
    spec: Any
    splits: Any
    project: Any
    order: bytes  # pickled, so that the queue never imports a user's classes
    paths: DriverPaths


@dataclass(frozen=True)
class Report:
    """Results from a pack. The reply, sent once they are in the journal, is the ids to stop.

    It is None if the whole pack is no longer wanted.
    """

    worker: str
    updates: list[StepResult]


@dataclass(frozen=True)
class Printed:
    """The latest output of a worker that is away."""

    worker: str
    text: str


class Cause(Enum):
    RAISED = auto()
    OUT_OF_MEMORY = auto()
    DIED = auto()
    NODE_LOST = auto()


@dataclass(frozen=True)
class PackFailed:
    """A pack has stopped, and some members may be unfinished."""

    worker: str
    cause: Cause
    error: str
    log: str = ""


@dataclass(frozen=True)
class Fatal:
    """No trial can succeed, so the run must stop with this error."""

    worker: str
    error: Exception


Message = WorkerReady | Report | Printed | PackFailed | Fatal
