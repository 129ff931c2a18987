"""Asynchronous successive halving (ASHA), decided by Ray Tune's own scheduler."""

from collections import Counter, defaultdict
from typing import Any, NamedTuple

from harness.search.scheduler import Decision, Scheduler

# A decision takes time in proportion to its rung, so each this many trials get fresh rungs.
GENERATION = 2000


class _Trial(NamedTuple):
    """All that Tune's scheduler reads of a trial."""

    trial_id: int


class Asha(Scheduler):
    """Stops a trial at a rung unless it is among the best `1 / reduction_factor` there.

    Each family has rungs of its own, since a step of one is no measure of a step of another.
    """

    def __init__(self, mode: str, max_steps: int, grace_period: int, reduction_factor: int) -> None:
        steps = (grace_period * reduction_factor**power for power in range(max_steps.bit_length()))
        # The last step is no rung, since a trial that reaches it is complete.
        self.rungs = frozenset(step for step in steps if step < max_steps)
        self._options = {"mode": mode, "grace_period": grace_period}
        self._options["reduction_factor"] = reduction_factor
        self._schedulers: dict[int, dict[Any, Any]] = defaultdict(dict)
        self._ended: Counter[int] = Counter()

    def on_trial_result(self, trial_id: int, family: Any, step: int, value: float) -> Decision:
        """A trial that runs again passes the rungs that it has passed before."""
        by_family, trial = self._schedulers[trial_id // GENERATION], _Trial(trial_id)
        scheduler = by_family.get(family) or by_family.setdefault(family, self._new_scheduler())
        scheduler.on_trial_add(None, trial)
        decision = scheduler.on_trial_result(None, trial, {"step": step, "value": value})
        scheduler.on_trial_remove(None, trial)
        return Decision.STOP if decision == scheduler.STOP else Decision.CONTINUE

    def on_trial_complete(self, trial_id: int) -> None:
        generation = trial_id // GENERATION
        self._ended[generation] += 1
        if self._ended[generation] == GENERATION:
            self._schedulers.pop(generation, None)

    def first_needed(self, first_open: int) -> int:
        return first_open - first_open % GENERATION

    def _new_scheduler(self) -> Any:
        from ray.tune.schedulers import ASHAScheduler

        options: dict[str, Any] = self._options
        return ASHAScheduler("step", metric="value", max_t=max(self.rungs) + 1, **options)
