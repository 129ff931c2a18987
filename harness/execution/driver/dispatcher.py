"""One stage of one run: which worker trains which trials, and what their results mean.

It does not know how packs travel, so tests can feed it by hand.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from harness.errors import InputError, RunFailed
from harness.execution.driver.active_run import ActiveRun
from harness.execution.driver.packing import Packer, PendingPack, Trial
from harness.execution.driver.progress import Progress
from harness.execution.messages import Cause, Pack, PackFailed, TrainingSpec
from harness.search.policy import TrialQueue
from harness.search.scheduler import Decision
from harness.trials.objective import MetricError, timed_out
from harness.trials.records import SEARCH, Round, Status, StepResult, TrialState

# If this many first trials all fail, the rest would too.
HOPELESS_AFTER = 8
# One death may be the machine's doing. A trial that takes a second worker with it is to blame.
DEATHS_TO_FAIL = 2
# Trials that end sooner than the scheduler's answer arrives share one question to it.
ROUND_TRIP_SECONDS, TRIALS_PER_QUESTION = 0.002, 200


@dataclass(eq=False)
class Dispatcher:
    run: ActiveRun
    spec: TrainingSpec
    policy: TrialQueue
    progress: Progress
    seeds: Sequence[int]  # for each round
    out_of_time: Callable[[], bool] = lambda: False
    fatal_error: Exception | None = None

    _running: dict[str, PendingPack] = field(default_factory=dict)
    _uncommitted: list[StepResult] = field(default_factory=list)
    _first_failures: dict[int, TrialState] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._packer = Packer(self.run, self.spec, self.policy, self.progress)
        self._is_search = self.progress.stage == SEARCH.stage

    def must_end(self) -> bool:
        return not self.progress.remaining or self.out_of_time()

    def assign(self, worker: str, node: str, gpu_mib: int | None = None) -> Pack | None:
        """The worker's next pack, or None if nothing is left to start."""
        if (pending := self._packer.next_pack(gpu_mib)) is None:
            return None
        self._running[worker], first = pending, pending.first
        for trial in pending.trials.values():
            if not trial.node:
                self.progress.start()
            if pending.fold is None or not trial.node:
                trial.attempt, trial.state = trial.attempt + 1, TrialState(trial.state.trial_id)
            trial.node = node
        is_quick = self.spec.rungs and 0 < self.progress.completed_seconds < ROUND_TRIP_SECONDS
        members, seed = (
            [t.member for t in pending.trials.values()],
            self.seeds[first.proposal.round],
        )
        interleaved = TRIALS_PER_QUESTION if is_quick else 1
        return Pack(members, seed, first.split_key, pending.fold, interleaved)

    def has_open_trials(self, worker: str) -> bool:
        return bool(self._running[worker].trials)

    def record(self, worker: str, results: list[StepResult]) -> list[int]:
        """Write the results to the journal, and return the ids that are to stop or pause."""
        pending, stopped = self._running[worker], []
        for result in results:
            if (trial := pending.trials.get(result.state.trial_id)) is None:
                continue
            is_whole, state = pending.fold is None, result.state
            decision = self._decide(trial, result) if is_whole else Decision.CONTINUE
            if decision == Decision.STOP:
                state = result.state = replace(state, status=Status.PRUNED)
            if self._is_search and not trial.state.status:
                self.run.journal.add_steps(state, trial.attempt, result.rows)
            if pending.fold is not None and state.status == Status.COMPLETED:
                self._add_fold(trial, pending.fold, result)
            else:
                self._set(trial, state, result)
            if decision != Decision.CONTINUE:
                stopped.append(state.trial_id)
            if state.status or decision == Decision.PAUSE:
                del pending.trials[state.trial_id]
            if decision == Decision.PAUSE:
                self.progress.running -= 1
                self.policy.pause(trial.proposal._replace(attempts=trial.attempt))
        return stopped

    def commit(self) -> None:
        """Put all that was recorded on disk, and only then tell the callbacks."""
        self.run.journal.commit()
        self.progress.committed()
        results, self._uncommitted = self._uncommitted, []
        for callback in self.run.callbacks:
            callback(self.progress, results)

    def requeue(self, worker: str) -> None:
        """Take the worker's pack back, through no fault of its trials."""
        self._packer.put_back(self._running.pop(worker))

    def on_pack_failed(self, worker: str, failure: PackFailed) -> None:
        """Rerun each unfinished trial alone, or fail one that has had its chances alone."""
        pending = self._running[worker]
        alone = pending.size == 1
        too_large = failure.cause == Cause.OUT_OF_MEMORY and not alone and bool(pending.trials)
        if too_large:
            self._packer.halve(pending)
        if too_large or failure.cause == Cause.NODE_LOST:
            self.requeue(worker)
            return
        for trial in self._running.pop(worker).trials.values():
            trial.deaths += alone
            if alone and (failure.cause != Cause.DIED or trial.deaths == DEATHS_TO_FAIL):
                failed = replace(trial.state, status=Status.FAILED, error=failure.error)
                self._set(trial, replace(failed, log=failure.log))
            else:
                self._packer.rerun_alone(trial, pending.fold)

    def time_out_if_late(self, worker: str, silent_seconds: float) -> bool:
        """Take a pack that has outrun the timeout from its worker, and say whether it had."""
        pending, timeout = self._running[worker], self.spec.timeout
        if (
            not timeout
            or not pending.trials
            or pending.first.state.seconds + silent_seconds <= timeout
        ):
            return False
        for trial in self._running.pop(worker).trials.values():
            if pending.size == 1:
                self._set(trial, replace(timed_out(trial.state, timeout), seconds=timeout))
            else:
                self._packer.rerun_alone(trial, pending.fold)
        return True

    def end_running_trials(self, status: Status, error: str | None = None) -> None:
        """End every trial that is training, but not those that still wait their turn."""
        for pending in self._running.values():
            for place, trial in enumerate(pending.trials.values()):
                if self.spec.packed or place == 0 or trial.state.steps:
                    self._set(trial, replace(trial.state, status=status, error=error))
        self._running.clear()
        self.progress.running = 0

    def raise_if_hopeless(self) -> None:
        """Stop the run after a fatal error, or if its first trials have all failed."""
        failures, unscored = self._first_failures, f"{MetricError.__name__}: "
        if self.fatal_error:
            raise self.fatal_error
        if len(failures) < min(HOPELESS_AFTER, self.progress.total):
            return
        if all((each.error or "").startswith(unscored) for each in failures.values()):
            raise InputError((failures[0].error or "").removeprefix(unscored))
        if self.progress.remaining:
            log = failures[0].log or failures[0].error
            raise RunFailed(f"the first {HOPELESS_AFTER} trials all failed. Trial 0:\n{log}")

    def _decide(self, trial: Trial, result: StepResult) -> Decision:
        state = result.state
        if result.value is None or state.status == Status.DIVERGED:
            return Decision.CONTINUE
        if state.steps in self.spec.rungs:
            self.run.journal.add_rung(state.trial_id, state.steps, result.value)
        decision = self.policy.on_trial_result(trial.proposal, state.steps, result.value)
        return Decision.CONTINUE if state.status else decision

    def _add_fold(self, trial: Trial, fold: int, result: StepResult) -> None:
        """Keep the result of a fold that was trained apart, and average once all are in."""
        if not trial.fold_results:
            self._set(trial, trial.state)  # so that the journal knows this attempt's number
        trial.fold_results[fold] = result
        if len(trial.fold_results) == self._packer.separate_folds:
            parts = [part for _, part in sorted(trial.fold_results.items())]
            whole = TrialState(result.state.trial_id, seconds=sum(p.state.seconds for p in parts))
            rows = [row for part in parts for row in part.rows]
            state, value = self.spec.advance(
                whole, [metrics for _, _, metrics in rows], last_step=1
            )
            self._decide(trial, result := StepResult(state, value, rows))
            self._set(trial, state, result)

    def _set(self, trial: Trial, state: TrialState, result: StepResult | None = None) -> None:
        if trial.state.status:
            return
        trial.state, round = state, Round(self.progress.stage, trial.proposal.round)
        state.ended_at = self.progress.now() if state.status else None
        self.run.journal.set_state(round, state, trial.attempt, trial.node)
        self._uncommitted.append(result or StepResult(state))
        if state.status is None:
            return
        self.policy.on_trial_complete(state)
        self.progress.end(state)
        if self._is_search and state.status == Status.FAILED and state.trial_id < HOPELESS_AFTER:
            self._first_failures[state.trial_id] = state
