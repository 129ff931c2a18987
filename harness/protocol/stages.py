"""Run whatever a journal still lacks, so that a new run and a resumed one are the same code."""

import time

from harness.definition.plan import Plan
from harness.execution.driver.crew import Crew
from harness.execution.driver.dispatcher import Dispatcher
from harness.execution.driver.supply import SearchSupply
from harness.execution.driver.tally import Tally
from harness.protocol.budget import Budget
from harness.protocol.finalists import pick_rows, worker_seconds_needed
from harness.protocol.jobs import search_job
from harness.results.journal import Journal, read_facts, result_bytes, search_seconds
from harness.results.records import SEARCH, Status
from harness.results.tables import leaderboard_table

# The most of a time budget that the search leaves for the final stage.
FINAL_SHARE = 0.45
# Preprocessing all rows, compiling for their shape, and saving the model.
REFIT_SETUP_SECONDS = 8
# The final stage's cost is estimated anew after this share of the budget, and padded this much.
ESTIMATE_EVERY, ESTIMATE_PADDING = 0.02, 1.3


class Stages:
    def __init__(self, plan: Plan, journal: Journal, crew: Crew, budget: Budget) -> None:
        self._plan, self._journal, self._crew, self._budget = plan, journal, crew, budget
        self._reserve = self._estimated_at = 0.0

    def search(self) -> None:
        plan, journal = self._plan, self._journal
        if "final" in read_facts(journal.db):
            return
        tally = Tally(SEARCH.stage, plan.trials, plan.task.mode)
        tally.earlier_seconds = search_seconds(journal.db)
        supply, job = SearchSupply(plan, journal, tally), search_job(plan)
        dispatcher = Dispatcher(SEARCH, job, plan.options.seed, supply, tally, journal, plan.task)
        try:
            self._crew.work([dispatcher], lambda: self._search_must_end(tally))
        finally:
            journal.describe(search_seconds=tally.earlier_seconds + tally.seconds)
            journal.commit()

    def final(self) -> None:
        # Imported here so that a task without data never pays for scikit-learn.
        from harness.protocol.final_stage import FinalStage

        journal = self._journal
        if not read_facts(journal.db).get("final", {}).get("ended"):
            FinalStage(self._plan, journal, self._crew, self._budget).run()

    def _search_must_end(self, tally: Tally) -> bool:
        """When the budget is down to what the final stage needs, if there is a result for it."""
        plan, budget, now = self._plan, self._budget, time.monotonic()
        if not budget.seconds:
            return False
        due = now - self._estimated_at > ESTIMATE_EVERY * budget.seconds
        if due:
            budget.result_bytes, self._estimated_at = result_bytes(self._journal.db), now
        if due and plan.has_final_stage and tally.ended[Status.COMPLETED]:
            rows = pick_rows(plan, leaderboard_table(self._journal.db))
            needed = worker_seconds_needed(plan, rows, plan.task.seeds)
            padded = ESTIMATE_PADDING * needed / self._crew.workers + REFIT_SETUP_SECONDS
            self._reserve = min(padded, FINAL_SHARE * budget.seconds)
        return budget.seconds_left() < self._reserve
