"""Run whatever a journal still lacks, so that a new run and a resumed one are the same code."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from harness.definition.plan import Plan
from harness.execution.driver.crew import Crew
from harness.execution.driver.dispatcher import Dispatcher
from harness.execution.driver.supply import SearchSupply, Supply, Trial
from harness.execution.driver.tally import Tally
from harness.execution.messages import Job
from harness.protocol import finalists as choosing
from harness.protocol.budget import Budget
from harness.protocol.jobs import confirm_job, refit_job, search_job
from harness.protocol.model_card import save_model_card
from harness.results.final import ranked_finalists, reruns_table
from harness.results.journal import Journal, read_facts, search_seconds
from harness.results.records import CONFIRM, REFIT, SEARCH, Round, Status
from harness.results.tables import leaderboard_table
from harness.seeds import derive_seed
from harness.space.space import Values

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
        plan, facts = self._plan, read_facts(self._journal.db)
        if "final" in facts:
            return
        tally = Tally(SEARCH.stage, plan.trials, plan.task.mode)
        tally.earlier_seconds = search_seconds(self._journal.db)
        supply = SearchSupply(plan, self._journal, tally)
        dispatcher = self._dispatcher(SEARCH, search_job(plan), plan.options.seed, supply, tally)
        try:
            self._crew.work([dispatcher], lambda: self._search_must_end(tally))
        finally:
            self._journal.describe(search_seconds=tally.earlier_seconds + tally.seconds)
            self._journal.commit()

    def final(self) -> None:
        plan, journal = self._plan, self._journal
        if final := read_facts(journal.db).get("final"):
            ids = {finalist["trial_id"] for finalist in final["finalists"]}
            values = choosing.recall_values(plan, journal.db, ids)
        else:
            final, values = self._choose_finalists()

        def trial(finalist: Mapping[str, Any], **member: Any) -> Trial:
            return Trial.of(plan, finalist["trial_id"], values[finalist["trial_id"]], **member)

        refit_seconds = self._budget.seconds_left() / (1 + plan.folds)
        rounds = _by_seed(final["finalists"], "reruns", lambda finalist, _: trial(finalist))
        self._rerun(CONFIRM, confirm_job(plan), rounds, keep_seconds=refit_seconds)

        # The order is fixed here, before any test row is touched.
        ranked = ranked_finalists(journal.db).dropna(subset="validation_mean").to_dict("records")
        if ranked and plan.dataset is not None and plan.dataset.x_test is not None:
            winner = ranked[0]
            job, fitted = refit_job(plan, {plan.variant(each) for each in values.values()})
            rounds = _by_seed(
                ranked,
                "seeds",
                lambda f, seed: trial(f, steps=f["steps"], save=f is winner and seed == 0),
            )
            self._rerun(REFIT, job, rounds, keep_seconds=0)
            chosen = values[winner["trial_id"]]
            save_model_card(plan, journal, winner["trial_id"], chosen, fitted[plan.variant(chosen)])
        journal.describe(final=final | {"ended": True})
        journal.commit()

    def _choose_finalists(self) -> tuple[dict[str, Any], dict[int, Values]]:
        plan, data = self._plan, self._plan.dataset
        assert data is not None
        rows = choosing.pick_rows(plan, leaderboard_table(self._journal.db))
        values = choosing.recall_values(plan, self._journal.db, set(rows["trial_id"]))
        worker_seconds = self._budget.seconds and self._budget.seconds_left() * self._crew.workers
        final = {
            "finalists": choosing.describe_finalists(plan, rows, values, worker_seconds),
            "bounds": getattr(plan.task.scorer, "bounds", None),
            "test_units": _test_units(data.y_test, data.groups_test),
        }
        self._journal.describe(final=final)
        self._journal.commit()
        return read_facts(self._journal.db)["final"], values

    def _rerun(self, stage: str, job: Job, rounds: list[list[Trial]], keep_seconds: float) -> None:
        ended = reruns_table(self._journal.db, stage)
        done = set(zip(ended["seed"], ended["trial_id"], strict=True))
        tally, dispatchers = Tally(stage, 0, job.mode), []
        for number, trials in enumerate(rounds):
            waiting = [trial for trial in trials if (number, trial.member.trial_id) not in done]
            tally.total += len(waiting)
            seed = derive_seed(self._plan.options.seed, stage, number)
            round = Round(stage, number)
            dispatchers.append(self._dispatcher(round, job, seed, Supply(waiting), tally))
        if tally.total:
            budget = self._budget
            self._crew.work(
                dispatchers, lambda: bool(budget.seconds) and budget.seconds_left() < keep_seconds
            )

    def _dispatcher(
        self, round: Round, job: Job, seed: int, supply: Supply, tally: Tally
    ) -> Dispatcher:
        return Dispatcher(round, job, seed, supply, tally, self._journal, self._plan.task)

    def _search_must_end(self, tally: Tally) -> bool:
        """When the budget is down to what the final stage needs, if there is a result for it."""
        budget, now = self._budget, time.monotonic()
        if not budget.seconds:
            return False
        due = now - self._estimated_at > ESTIMATE_EVERY * budget.seconds
        if due and self._plan.has_final_stage and tally.ended[Status.COMPLETED]:
            rows = choosing.pick_rows(self._plan, leaderboard_table(self._journal.db))
            needed = choosing.seconds_per_seed(self._plan, rows) * self._plan.task.seeds
            padded = ESTIMATE_PADDING * needed / self._crew.workers + REFIT_SETUP_SECONDS
            self._reserve, self._estimated_at = min(padded, FINAL_SHARE * budget.seconds), now
        return budget.seconds_left() < self._reserve


def _by_seed(
    finalists: Sequence[Mapping[str, Any]], count: str, trial: Callable[[Any, int], Trial]
) -> list[list[Trial]]:
    """For each seed, a trial of each finalist whose `count` reaches it."""
    seeds = range(max(finalist[count] for finalist in finalists))
    return [[trial(f, seed) for f in finalists if f[count] > seed] for seed in seeds]


def _test_units(y_test: Any, groups: Any) -> int | None:
    if y_test is None:
        return None
    return len(y_test) if groups is None else len(pd.unique(np.asarray(groups)))
