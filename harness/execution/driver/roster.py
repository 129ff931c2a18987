"""Keeping a run's workers in step with its cluster, as nodes come and go."""

import time
from typing import TYPE_CHECKING

from harness.errors import RunFailed
from harness.execution.driver.packing import Headcount
from harness.execution.driver.tally import Tally
from harness.execution.messages import Claim
from harness.execution.runtime.staffing import Staffing, on_gpus
from harness.results.journal import Journal, read_facts
from harness.versions import mismatches

if TYPE_CHECKING:
    from harness.execution.runtime.pool import Pool

LOOK_EVERY_SECONDS = 1.0
# A new node takes minutes and costs money, so a stage asks for more only if it will outlast that.
PATIENCE_SECONDS, WORTH_A_NODE_SECONDS = 15, 120


class Roster:
    def __init__(self, pool: "Pool", staffing: Staffing, journal: Journal) -> None:
        self._pool, self._staffing, self._journal = pool, staffing, journal
        self._admitted: set[str] = set()
        self._looked_at = -LOOK_EVERY_SECONDS
        self.headcount = Headcount(1)

    def refresh(self, tally: Tally | None = None) -> None:
        """Hire for the nodes that there are, and if it is worth it for those there could be."""
        if time.monotonic() - self._looked_at < LOOK_EVERY_SECONDS:
            return
        staffing, self._looked_at = self._staffing, time.monotonic()
        workers = staffing.now()
        self.headcount = Headcount(max(1, workers.total()), on_gpus(workers))
        is_long = (
            tally is not None
            and tally.seconds > PATIENCE_SECONDS
            and (tally.seconds_left is None or tally.seconds_left > WORTH_A_NODE_SECONDS)
        )
        if not workers or is_long or staffing.asked_cpus or staffing.asked_gpus:
            workers |= staffing.at_most()
        self._pool.hire(workers)

    def admit(self, claim: Claim) -> None:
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
