"""Which trials travel together."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

from harness.execution.driver.progress import Progress
from harness.search.policy import Trial
from harness.trials.records import Status

# Long enough to hide the cost of handing a pack out, and short enough to share work evenly.
PLAIN_PACK_SECONDS = 1.0
MAX_PLAIN_PACK, MAX_GPU_PACK = 2000, 1024
# A searcher that learns proposes at most this share of what it has seen before it hears more.
BLIND_SHARE = 0.2


class WorkerCount(NamedTuple):
    workers: int
    on_gpus: int = 0


@dataclass(eq=False)
class PendingPack:
    """Trials for one worker, on one fold or with None on all. Each leaves as its result arrives."""

    trials: dict[int, Trial]
    fold: int | None
    gpu_mib: int | None = None  # of the worker that holds it

    def __post_init__(self) -> None:
        self.size = len(self.trials)

    @property
    def first(self) -> Trial:
        return next(iter(self.trials.values()))

    def cut(self, count: int, gpu_mib: int | None) -> "PendingPack":
        """Take out the first `count` open trials. One that failed on a fold needs no other."""
        still_open = (key for key, trial in self.trials.items() if not trial.state.status)
        taken = {key: self.trials.pop(key) for key in list(islice(still_open, count))}
        if len(taken) < count:
            self.trials.clear()
        return PendingPack(taken, self.fold, gpu_mib)


@dataclass
class PackSizes:
    """`gpu_mib` is a worker's: None on a CPU, and 0 on a GPU whose memory is unknown."""

    pack_size: int | None  # a packed task's own
    fills_gpus: bool = False  # whether the task says what a member needs
    copies: int = 1  # of a member at once: the folds and repeats in lockstep
    spread: bool = False
    learns: bool = False
    _ceilings: dict[Any, int] = field(default_factory=dict)

    def to_propose(self, progress: Progress, workers: WorkerCount, gpu_mib: int | None) -> int:
        """How many trials to draw for a worker that finds none waiting."""
        ended, workers = progress.ended.total(), workers.workers
        if self.pack_size and self.fills_gpus and gpu_mib:
            size: float = min(MAX_GPU_PACK, math.ceil(progress.total / max(1, workers.on_gpus)))
        elif self.pack_size:
            size = min(
                self.pack_size, math.inf if self.spread else math.ceil(progress.total / workers)
            )
        else:
            by_time = PLAIN_PACK_SECONDS / max(progress.typical_seconds, 1e-6)
            # Packs grow only with trials that worked, and shrink so that workers finish together.
            proven = ended - progress.ended[Status.FAILED] - progress.restored
            fair_share = (progress.remaining - progress.running) / (2 * workers)
            size = min(by_time, proven, fair_share, MAX_PLAIN_PACK)
        return max(1, int(min(size, BLIND_SHARE * ended / workers) if self.learns else size))

    def most(self, pack: PendingPack, gpu_mib: int | None) -> int:
        """How many of the pack's trials that worker can train at once."""
        trial, most = pack.first, self.pack_size or MAX_PLAIN_PACK
        if gpu_mib and trial.gpu_mib:
            most = max(1, int(gpu_mib / (trial.gpu_mib * self.copies)))
        ceiling = self._ceilings.get((trial.family, gpu_mib is None), most)
        return min(most, ceiling, len(pack.trials))

    def halve(self, pack: PendingPack) -> None:
        """After this pack ran out of memory, on every worker of its kind."""
        key = pack.first.family, pack.gpu_mib is None
        self._ceilings[key] = min(pack.size // 2, self._ceilings.get(key, pack.size))


def group_into_packs(trials: list[Trial], folds: int | None) -> list[PendingPack]:
    """A pack for each family and preprocessing, and for each fold if `folds` is a number."""
    alike: dict[object, dict[int, Trial]] = defaultdict(dict)
    for trial in trials:
        alike[trial.family, trial.split_key][trial.member.trial_id] = trial
    parts = range(folds) if folds else [None]
    return [PendingPack(dict(group), fold) for group in alike.values() for fold in parts]
