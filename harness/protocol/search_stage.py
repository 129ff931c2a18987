"""Run whatever a journal still lacks, so that a new run and a resumed one are the same code."""

import time

from harness.definition.plan import Plan
from harness.execution.driver.dispatcher import Dispatcher
from harness.execution.driver.loop import Driver
from harness.execution.driver.progress import Progress
from harness.protocol.budget import Budget
from harness.protocol.finalists import pick_rows, worker_seconds_needed
from harness.protocol.specs import search_spec
from harness.results.journal import Journal, read_facts, result_bytes, search_seconds
from harness.results.leaderboard import leaderboard_table
from harness.search.policy import SearchSupply
from harness.trials.records import SEARCH, Status

# The most of a time budget that the search leaves for the final stage.
FINAL_SHARE = 0.45
# Preprocessing all rows, compiling for their shape, and saving the model.
REFIT_SETUP_SECONDS = 8
# The final stage's cost is estimated anew after this share of the budget, and padded this much.
ESTIMATE_EVERY, ESTIMATE_PADDING = 0.02, 1.3


class Stages:
    def __init__(self, plan: Plan, journal: Journal, driver: Driver, budget: Budget) -> None:
        self._plan, self._journal, self._driver, self._budget = plan, journal, driver, budget
        self._reserve = self._estimated_at = 0.0

    def search(self) -> None:
        plan, journal = self._plan, self._journal
        if "final" in read_facts(journal.db):
            return
        progress = Progress(SEARCH.stage, plan.trials, plan.task.mode)
        progress.earlier_seconds = search_seconds(journal.db)
        supply, spec = SearchSupply(plan, journal, progress), search_spec(plan)
        dispatcher = Dispatcher(
            SEARCH, spec, plan.options.seed, supply, progress, journal, plan.task
        )
        try:
            self._driver.work([dispatcher], lambda: self._search_must_end(progress))
        finally:
            journal.describe(search_seconds=progress.earlier_seconds + progress.seconds)
            journal.commit()

    def final(self) -> None:
        # Imported here so that a task without data never pays for scikit-learn.
        from harness.protocol.final_stage import FinalStage

        journal = self._journal
        if not read_facts(journal.db).get("final", {}).get("ended"):
            FinalStage(self._plan, journal, self._driver, self._budget).run()

    def _search_must_end(self, progress: Progress) -> bool:
        """When the budget is down to what the final stage needs, if there is a result for it."""
        plan, budget, now = self._plan, self._budget, time.monotonic()
        if not budget.seconds:
            return False
        due = now - self._estimated_at > ESTIMATE_EVERY * budget.seconds
        if due:
            budget.result_bytes, self._estimated_at = result_bytes(self._journal.db), now
        if due and plan.has_final_stage and progress.ended[Status.COMPLETED]:
            rows = pick_rows(plan, leaderboard_table(self._journal.db))
            needed = worker_seconds_needed(plan, rows, plan.task.seeds)
            padded = ESTIMATE_PADDING * needed / self._driver.workers + REFIT_SETUP_SECONDS
            self._reserve = min(padded, FINAL_SHARE * budget.seconds)
        return budget.seconds_left() < self._reserve
