"""Running totals of a stage, for sizing packs and showing progress."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field

from harness.trials.records import RANKED, Status, TrialState

# How much of the typical trial's time each new trial makes up.
SMOOTHING = 0.05
# A new node takes minutes and costs money, so a stage asks for more only if it will outlast that.
WARM_UP_SECONDS, WORTH_A_NODE_SECONDS = 15, 120


@dataclass
class Progress:
    stage: str
    total: int
    mode: str
    tie_break: str | None = None
    running: int = 0
    ended: Counter[Status] = field(default_factory=Counter)
    restored: int = 0
    best: TrialState | None = None
    typical_seconds: float = 0.0
    completed_seconds: float = 0.0  # typical of a trial that ran to its end
    earlier_seconds: float = 0.0  # before this process began
    first_start: float | None = None
    last_commit: float | None = None

    def start(self) -> None:
        self.running += 1
        self.first_start = self.first_start or time.monotonic()

    def end(self, state: TrialState) -> None:
        self.running -= 1
        self._count(state)

    def restore(self, state: TrialState) -> None:
        """Count a trial that ended before this process began."""
        self.restored += 1
        self._count(state)

    def now(self) -> float:
        return self.earlier_seconds + time.monotonic() - (self.first_start or 0.0)

    def committed(self) -> None:
        """Stop the clock here, so that the stage's time includes its last commit."""
        self.last_commit = time.monotonic()

    @property
    def remaining(self) -> int:
        return self.total - self.ended.total()

    @property
    def seconds(self) -> float:
        if self.first_start is None or self.last_commit is None:
            return 0.0
        return max(0.0, self.last_commit - self.first_start)

    @property
    def seconds_left(self) -> float | None:
        timed = self.ended.total() - self.restored
        return self.remaining * self.seconds / timed if timed else None

    @property
    def is_long(self) -> bool:
        left = self.seconds_left
        return self.seconds > WARM_UP_SECONDS and (left is None or left > WORTH_A_NODE_SECONDS)

    def _count(self, state: TrialState) -> None:
        assert state.status is not None
        self.ended[state.status] += 1
        weight = max(SMOOTHING, 1 / self.ended.total())
        self.typical_seconds += weight * (state.seconds - self.typical_seconds)
        if state.status == Status.COMPLETED:
            weight = max(SMOOTHING, 1 / self.ended[Status.COMPLETED])
            self.completed_seconds += weight * (state.seconds - self.completed_seconds)
        if state.status in RANKED:
            self.best = min(state, self.best or state, key=self._rank_order)

    def _rank_order(self, state: TrialState) -> tuple[bool, float, float, int]:
        """The leaderboard's order."""
        score = (state.score or 0.0) * (1 if self.mode == "min" else -1)
        second = state.best_metrics.get(self.tie_break or "")
        if not isinstance(second, int | float) or math.isnan(second):
            second = math.inf
        return state.status != Status.COMPLETED, score, second, state.trial_id
