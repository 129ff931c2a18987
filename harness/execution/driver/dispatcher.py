"""The driver's side of a round: who trains what, and what their results mean.

It knows nothing of how packs travel, so it can be fed by hand.
"""

from collections import deque
from dataclasses import dataclass, field, replace

from harness.definition.task import Task
from harness.errors import InputError, RunFailed
from harness.execution.driver.packing import PackSizes, PendingPack, WorkerCount, group_into_packs
from harness.execution.driver.progress import Progress
from harness.execution.messages import Cause, Pack, PackFailed, TrainingSpec
from harness.results.journal import Journal
from harness.search.policy import Supply, Trial
from harness.trials.objective import MetricError, advance, timed_out
from harness.trials.records import SEARCH, Round, Status, StepResult, TrialState

# If this many first trials all fail, the rest would too.
HOPELESS_AFTER = 8
# One death may be the machine's doing. A trial that takes a second worker with it is to blame.
DEATHS_TO_FAIL = 2
# Trials that are over sooner than a question to ASHA is answered share one.
ROUND_TRIP_SECONDS, TRIALS_PER_QUESTION = 0.002, 200


@dataclass
class Dispatcher:
    round: Round
    spec: TrainingSpec
    seed: int
    supply: Supply
    progress: Progress
    journal: Journal
    task: Task
    workers: WorkerCount = WorkerCount(1)  # noqa: RUF009

    _waiting: deque[PendingPack] = field(default_factory=deque)
    _held: dict[str, PendingPack] = field(default_factory=dict)
    _first_failures: dict[int, TrialState] = field(default_factory=dict)

    def __post_init__(self) -> None:
        folds = len(next(iter(self.spec.splits.values()), []))
        # A single step needs no lockstep, so its folds can go to different workers.
        self._spread = folds if self.spec.max_steps == 1 and folds > 1 else None
        self._sizes = PackSizes(
            self.task.pack_size,
            fills_gpus=bool(self.task.gpu_mib),
            copies=self.spec.repeats * (1 if self._spread else max(1, folds)),
            spread=bool(self._spread),
            learns=self.supply.learns,
        )

    def assign(self, worker: str, node: str, gpu_mib: int | None = None) -> Pack | None:
        """The worker's next pack, or None if nothing is left to start."""
        if (pack := self._next_parcel(gpu_mib)) is None:
            return None
        self._held[worker] = pack
        trials = list(pack.trials.values())
        for trial in trials:
            if not trial.begun:
                self.progress.start()
            if pack.fold is None or not trial.begun:
                trial.attempt, trial.state = trial.attempt + 1, TrialState(trial.member.trial_id)
            trial.begun, trial.node = True, node
        order = Pack([t.member for t in trials], self.seed, trials[0].split_key, pack.fold)
        is_quick = self.spec.rungs and 0 < self.progress.completed_seconds < ROUND_TRIP_SECONDS
        return replace(order, interleaved=TRIALS_PER_QUESTION) if is_quick else order

    def holds_work(self, worker: str) -> bool:
        return bool(self._held[worker].trials)

    def record(self, worker: str, updates: list[StepResult]) -> list[int]:
        """Write the updates to the journal, and return the ids that ASHA stops."""
        pack, stopped = self._held[worker], []
        for update in updates:
            state = update.state
            if (trial := pack.trials.get(state.trial_id)) is None:
                continue
            if update.value is not None and state.status != Status.DIVERGED:
                behind = self.supply.should_stop(trial, state.steps, update.value)
                if behind and state.status is None:
                    state = replace(state, status=Status.PRUNED)
                    stopped.append(state.trial_id)
            if self.round == SEARCH and not trial.state.status:
                self.journal.add_steps(state, trial.attempt, update.rows)
            if state.status:
                del pack.trials[state.trial_id]
            if pack.fold is not None and state.status == Status.COMPLETED:
                self._add_fold(trial, pack.fold, update)
            else:
                self._set(trial, state)
        return stopped

    def release(self, worker: str) -> None:
        """Take the worker's pack back, through no fault of its members."""
        if (pack := self._held.pop(worker)).trials:
            self._waiting.appendleft(pack)

    def abandon(self, message: PackFailed) -> None:
        """Rerun each unfinished member alone, or fail one that has had its chances alone."""
        pack = self._held[message.worker]
        alone = pack.size == 1
        too_large = message.cause == Cause.OUT_OF_MEMORY and not alone and bool(pack.trials)
        if too_large:
            self._sizes.halve(pack)
        if too_large or message.cause == Cause.NODE_LOST:
            self.release(message.worker)
            return
        for trial in self._held.pop(message.worker).trials.values():
            trial.deaths += alone
            if alone and (message.cause != Cause.DIED or trial.deaths == DEATHS_TO_FAIL):
                failed = replace(trial.state, status=Status.FAILED, error=message.error)
                self._set(trial, replace(failed, log=message.log))
            else:
                self._rerun(trial, pack)

    def time_out_if_late(self, worker: str, silent_seconds: float) -> bool:
        """True if the worker's pack has outrun the timeout, and so has been taken from it."""
        pack, timeout = self._held[worker], self.spec.timeout
        head = next(iter(pack.trials.values()), None)
        if not timeout or not head or head.state.seconds + silent_seconds <= timeout:
            return False
        for trial in self._held.pop(worker).trials.values():
            if pack.size == 1:
                self._set(trial, replace(timed_out(trial.state, timeout), seconds=timeout))
            else:
                self._rerun(trial, pack)
        return True

    def cut_short(self, status: Status, error: str | None = None) -> None:
        """End every trial that is training. Members still waiting their turn have not begun."""
        for pack in self._held.values():
            for place, trial in enumerate(pack.trials.values()):
                if self.spec.packed or place == 0 or trial.state.steps:
                    self._set(trial, replace(trial.state, status=status, error=error))
        self._held.clear()
        self.progress.running = 0

    def check_hope(self) -> None:
        """Stop the run if its first trials have all failed, since the rest would too."""
        failures = self._first_failures
        if len(failures) < min(HOPELESS_AFTER, self.progress.total):
            return
        unscored = f"{MetricError.__name__}: "
        if all((each.error or "").startswith(unscored) for each in failures.values()):
            raise InputError((failures[0].error or "").removeprefix(unscored))
        if self.progress.remaining:
            log = failures[0].log or failures[0].error
            raise RunFailed(f"the first {HOPELESS_AFTER} trials all failed. Trial 0:\n{log}")

    def _next_parcel(self, gpu_mib: int | None) -> PendingPack | None:
        while self._waiting or self._refill(gpu_mib):
            source = self._waiting[0]
            if gpu_mib and self._sizes.fills_gpus:
                source = max(self._waiting, key=lambda each: self._sizes.most(each, gpu_mib))
            pack = source.cut(self._sizes.most(source, gpu_mib), gpu_mib)
            if not source.trials:
                self._waiting.remove(source)
            if pack.trials:
                return pack
        return None

    def _refill(self, gpu_mib: int | None) -> bool:
        count = self._sizes.to_propose(self.progress, self.workers, gpu_mib)
        self._waiting.extend(group_into_packs(self.supply.take(count), self._spread))
        return bool(self._waiting)

    def _rerun(self, trial: Trial, pack: PendingPack) -> None:
        self._waiting.append(PendingPack({trial.member.trial_id: trial}, pack.fold))

    def _add_fold(self, trial: Trial, fold: int, update: StepResult) -> None:
        if not trial.fold_results:
            self._set(trial, trial.state)  # so that the journal knows this attempt's number
        trial.fold_results[fold] = update
        if len(trial.fold_results) == self._spread:
            parts = [part for _, part in sorted(trial.fold_results.items())]
            whole = TrialState(trial.member.trial_id, seconds=sum(p.state.seconds for p in parts))
            rows = [metrics for part in parts for _, _, metrics in part.rows]
            self._set(trial, advance(whole, rows, self.spec, last_step=1)[0])

    def _set(self, trial: Trial, state: TrialState) -> None:
        if trial.state.status:
            return
        trial.state = state
        state.ended_at = self.progress.now() if state.status else None
        self.journal.set_state(self.round, state, trial.attempt, trial.node)
        if state.status is None:
            return
        self.supply.end(state)
        self.progress.end(state)
        failed_early = state.status == Status.FAILED and state.trial_id < HOPELESS_AFTER
        if failed_early and self.round == SEARCH:
            self._first_failures[state.trial_id] = state
