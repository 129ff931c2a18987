"""The driver's side of a round: who trains what, and what their results mean.

It knows nothing of how packs travel, so it can be fed by hand.
"""

from collections import deque
from dataclasses import dataclass, field, replace

from harness.definition.task import Task
from harness.errors import InputError, RunFailed
from harness.execution.driver.packing import Headcount, PackSizes, Parcel, parcels
from harness.execution.driver.supply import Supply, Trial
from harness.execution.driver.tally import Tally
from harness.execution.messages import Abandoned, Cause, Job, Order
from harness.execution.worker.scoring import MetricError, advance, timed_out
from harness.results.journal import Journal
from harness.results.records import SEARCH, Round, Standing, Status, Update

# If this many first trials all fail, the rest would too.
HOPELESS_AFTER = 8
# One death may be the machine's doing. A trial that takes a second worker with it is to blame.
DEATHS_TO_FAIL = 2
# Trials that are over sooner than a question to ASHA is answered share one.
ROUND_TRIP_SECONDS, TRIALS_PER_QUESTION = 0.002, 200


@dataclass
class Dispatcher:
    round: Round
    job: Job
    seed: int
    supply: Supply
    tally: Tally
    journal: Journal
    task: Task
    headcount: Headcount = Headcount(1)  # noqa: RUF009

    _waiting: deque[Parcel] = field(default_factory=deque)
    _held: dict[str, Parcel] = field(default_factory=dict)
    _first_failures: dict[int, Standing] = field(default_factory=dict)

    def __post_init__(self) -> None:
        folds = len(next(iter(self.job.splits.values()), []))
        # A single step needs no lockstep, so its folds can go to different workers.
        self._spread = folds if self.job.max_steps == 1 and folds > 1 else None
        self._sizes = PackSizes(
            self.task.pack_size,
            fills_gpus=bool(self.task.gpu_mib),
            copies=self.job.repeats * (1 if self._spread else max(1, folds)),
            spread=bool(self._spread),
            learns=self.supply.learns,
        )

    def assign(self, worker: str, node: str, gpu_mib: int | None = None) -> Order | None:
        """The worker's next pack, or None if nothing is left to start."""
        if (parcel := self._next_parcel(gpu_mib)) is None:
            return None
        self._held[worker] = parcel
        trials = list(parcel.trials.values())
        for trial in trials:
            if not trial.begun:
                self.tally.start()
            if parcel.fold is None or not trial.begun:
                trial.attempt, trial.standing = trial.attempt + 1, Standing(trial.member.trial_id)
            trial.begun, trial.node = True, node
        order = Order([t.member for t in trials], self.seed, trials[0].variant, parcel.fold)
        is_quick = self.job.rungs and 0 < self.tally.completed_seconds < ROUND_TRIP_SECONDS
        return replace(order, per_question=TRIALS_PER_QUESTION) if is_quick else order

    def holds_work(self, worker: str) -> bool:
        return bool(self._held[worker].trials)

    def record(self, worker: str, updates: list[Update]) -> list[int]:
        """Write the updates to the journal, and return the ids that ASHA stops."""
        parcel, stopped = self._held[worker], []
        for update in updates:
            standing = update.standing
            if (trial := parcel.trials.get(standing.trial_id)) is None:
                continue
            if update.value is not None and standing.status != Status.DIVERGED:
                behind = self.supply.should_stop(trial, standing.steps, update.value)
                if behind and standing.status is None:
                    standing = replace(standing, status=Status.PRUNED)
                    stopped.append(standing.trial_id)
            if self.round == SEARCH and not trial.standing.status:
                self.journal.add_steps(standing, trial.attempt, update.rows)
            if standing.status:
                del parcel.trials[standing.trial_id]
            if parcel.fold is not None and standing.status == Status.COMPLETED:
                self._add_fold(trial, parcel.fold, update)
            else:
                self._set(trial, standing)
        return stopped

    def release(self, worker: str) -> None:
        """Take the worker's pack back, through no fault of its members."""
        if (parcel := self._held.pop(worker)).trials:
            self._waiting.appendleft(parcel)

    def abandon(self, letter: Abandoned) -> None:
        """Rerun each unfinished member alone, or fail one that has had its chances alone."""
        parcel = self._held[letter.worker]
        alone = parcel.size == 1
        too_large = letter.cause == Cause.OUT_OF_MEMORY and not alone and bool(parcel.trials)
        if too_large:
            self._sizes.halve(parcel)
        if too_large or letter.cause == Cause.NODE_LOST:
            self.release(letter.worker)
            return
        for trial in self._held.pop(letter.worker).trials.values():
            trial.deaths += alone
            if alone and (letter.cause != Cause.DIED or trial.deaths == DEATHS_TO_FAIL):
                failed = replace(trial.standing, status=Status.FAILED, error=letter.error)
                self._set(trial, replace(failed, log=letter.log))
            else:
                self._rerun(trial, parcel)

    def time_out_if_late(self, worker: str, silent_seconds: float) -> bool:
        """True if the worker's pack has outrun the timeout, and so has been taken from it."""
        parcel, timeout = self._held[worker], self.job.timeout
        head = next(iter(parcel.trials.values()), None)
        if not timeout or not head or head.standing.seconds + silent_seconds <= timeout:
            return False
        for trial in self._held.pop(worker).trials.values():
            if parcel.size == 1:
                self._set(trial, replace(timed_out(trial.standing, timeout), seconds=timeout))
            else:
                self._rerun(trial, parcel)
        return True

    def cut_short(self, status: Status, error: str | None = None) -> None:
        """End every trial that is training. Members still waiting their turn have not begun."""
        for parcel in self._held.values():
            for place, trial in enumerate(parcel.trials.values()):
                if self.job.packed or place == 0 or trial.standing.steps:
                    self._set(trial, replace(trial.standing, status=status, error=error))
        self._held.clear()
        self.tally.running = 0

    def check_hope(self) -> None:
        """Stop the run if its first trials have all failed, since the rest would too."""
        failures = self._first_failures
        if len(failures) < min(HOPELESS_AFTER, self.tally.total):
            return
        unscored = f"{MetricError.__name__}: "
        if all((each.error or "").startswith(unscored) for each in failures.values()):
            raise InputError((failures[0].error or "").removeprefix(unscored))
        if self.tally.remaining:
            log = failures[0].log or failures[0].error
            raise RunFailed(f"the first {HOPELESS_AFTER} trials all failed. Trial 0:\n{log}")

    def _next_parcel(self, gpu_mib: int | None) -> Parcel | None:
        while self._waiting or self._refill(gpu_mib):
            source = self._waiting[0]
            if gpu_mib and self._sizes.fills_gpus:
                source = max(self._waiting, key=lambda each: self._sizes.most(each, gpu_mib))
            parcel = source.cut(self._sizes.most(source, gpu_mib), gpu_mib)
            if not source.trials:
                self._waiting.remove(source)
            if parcel.trials:
                return parcel
        return None

    def _refill(self, gpu_mib: int | None) -> bool:
        count = self._sizes.to_propose(self.tally, self.headcount, gpu_mib)
        self._waiting.extend(parcels(self.supply.take(count), self._spread))
        return bool(self._waiting)

    def _rerun(self, trial: Trial, parcel: Parcel) -> None:
        self._waiting.append(Parcel({trial.member.trial_id: trial}, parcel.fold))

    def _add_fold(self, trial: Trial, fold: int, update: Update) -> None:
        if not trial.fold_results:
            self._set(trial, trial.standing)  # so that the journal knows this attempt's number
        trial.fold_results[fold] = update
        if len(trial.fold_results) == self._spread:
            parts = [part for _, part in sorted(trial.fold_results.items())]
            whole = Standing(trial.member.trial_id, seconds=sum(p.standing.seconds for p in parts))
            rows = [metrics for part in parts for _, _, metrics in part.rows]
            self._set(trial, advance(whole, rows, self.job, last_step=1)[0])

    def _set(self, trial: Trial, standing: Standing) -> None:
        if trial.standing.status:
            return
        trial.standing = standing
        standing.ended_at = self.tally.now() if standing.status else None
        self.journal.set_standing(self.round, standing, trial.attempt, trial.node)
        if standing.status is None:
            return
        self.supply.end(standing)
        self.tally.end(standing)
        failed_early = standing.status == Status.FAILED and standing.trial_id < HOPELESS_AFTER
        if failed_early and self.round == SEARCH:
            self._first_failures[standing.trial_id] = standing
