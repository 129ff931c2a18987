"""A run's time budget."""

import contextlib
import math
import signal
import threading
import time
from collections.abc import Iterator
from typing import Any

from harness.errors import RunFailed

# Kept for writing the results: a share of the budget, and more as the journal grows.
WRITING_SHARE, WRITING_SECONDS_PER_MIB = 0.03, 0.25

_command_started: list[float] = []


def count_budgets_from_now() -> None:
    """Let the budget of a command include the seconds that its imports take."""
    _command_started.append(time.monotonic())


class OutOfTime(RunFailed):
    """The budget ran out during work in the driver's own process."""


class _Alarm(BaseException):
    """Not an `Exception`, so that it passes through the handlers of the code that it stops."""


class Budget:
    """Wall time, counted from when this was made. With `seconds` None there is no limit."""

    def __init__(self, seconds: float | None) -> None:
        self.seconds, self._started = seconds, min([time.monotonic(), *_command_started])
        self.result_bytes = 0
        self.kept_seconds = 0.0  # for other work after training

    def seconds_left(self) -> float:
        """The time that is left for training."""
        if self.seconds is None:
            return math.inf
        writing = WRITING_SHARE * self.seconds + WRITING_SECONDS_PER_MIB * self.result_bytes / 2**20
        return self.seconds - writing - self.kept_seconds - (time.monotonic() - self._started)

    @contextlib.contextmanager
    def enforced(self, activity: str, extra_seconds: float = 0.0) -> Iterator[None]:
        """Stop the block with `OutOfTime` once the budget and `extra_seconds` are spent.

        This takes the process's alarm, so it does nothing off the main thread or if one is set.
        """
        is_main = threading.current_thread() is threading.main_thread()
        if self.seconds is None or not is_main or signal.getitimer(signal.ITIMER_REAL)[0]:
            yield
            return

        def stop(*_: Any) -> None:
            raise _Alarm

        before = signal.signal(signal.SIGALRM, stop)
        try:
            signal.setitimer(signal.ITIMER_REAL, max(self.seconds_left() + extra_seconds, 0.1))
            yield
        except _Alarm:
            raise OutOfTime(f"the time budget of {self.seconds:g} s ran out {activity}") from None
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)
