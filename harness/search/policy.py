"""Which trial runs next, and whether a running one goes on. It needs no worker and no file."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any

from harness.search.scheduler import Decision, Scheduler
from harness.search.searcher import Searcher
from harness.space.domains import identity
from harness.space.space import Values
from harness.trials.records import Proposal, TrialState


class TrialQueue:
    """A fixed list of trials, each of which runs to its end."""

    learns = False

    def __init__(self, proposals: Iterable[Proposal] = ()) -> None:
        self._waiting = deque(proposals)

    def next_trials(self, count: int, deadline: float = math.inf) -> list[Proposal]:
        """Up to `count` trials of one round. After `deadline`, no more is slowly worked out."""
        trials: list[Proposal] = []
        while self._waiting and len(trials) < count:
            if trials and self._waiting[0].round != trials[0].round:
                break
            trials.append(self._waiting.popleft())
        return trials

    def on_trial_result(self, trial: Proposal, step: int, value: float) -> Decision:
        return Decision.CONTINUE

    def on_trial_complete(self, state: TrialState) -> None:
        pass

    def pause(self, trial: Proposal) -> None:
        self._waiting.append(trial)


class SearchPolicy(TrialQueue):
    """The first `total` suggestions of a searcher, under a scheduler."""

    def __init__(
        self,
        searcher: Searcher,
        scheduler: Scheduler,
        total: int,
        family_of: Callable[[Values], Any] = lambda values: None,
    ) -> None:
        super().__init__()
        self._searcher, self._scheduler, self._family_of = searcher, scheduler, family_of
        self.learns, self._total, self._next_id = searcher.learns, total, 0
        self._paused: deque[Proposal] = deque()

    def next_trials(self, count: int, deadline: float = math.inf) -> list[Proposal]:
        trials = super().next_trials(count)
        while len(trials) < count and self._next_id < self._total:
            if trials and self.learns and time.monotonic() > deadline:
                break
            trials.append(Proposal(self._next_id, self._searcher.suggest(self._next_id)))
            self._next_id += 1
        return trials or [self._paused.popleft() for _ in range(min(count, len(self._paused)))]

    def on_trial_result(self, trial: Proposal, step: int, value: float) -> Decision:
        self._searcher.on_trial_result(trial.trial_id, step, value)
        if step not in self._scheduler.rungs:
            return Decision.CONTINUE
        family = identity(self._family_of(trial.values))
        return self._scheduler.on_trial_result(trial.trial_id, family, step, value)

    def on_trial_complete(self, state: TrialState) -> None:
        self._scheduler.on_trial_complete(state.trial_id)
        self._searcher.on_trial_complete(state)

    def pause(self, trial: Proposal) -> None:
        self._paused.append(trial)

    def restore(
        self,
        recorded: Iterable[tuple[Proposal, TrialState | None]],
        rungs_from: Callable[[int], Iterable[tuple[int, int, float]]],
    ) -> list[TrialState]:
        """Go on from an earlier process, and return the states of the trials that had ended.

        `recorded` has each trial in order, with its final state or None. `rungs_from(trial_id)`
        gives the id, step and value of each result at a rung, from that trial on.
        """
        families, ended = [], []
        for trial, state in recorded:
            self._searcher.on_trial_restore(trial.trial_id, trial.values)
            families.append(identity(self._family_of(trial.values)))
            if state is None:
                self._waiting.append(trial)
            else:
                ended.append(state)
        self._next_id = len(families)
        first_open = self._waiting[0].trial_id if self._waiting else self._next_id
        for trial_id, step, value in rungs_from(self._scheduler.first_needed(first_open)):
            self._scheduler.on_trial_result(trial_id, families[trial_id], step, value)
        for state in ended:
            self.on_trial_complete(state)
        return ended
