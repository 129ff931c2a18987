"""The driver's side of a search: who trains what, and what their results mean.

It knows nothing of how packs travel, so it can be fed by hand.
"""

import math
from collections import deque
from dataclasses import dataclass, replace
from itertools import islice

from harness.definition.plan import Plan
from harness.errors import RunFailed
from harness.execution.asha import Asha
from harness.execution.messages import Member
from harness.execution.tally import Tally
from harness.results.journal import Journal
from harness.results.records import Standing, Status, Update

# If this many first trials all fail, the rest would too.
HOPELESS_AFTER = 8
# Long enough to hide the cost of handing a pack out, and short enough to share work evenly.
PLAIN_PACK_SECONDS = 1.0
MAX_PLAIN_PACK = 2000


@dataclass
class _Open:
    """A trial that has been proposed and has not ended."""

    member: Member
    standing: Standing
    attempt: int = 0
    node: str = ""
    alone: bool = False


class Dispatcher:
    def __init__(self, plan: Plan, journal: Journal, workers: int) -> None:
        self.tally = Tally(plan.trials, plan.task.mode)
        self._plan, self._journal, self._workers = plan, journal, workers
        self._proposals = enumerate(plan.proposals())
        self._asha = Asha(plan.task, plan.rungs)
        self._reruns: deque[_Open] = deque()
        self._packs: dict[str, dict[int, _Open]] = {}
        self._first_failures: dict[int, Standing] = {}

    def assign(self, worker: str, node: str) -> list[Member]:
        """The worker's next pack, which is empty if nothing is left to start."""
        pack = [self._reruns.popleft()] if self._reruns else self._propose(self._pack_size())
        for trial in pack:
            trial.attempt, trial.node, trial.alone = trial.attempt + 1, node, len(pack) == 1
            trial.standing = Standing(trial.member.trial_id)
        self._packs[worker] = {trial.member.trial_id: trial for trial in pack}
        self.tally.start(len(pack))
        return [trial.member for trial in pack]

    def record(self, worker: str, updates: list[Update]) -> list[int]:
        """Write the updates to the journal, and return the ids that ASHA stops."""
        pack, stopped = self._packs.get(worker, {}), []
        for update in updates:
            standing = update.standing
            if (trial := pack.get(standing.trial_id)) is None:
                continue
            if update.value is not None and standing.status != Status.DIVERGED:
                behind = self._asha.should_stop(standing.trial_id, standing.steps, update.value)
                if behind and standing.status is None:
                    standing = replace(standing, status=Status.PRUNED)
                    stopped.append(standing.trial_id)
            self._journal.add_steps(standing.trial_id, trial.attempt, standing.steps, update.rows)
            self._set(pack, trial, standing)
        return stopped

    def abandon(self, worker: str, error: str, log: str) -> bool:
        """Rerun each unfinished member alone, or fail one that was alone. False if it had none."""
        pack = self._packs.pop(worker, {})
        trials = list(pack.values())
        for trial in trials:
            if trial.alone:
                failed = replace(trial.standing, status=Status.FAILED, error=error, log=log)
                self._set(pack, trial, failed)
            else:
                self._reruns.append(trial)
                self.tally.running -= 1
        return bool(trials)

    def interrupt(self) -> None:
        """End every trial that has begun. Members still waiting their turn have not."""
        for pack in self._packs.values():
            trials = list(pack.values())
            for trial in trials if self._plan.task.pack_size else trials[:1]:
                self._set(pack, trial, replace(trial.standing, status=Status.INTERRUPTED))

    def check_hope(self) -> None:
        if len(self._first_failures) == HOPELESS_AFTER and self.tally.remaining:
            log = self._first_failures[0].log or self._first_failures[0].error
            raise RunFailed(f"the first {HOPELESS_AFTER} trials all failed. Trial 0:\n{log}")

    def _propose(self, count: int) -> list[_Open]:
        pack = []
        for trial_id, values in islice(self._proposals, count):
            self._journal.add_trial(trial_id, values)
            member = Member(trial_id, self._plan.space.config(values))
            pack.append(_Open(member, Standing(trial_id)))
        return pack

    def _pack_size(self) -> int:
        tally = self.tally
        if self._plan.task.pack_size:
            return min(self._plan.task.pack_size, math.ceil(tally.total / self._workers))
        by_time = PLAIN_PACK_SECONDS / max(tally.typical_seconds, 1e-6)
        # Packs grow only with trials that worked, and shrink so that workers finish together.
        proven = tally.ended.total() - tally.ended[Status.FAILED]
        fair_share = (tally.remaining - tally.running) / (2 * self._workers)
        return max(1, int(min(by_time, proven, fair_share, MAX_PLAIN_PACK)))

    def _set(self, pack: dict[int, _Open], trial: _Open, standing: Standing) -> None:
        trial.standing = standing
        self._journal.set_standing(standing, trial.attempt, trial.node)
        if standing.status is None:
            return
        del pack[standing.trial_id]
        self._asha.end(standing.trial_id)
        self.tally.end(standing)
        if standing.status == Status.FAILED and standing.trial_id < HOPELESS_AFTER:
            self._first_failures[standing.trial_id] = standing
