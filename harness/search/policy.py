"""Where a round's trials come from, and who hears how they go."""

import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from harness.definition.plan import Plan
from harness.errors import InputError, unknown
from harness.execution.driver.progress import Progress
from harness.execution.messages import PackMember
from harness.results.journal import Journal, search_so_far
from harness.results.leaderboard import reported_metric
from harness.search.asha import GENERATION, Asha
from harness.space.domains import identity
from harness.space.space import Values
from harness.trials.records import Status, StepResult, TrialState

# The driver hears no signal and checks no budget while it proposes, so a searcher that learns
# gets this long between two commits. After that, each worker that waits gets a single trial.
PROPOSING_SECONDS = 0.5


@dataclass
class Trial:
    """A trial that has not ended."""

    member: PackMember
    family: Any
    split_key: Any
    gpu_mib: float | None
    state: TrialState
    attempt: int = 0
    node: str = ""
    begun: bool = False
    deaths: int = 0
    fold_results: dict[int, StepResult] = field(default_factory=dict)

    @classmethod
    def of(cls, plan: Plan, trial_id: int, values: Values, **member: Any) -> "Trial":
        return cls(
            PackMember(trial_id, plan.space.config(values), **member),
            identity(plan.task.family_of(values)),
            plan.split_key(values),
            plan.task.gpu_mib_of(values),
            TrialState(trial_id),
        )


class Supply:
    """A fixed list of trials, each of which runs to its end."""

    learns = False

    def __init__(self, trials: Iterable[Trial]) -> None:
        self._waiting = deque(trials)

    def take(self, count: int) -> list[Trial]:
        return [self._waiting.popleft() for _ in range(min(count, len(self._waiting)))]

    def should_stop(self, trial: Trial, step: int, value: float) -> bool:
        return False

    def end(self, state: TrialState) -> None:
        pass


class SearchSupply(Supply):
    """The searcher's proposals under ASHA, going on from whatever the journal holds."""

    def __init__(self, plan: Plan, journal: Journal, progress: Progress) -> None:
        super().__init__([])
        self._plan, self._journal, self._tally = plan, journal, progress
        self._searcher, self._asha = plan.searcher(), Asha(plan.task, plan.rungs)
        self.learns = self._searcher.learns
        self._next_id = 0
        self._last_commit, self._proposing_seconds = progress.last_commit, 0.0
        progress.tie_break = plan.task.tie_break
        self._restore(progress)

    def take(self, count: int) -> list[Trial]:
        trials = super().take(count)
        if self._last_commit != self._tally.last_commit:
            self._last_commit, self._proposing_seconds = self._tally.last_commit, 0.0
        while len(trials) < count and self._next_id < self._plan.trials:
            if trials and self.learns and self._proposing_seconds > PROPOSING_SECONDS:
                break
            started = time.monotonic()
            values, note = self._searcher.propose(self._next_id)
            self._proposing_seconds += time.monotonic() - started
            self._journal.add_trial(self._next_id, values, note)
            trials.append(Trial.of(self._plan, self._next_id, values))
            self._next_id += 1
        return trials

    def should_stop(self, trial: Trial, step: int, value: float) -> bool:
        if step not in self._plan.rungs:
            return False
        self._journal.add_rung(trial.member.trial_id, step, value)
        return self._asha.should_stop(trial.member.trial_id, trial.family, step, value)

    def end(self, state: TrialState) -> None:
        name, reported = self._plan.task.tie_break, state.best_metrics
        is_first = state.status == Status.COMPLETED and not self._tally.ended[Status.COMPLETED]
        if name and is_first and name not in reported:
            raise InputError(f"tie_break: {unknown('metric', name, reported)}")
        self._asha.end(state.trial_id)
        self._searcher.observe(state)

    def _restore(self, progress: Progress) -> None:
        recorded = search_so_far(self._journal.db)
        trials = []
        for trial_id, note, attempt, ended in recorded:
            trial = Trial.of(self._plan, trial_id, self._searcher.recall(trial_id, note))
            trial.attempt, self._next_id = attempt, trial_id + 1
            trials.append((trial.family, ended))
            if ended is None:
                self._waiting.append(trial)
        # Only the rungs of generations that still have trials to judge are needed.
        first_open = self._waiting[0].member.trial_id if self._waiting else self._next_id
        for trial_id, step, value in self._journal.rungs(first_open - first_open % GENERATION):
            self._asha.should_stop(trial_id, trials[trial_id][0], step, value)
        name = self._plan.task.tie_break
        tie_breaks = reported_metric(self._journal.db, name) if name else {}
        for _, ended in trials:
            if ended is not None:
                if name:
                    ended.best_metrics[name] = tie_breaks[ended.trial_id]
                self.end(ended)
                progress.restore(ended)
