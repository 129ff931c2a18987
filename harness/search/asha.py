"""Ray Tune's ASHA, asked about each member of a pack."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any

from harness.definition.task import Task

# A decision takes time in proportion to its rung, so each this many trials get fresh rungs.
GENERATION = 2000


@dataclass(frozen=True)
class _Trial:
    """All that the scheduler reads of a trial."""

    trial_id: int


class Asha:
    """Each family has rungs of its own: a step of one is no measure of a step of another."""

    def __init__(self, task: Task, rungs: frozenset[int]) -> None:
        self._task, self._rungs = task, rungs
        self._schedulers: dict[int, dict[Any, Any]] = defaultdict(dict)
        self._ended: Counter[int] = Counter()

    def should_stop(self, trial_id: int, family: Any, step: int, value: float) -> bool:
        """Record a finite value at a rung. A trial that reruns passes the rungs it has passed."""
        by_family, trial = self._schedulers[trial_id // GENERATION], _Trial(trial_id)
        scheduler = by_family.get(family) or by_family.setdefault(family, self._new_scheduler())
        scheduler.on_trial_add(None, trial)
        decision = scheduler.on_trial_result(None, trial, {"step": step, "value": value})
        scheduler.on_trial_remove(None, trial)
        return decision == scheduler.STOP

    def end(self, trial_id: int) -> None:
        generation = trial_id // GENERATION
        self._ended[generation] += 1
        if self._ended[generation] == GENERATION:
            self._schedulers.pop(generation, None)

    def _new_scheduler(self) -> Any:
        from ray.tune.schedulers import ASHAScheduler

        return ASHAScheduler(
            time_attr="step",
            metric="value",
            mode=self._task.mode,
            max_t=max(self._rungs) + 1,
            grace_period=self._task.grace_period,
            reduction_factor=self._task.reduction_factor,
        )
