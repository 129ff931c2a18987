"""Keeping a run's workers in step with its cluster, as nodes come and go."""

import time
from typing import TYPE_CHECKING

from harness.errors import RunFailed
from harness.execution.driver.packing import WorkerCount
from harness.execution.driver.progress import Progress
from harness.execution.messages import WorkerReady
from harness.execution.runtime.resources import WorkerPlan, on_gpus
from harness.results.journal import Journal, read_facts
from harness.versions import mismatches

if TYPE_CHECKING:
    from harness.execution.driver.pool import Pool

LOOK_EVERY_SECONDS = 1.0
# A new node takes minutes and costs money, so a stage asks for more only if it will outlast that.
PATIENCE_SECONDS, WORTH_A_NODE_SECONDS = 15, 120


class Roster:
    def __init__(self, pool: "Pool", worker_plan: WorkerPlan, journal: Journal) -> None:
        self._pool, self._staffing, self._journal = pool, worker_plan, journal
        self._admitted: set[str] = set()
        self._looked_at = -LOOK_EVERY_SECONDS
        self.workers = WorkerCount(1)

    def refresh(self, progress: Progress | None = None) -> None:
        """Hire for the nodes that there are, and if it is worth it for those there could be."""
        if time.monotonic() - self._looked_at < LOOK_EVERY_SECONDS:
            return
        worker_plan, self._looked_at = self._staffing, time.monotonic()
        workers = worker_plan.now()
        self.workers = WorkerCount(max(1, workers.total()), on_gpus(workers))
        is_long = (
            progress is not None
            and progress.seconds > PATIENCE_SECONDS
            and (progress.seconds_left is None or progress.seconds_left > WORTH_A_NODE_SECONDS)
        )
        if not workers or is_long or worker_plan.asked_cpus or worker_plan.asked_gpus:
            workers |= worker_plan.at_most()
        self._pool.scale_to(workers)

    def admit(self, claim: WorkerReady) -> None:
        """Scores from other versions of a library would not be comparable."""
        if claim.away is None or claim.node_id in self._admitted:
            return
        if found := mismatches(claim.away.versions, digits=2):
            raise RunFailed(
                f"the node {claim.node} has {'; '.join(found)}. "
                "Install the driver's versions on every node, then resume."
            )
        self._admitted.add(claim.node_id)
        if found := mismatches(claim.away.versions):
            earlier = read_facts(self._journal.db).get("warnings", [])
            line = f"The node {claim.node} has {'; '.join(found)}."
            self._journal.describe(warnings=list(dict.fromkeys([*earlier, line])))
