"""The search stage. It trains only the trials that the journal lacks, so it also resumes a run."""

import time

from harness.errors import InputError, unknown
from harness.execution.driver.active_run import ActiveRun
from harness.execution.driver.dispatcher import Dispatcher
from harness.execution.driver.loop import Driver
from harness.execution.driver.progress import Progress
from harness.protocol.budget import Budget
from harness.protocol.finalists import pick_rows, worker_seconds_needed
from harness.protocol.specs import search_spec
from harness.results.journal import recorded_trials, result_bytes, search_seconds
from harness.results.leaderboard import leaderboard_table
from harness.search.policy import SearchPolicy
from harness.trials.records import SEARCH, Proposal, Status

# The most of a time budget that the search leaves for the final stage.
FINAL_SHARE = 0.45
# Preprocessing all rows, compiling for their shape, and saving the model.
REFIT_SETUP_SECONDS = 8
# The final stage's cost is estimated anew after this share of the budget, and padded this much.
ESTIMATE_EVERY, ESTIMATE_PADDING = 0.02, 1.3


class SearchStage:
    def __init__(self, run: ActiveRun, budget: Budget) -> None:
        plan, journal, task = run.plan, run.journal, run.plan.task
        self._run, self._budget = run, budget
        self._reserve = self._estimated_at = 0.0
        self._progress = Progress(SEARCH.stage, plan.trials, task.mode, task.tie_break)
        self._progress.earlier_seconds = search_seconds(journal.db)
        policy = SearchPolicy(plan.searcher(), plan.scheduler(), plan.trials, task.family_of)
        recorded = (
            (Proposal(trial_id, plan.recorded_values(trial_id, params, indices), attempts), ended)
            for trial_id, params, indices, attempts, ended in recorded_trials(journal.db)
        )
        for state in policy.restore(recorded, journal.rungs):
            self._progress.restore(state)
        self._unseen_tie_break = task.tie_break
        self.dispatcher = Dispatcher(
            run, search_spec(plan), policy, self._progress, [plan.options.seed], self._must_end
        )

    def run(self, driver: Driver) -> None:
        progress, journal = self._progress, self._run.journal
        try:
            driver.run([self.dispatcher])
            self._check_tie_break()
        finally:
            journal.describe(search_seconds=progress.earlier_seconds + progress.seconds)
            journal.commit()

    def _check_tie_break(self) -> None:
        """Refuse a `tie_break` that the first completed trial does not report."""
        name, best = self._unseen_tie_break, self._progress.best
        if name and best and best.status == Status.COMPLETED:
            if name not in best.best_metrics:
                raise InputError(f"tie_break: {unknown('metric', name, best.best_metrics)}")
            self._unseen_tie_break = None

    def _must_end(self) -> bool:
        """Whether the budget is down to what the final stage and the results need."""
        self._check_tie_break()
        run, budget, now = self._run, self._budget, time.monotonic()
        if not budget.seconds:
            return False
        if now - self._estimated_at > ESTIMATE_EVERY * budget.seconds:
            budget.result_bytes, self._estimated_at = result_bytes(run.journal.db), now
            if run.plan.has_final_stage and self._progress.ended[Status.COMPLETED]:
                rows = pick_rows(run.plan, leaderboard_table(run.journal.db))
                needed = worker_seconds_needed(run.plan, rows, run.plan.task.seeds)
                padded = ESTIMATE_PADDING * needed / run.workers.total + REFIT_SETUP_SECONDS
                self._reserve = min(padded, FINAL_SHARE * budget.seconds)
        return budget.seconds_left() < self._reserve
