"""Grouping proposed trials into packs, each of a size that suits its worker."""

import math
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from harness.execution.driver.active_run import ActiveRun
from harness.execution.driver.progress import Progress
from harness.execution.messages import PackMember, TrainingSpec
from harness.search.policy import TrialQueue
from harness.space.domains import identity
from harness.trials.records import SEARCH, Proposal, Status, StepResult, TrialState

# Long enough to hide the cost of handing a pack out, and short enough to share work evenly.
PLAIN_PACK_SECONDS = 1.0
MAX_PLAIN_PACK, MAX_GPU_PACK = 2000, 1024
# A searcher that learns proposes at most this share of what it has seen before it hears more.
LOOKAHEAD_SHARE = 0.2
# The driver hears no signal while it proposes, so it does that for at most this long per commit.
PROPOSING_SECONDS = 0.5


@dataclass
class Trial:
    """A trial that has not ended. `node` is empty until it has begun."""

    proposal: Proposal
    member: PackMember
    family: Any
    split_key: Any
    state: TrialState
    attempt: int
    node: str = ""
    deaths: int = 0
    fold_results: dict[int, StepResult] = field(default_factory=dict)


@dataclass(eq=False)
class PendingPack:
    """Trials that wait for a worker, or for their results. Each leaves as it ends."""

    trials: dict[int, Trial]
    fold: int | None
    on_gpu: bool = False

    def __post_init__(self) -> None:
        self.size = len(self.trials)

    @property
    def first(self) -> Trial:
        return next(iter(self.trials.values()))

    def take(self, count: int, on_gpu: bool) -> "PendingPack":
        """Take out the first `count` open trials. One that failed on a fold needs no other."""
        still_open = (key for key, trial in self.trials.items() if not trial.state.status)
        taken = {key: self.trials.pop(key) for key in list(islice(still_open, count))}
        if len(taken) < count:
            self.trials.clear()
        return PendingPack(taken, self.fold, on_gpu)


class Packer:
    """`gpu_mib` is a worker's memory: None on a CPU, and 0 on a GPU whose memory is unknown."""

    def __init__(self, run: ActiveRun, spec: TrainingSpec, policy: TrialQueue, progress: Progress):
        self._run, self._task, self._policy, self._progress = run, run.plan.task, policy, progress
        folds = len(next(iter(spec.splits.values()), [None]))
        # The folds of a single step need not advance together, so they go to different workers.
        self.separate_folds = folds if spec.max_steps == 1 and folds > 1 else 0
        self._models_per_trial = spec.repeats * (1 if self.separate_folds else folds)
        self._waiting: deque[PendingPack] = deque()
        self._size_limits: dict[tuple[Any, bool], int] = {}

    def next_pack(self, gpu_mib: int | None) -> PendingPack | None:
        while self._waiting or self._refill(gpu_mib):
            source = self._waiting[0]
            if gpu_mib and self._task.gpu_mib:
                source = max(self._waiting, key=lambda each: self._largest_pack(each, gpu_mib))
            pack = source.take(self._largest_pack(source, gpu_mib), gpu_mib is not None)
            if not source.trials:
                self._waiting.remove(source)
            if pack.trials:
                return pack
        return None

    def put_back(self, pack: PendingPack) -> None:
        if pack.trials:
            self._waiting.appendleft(pack)

    def rerun_alone(self, trial: Trial, fold: int | None) -> None:
        self._waiting.append(PendingPack({trial.state.trial_id: trial}, fold))

    def halve(self, pack: PendingPack) -> None:
        """Limit packs like this one, which ran out of memory, on every worker of its kind."""
        key = pack.first.family, pack.on_gpu
        self._size_limits[key] = min(pack.size // 2, self._size_limits.get(key, pack.size))

    def _refill(self, gpu_mib: int | None) -> bool:
        """Get new trials, and group those that share a family and a preprocessing."""
        deadline = (self._progress.last_commit or time.monotonic()) + PROPOSING_SECONDS
        alike: dict[object, dict[int, Trial]] = defaultdict(dict)
        for proposal in self._policy.next_trials(self._trials_to_propose(gpu_mib), deadline):
            trial = self._trial(proposal)
            alike[trial.family, trial.split_key][proposal.trial_id] = trial
        folds = range(self.separate_folds) or [None]
        self._waiting.extend(
            PendingPack(dict(each), fold) for each in alike.values() for fold in folds
        )
        return bool(self._waiting)

    def _trial(self, proposal: Proposal) -> Trial:
        plan, trial_id, values = self._run.plan, proposal.trial_id, proposal.values
        if self._progress.stage == SEARCH.stage:
            plan.check_suggestion(values)
            self._run.journal.add_trial(trial_id, values, plan.codec.choice_indices(values))
        member = PackMember(trial_id, plan.space.config(values), proposal.steps, proposal.save)
        family, key = identity(plan.task.family_of(values)), plan.split_key(values, proposal.rows)
        return Trial(proposal, member, family, key, TrialState(trial_id), proposal.attempts)

    def _trials_to_propose(self, gpu_mib: int | None) -> int:
        progress, pack_size, (workers, on_gpus) = (
            self._progress,
            self._task.pack_size,
            self._run.workers,
        )
        ended = progress.ended.total()
        if pack_size and self._task.gpu_mib and gpu_mib:
            size: float = min(MAX_GPU_PACK, math.ceil(progress.total / max(1, on_gpus)))
        elif pack_size:
            fair_share = math.inf if self.separate_folds else math.ceil(progress.total / workers)
            size = min(pack_size, fair_share)
        else:
            by_time = PLAIN_PACK_SECONDS / max(progress.typical_seconds, 1e-6)
            # Packs grow only with trials that worked, and shrink so that workers finish together.
            proven = ended - progress.ended[Status.FAILED] - progress.restored
            fair_share = (progress.remaining - progress.running) / (2 * workers)
            size = min(by_time, proven, fair_share, MAX_PLAIN_PACK)
        if self._policy.learns:
            size = min(size, LOOKAHEAD_SHARE * ended / workers)
        return max(1, int(size))

    def _largest_pack(self, source: PendingPack, gpu_mib: int | None) -> int:
        """How many of these trials the worker can train at once."""
        trial, most = source.first, self._task.pack_size or MAX_PLAIN_PACK
        if gpu_mib and (needed := self._task.gpu_mib_of(trial.proposal.values)):
            most = max(1, int(gpu_mib / (needed * self._models_per_trial)))
        limit = self._size_limits.get((trial.family, gpu_mib is not None), most)
        return min(most, limit, len(source.trials))
