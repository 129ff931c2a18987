"""What a run asks of a scheduler: whether a trial goes on after a step."""

from enum import Enum, auto
from typing import Any


class Decision(Enum):
    CONTINUE = auto()
    STOP = auto()
    PAUSE = auto()  # the trial gives up its worker, and runs again once all others have begun


class Scheduler:
    """Lets every trial run to its end. A subclass decides at the steps in `rungs`."""

    rungs: frozenset[int] = frozenset()

    def on_trial_result(self, trial_id: int, family: Any, step: int, value: float) -> Decision:
        """Take in a trial's finite value at a rung, and decide what becomes of the trial."""
        return Decision.CONTINUE

    def on_trial_complete(self, trial_id: int) -> None:
        """Take note that a trial has ended."""

    def first_needed(self, first_open: int) -> int:
        """The first trial whose recorded results a resumed run needs, given its first open one."""
        return 0
