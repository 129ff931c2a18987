"""Running totals of a stage, for sizing packs and showing progress."""

import math
import time
from collections import Counter
from dataclasses import dataclass, field

from harness.results.records import RANKED, Standing, Status

# How much of the typical trial's time each new trial makes up.
SMOOTHING = 0.05


@dataclass
class Tally:
    stage: str
    total: int
    mode: str
    tie_break: str | None = None
    running: int = 0
    ended: Counter[Status] = field(default_factory=Counter)
    restored: int = 0
    best: Standing | None = None
    typical_seconds: float = 0.0
    completed_seconds: float = 0.0  # typical of a trial that ran to its end
    earlier_seconds: float = 0.0  # before this process began
    first_start: float | None = None
    last_commit: float | None = None

    def start(self) -> None:
        self.running += 1
        self.first_start = self.first_start or time.monotonic()

    def end(self, standing: Standing) -> None:
        self.running -= 1
        self._count(standing)

    def restore(self, standing: Standing) -> None:
        """Count a trial that ended before this process began."""
        self.restored += 1
        self._count(standing)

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

    def _count(self, standing: Standing) -> None:
        assert standing.status is not None
        self.ended[standing.status] += 1
        weight = max(SMOOTHING, 1 / self.ended.total())
        self.typical_seconds += weight * (standing.seconds - self.typical_seconds)
        if standing.status == Status.COMPLETED:
            weight = max(SMOOTHING, 1 / self.ended[Status.COMPLETED])
            self.completed_seconds += weight * (standing.seconds - self.completed_seconds)
        if standing.status in RANKED:
            self.best = min(standing, self.best or standing, key=self._rank_order)

    def _rank_order(self, standing: Standing) -> tuple[bool, float, float, int]:
        """The leaderboard's order."""
        score = (standing.score or 0.0) * (1 if self.mode == "min" else -1)
        second = standing.best_metrics.get(self.tie_break or "")
        if not isinstance(second, int | float) or math.isnan(second):
            second = math.inf
        return standing.status != Status.COMPLETED, score, second, standing.trial_id
