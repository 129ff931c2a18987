"""Running totals of a search, for sizing packs and showing progress."""

import time
from collections import Counter
from dataclasses import dataclass, field

from harness.results.records import RANKED, Standing, Status

# How much of the typical trial's time each new trial makes up.
SMOOTHING = 0.05


@dataclass
class Tally:
    total: int
    mode: str
    running: int = 0
    ended: Counter[Status] = field(default_factory=Counter)
    best: Standing | None = None
    typical_seconds: float = 0.0
    first_start: float | None = None
    last_commit: float | None = None

    def start(self, trials: int) -> None:
        self.running += trials
        if trials and self.first_start is None:
            self.first_start = time.monotonic()

    def end(self, standing: Standing) -> None:
        assert standing.status is not None
        self.ended[standing.status] += 1
        self.running -= 1
        weight = max(SMOOTHING, 1 / self.ended.total())
        self.typical_seconds += weight * (standing.seconds - self.typical_seconds)
        if standing.status in RANKED:
            self.best = min(standing, self.best or standing, key=self._rank_order)

    def committed(self) -> None:
        """Stop the clock here, so that the search's time includes its last commit."""
        self.last_commit = time.monotonic()

    @property
    def remaining(self) -> int:
        return self.total - self.ended.total()

    @property
    def search_seconds(self) -> float:
        if self.first_start is None or self.last_commit is None:
            return 0.0
        return max(0.0, self.last_commit - self.first_start)

    @property
    def seconds_left(self) -> float | None:
        ended = self.ended.total()
        return self.remaining * self.search_seconds / ended if ended else None

    def _rank_order(self, standing: Standing) -> tuple[bool, float, int]:
        score = (standing.score or 0.0) * (1 if self.mode == "min" else -1)
        return standing.status != Status.COMPLETED, score, standing.trial_id
