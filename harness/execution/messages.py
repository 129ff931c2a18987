"""What the driver and its workers send each other."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, NamedTuple

from harness.execution.worker_log import WorkerLog
from harness.trials.objective import Objective
from harness.trials.records import StepResult


class TestRows(NamedTuple):
    """For the harness's own scoring of a refitted model. No trainable receives them."""

    x: dict[Any, Any]  # for each split key
    y: Any
    groups: Any


@dataclass(frozen=True, kw_only=True)
class TrainingSpec(Objective):
    """How to train and score any trial of a stage. It goes to each node once."""

    trainable: Callable[..., Any]
    packed: bool
    splits: dict[Any, list[Any]]  # the folds for each split key, which names a preprocessing
    max_steps: int | None = None
    repeats: int = 1
    rungs: frozenset[int] = frozenset()  # the steps after which a worker waits for the scheduler
    timeout: float | None = None
    scorer: Callable[[Any, Any], float] | None = None
    extra_scorer: Callable[[Any, Any], Mapping[str, float]] | None = None
    test: TestRows | None = None
    probe_rows: dict[Any, Any] | None = None  # to predict, for each split key


class PackMember(NamedTuple):
    trial_id: int
    config: dict[str, Any]
    steps: int | None = None  # in a refit, the number that validation chose
    save: bool = False


@dataclass(frozen=True)
class Pack:
    """Trials that go to one worker together. With `fold` None, they train on all folds."""

    members: list[PackMember]
    seed: int
    split_key: Any = None
    fold: int | None = None
    # How many plain trials go to their next rung, one after another, before the scheduler is asked.
    interleaved: int = 1


class Setup(NamedTuple):
    """Where a worker finds what a stage's packs need."""

    # References into the object store. Only a worker on another node gets the project's archive.
    spec: Any
    splits: Any
    project_archive: Any
    # Paths on the driver's node.
    logs: Path
    working_folder: str
    import_path: list[str]
    project: Path | None


class WorkerReady(NamedTuple):
    """An idle worker asks for a pack. The reply, once there is one, is the pack and its `Setup`."""

    node: str
    node_id: str
    actor: Any
    gpu_mib: int | None  # None on a CPU, and 0 on a GPU whose memory is unknown
    # Only from a worker on another node than the driver's, with which it shares no files.
    versions: Mapping[str, str] | None
    remote_log: WorkerLog | None


class Cause(Enum):
    RAISED = auto()
    OUT_OF_MEMORY = auto()
    DIED = auto()
    NODE_LOST = auto()


class PackFailed(NamedTuple):
    """A pack has stopped, and some of its trials may be unfinished."""

    cause: Cause
    error: str
    log: str = ""


class Message(NamedTuple):
    """From a worker. An exception as its body ends the run, since no trial could succeed.

    Results are answered once they are in the journal: with the ids of the trials to stop, or with
    None if the whole pack is cancelled.
    """

    worker: str
    body: WorkerReady | list[StepResult] | PackFailed | Exception
    output: str = ""  # what a worker on another node has printed since its last message
