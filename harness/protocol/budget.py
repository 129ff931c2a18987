"""A run's time budget."""

import math
import time

# The share that is kept for writing the results.
WRITING_SHARE = 0.03


class Budget:
    """Counted from when this was made."""

    def __init__(self, seconds: float | None) -> None:
        self.seconds, self._started = seconds, time.monotonic()

    def seconds_left(self) -> float:
        if self.seconds is None:
            return math.inf
        return self.seconds * (1 - WRITING_SHARE) - (time.monotonic() - self._started)
