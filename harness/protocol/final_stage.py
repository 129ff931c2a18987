"""The final stage: rerun the finalists on fresh seeds, pick the winner, refit and test them.

It trains only what the journal lacks, so it goes on after an interruption or a time budget.
"""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from harness.definition.plan import Plan
from harness.execution.driver.active_run import ActiveRun
from harness.execution.driver.dispatcher import Dispatcher
from harness.execution.driver.loop import Driver
from harness.execution.driver.progress import Progress
from harness.execution.messages import TrainingSpec
from harness.protocol.budget import Budget, OutOfTime
from harness.protocol.finalists import (
    affordable_seeds,
    describe_finalists,
    pick_rows,
    values_of,
)
from harness.protocol.model_card import save_model_card
from harness.protocol.refit import PROBE_ROWS, RefitRows, rows_to_refit_on, test_groups
from harness.protocol.specs import confirm_spec
from harness.results import publishing
from harness.results.bootstrap import independent_units
from harness.results.final import ranked_finalists, reruns_table, shared_seeds
from harness.results.journal import read_facts
from harness.results.leaderboard import leaderboard_table
from harness.search.policy import TrialQueue
from harness.seeds import derive_seed
from harness.splitting.dataset import count_rows
from harness.trials.records import CONFIRM, PROBE, REFIT, Proposal, Status

# The most of the time that is left after the reruns that the probe may take.
PROBE_SHARE = 0.4

Finalist = Mapping[str, Any]


class FinalStage:
    def __init__(self, run: ActiveRun, driver: Driver, budget: Budget) -> None:
        plan, journal = run.plan, run.journal
        self._run, self._driver, self._budget = run, driver, budget
        self._plan, self._journal = plan, journal
        board = leaderboard_table(journal.db)
        self._final = read_facts(journal.db).get("final") or self._choose_finalists(board)
        ids = {finalist["trial_id"] for finalist in self._final["finalists"]}
        self._values = values_of(plan, journal.db, ids)
        worker_seconds = budget.seconds_left() * run.workers.total
        self._seeds = affordable_seeds(plan, board[board["trial_id"].isin(ids)], worker_seconds)
        self._rows = RefitRows(plan)
        self._cut = False
        # Under a budget, a run that has no model yet goes on with the winner that it has chosen.
        has_model = any(publishing.holds_model(journal.db, p) for p in ("", publishing.EARLIER))
        self._keep_winner = bool(budget.seconds) and "refit_on" in self._final and not has_model

    def run(self) -> None:
        plan, journal = self._plan, self._journal
        self._describe(has_scorer=plan.task.scorer is not None)
        self._confirm(self._budget.seconds_left() / (1 + plan.folds) if plan.saves_model else 0)

        # The order is fixed here, before any test row is touched.
        ranked = ranked_finalists(journal.db).dropna(subset="validation_mean").to_dict("records")
        if ranked and plan.saves_model:
            try:
                if plan.task.refit_on == "auto":
                    self._probe(ranked)
                self._refit(ranked)
            except OutOfTime:
                self._cut = True
        publishing.publish(journal, self._final | {"cut": self._cut})

    def _choose_finalists(self, board: pd.DataFrame) -> dict[str, Any]:
        plan, db = self._plan, self._journal.db
        changes = read_facts(db).get("code_changes", [])
        first_new_trial = changes[-1]["first_new_trial"] if changes else 0
        rows = pick_rows(plan, board, first_new_trial)
        values = values_of(plan, db, set(rows["trial_id"]))
        self._journal.describe(
            final={
                "finalists": describe_finalists(plan, rows, values, first_new_trial),
                "bounds": getattr(plan.task.scorer, "bounds", None),
            }
        )
        self._journal.commit()
        return read_facts(db)["final"]

    def _confirm(self, keep_seconds: float) -> None:
        rerun = [finalist for finalist in self._final["finalists"] if finalist["reruns"]]
        trials = [self._proposal(finalist, seed) for seed, finalist in self._by_seed(rerun)]
        if (trials := self._lacking(CONFIRM, trials)) and not self._keep_winner:
            # New reruns can change the winner and each finalist's steps.
            publishing.discard_refits(self._journal, and_probes=True)
            self._train(CONFIRM, confirm_spec(self._plan), trials, keep_seconds)
        self._cut |= bool(self._lacking(CONFIRM, trials))
        seeded = [finalist["trial_id"] for finalist in self._seeded(rerun)]
        self._describe(compared_on=shared_seeds(self._journal.db, seeded), seeded=seeded)

    def _probe(self, ranked: list[Finalist]) -> None:
        trials = [self._proposal(f, n, rows) for n, rows in enumerate(PROBE_ROWS) for f in ranked]
        if (trials := self._lacking(PROBE, trials)) and not self._keep_winner:
            publishing.discard_refits(self._journal)
            with self._budget.enforced("while preprocessing"):
                spec = self._rows.probe_spec({self._split_key(finalist) for finalist in ranked})
            self._train(PROBE, spec, trials, self._budget.seconds_left() * (1 - PROBE_SHARE))
        self._cut |= bool(self._lacking(PROBE, trials))

    def _refit(self, ranked: list[Finalist]) -> None:
        plan, winner = self._plan, ranked[0]
        rows = {
            f["trial_id"]: rows_to_refit_on(plan, self._journal.db, f["trial_id"]) for f in ranked
        }
        keys = {f["trial_id"]: (self._split_key(f), rows[f["trial_id"]]) for f in ranked}
        self._describe(refit_on=rows[winner["trial_id"]], test_units=_test_units(plan))
        trials = [self._proposal(f, seed, rows[f["trial_id"]]) for seed, f in self._by_seed(ranked)]
        trials[0] = trials[0]._replace(save=True)  # the winner, on the first seed
        with self._budget.enforced("while preprocessing"):
            spec = self._rows.refit_spec(set(keys.values()))
        if trials := self._lacking(REFIT, trials):
            self._train(REFIT, spec, trials, keep_seconds=0)
        self._cut |= bool(self._lacking(REFIT, trials))
        trial_id = winner["trial_id"]
        fitted = self._rows.preprocessor(keys[trial_id])
        save_model_card(plan, self._journal, trial_id, self._values[trial_id], fitted)

    def _seeded(self, finalists: list[Finalist]) -> list[Finalist]:
        """Those whose result depends on the seed."""
        is_deterministic = self._plan.task.is_deterministic
        return [f for f in finalists if not is_deterministic(self._values[f["trial_id"]])]

    def _by_seed(self, finalists: list[Finalist]) -> list[tuple[int, Finalist]]:
        """Each seed's number with each finalist to train on it. A deterministic one needs one."""
        seeded = self._seeded(finalists)
        self._cut |= bool(seeded) and self._seeds < self._plan.task.seeds
        return [(seed, f) for seed in range(self._seeds) for f in (seeded if seed else finalists)]

    def _describe(self, **entries: Any) -> None:
        self._final |= entries
        self._journal.describe(final=self._final)
        self._journal.commit()

    def _split_key(self, finalist: Finalist) -> Any:
        return self._plan.split_key(self._values[finalist["trial_id"]])

    def _proposal(self, finalist: Finalist, round: int, rows: str | None = None) -> Proposal:
        """A rerun, or with `rows` a refit for the number of steps that validation chose."""
        trial_id, steps = finalist["trial_id"], finalist["steps"] if rows else None
        return Proposal(trial_id, self._values[trial_id], round=round, steps=steps, rows=rows)

    def _lacking(self, stage: str, trials: list[Proposal]) -> list[Proposal]:
        """The trials that have no result yet."""
        ended = reruns_table(self._journal.db, stage)
        ended = ended[ended["status"] != Status.TIMED_OUT]
        done = set(zip(ended["seed"], ended["trial_id"], strict=True))
        return [trial for trial in trials if (trial.round, trial.trial_id) not in done]

    def _train(
        self, stage: str, spec: TrainingSpec, trials: list[Proposal], keep_seconds: float
    ) -> None:
        """Train the trials in order, until the budget is down to `keep_seconds`."""
        # The two fits of a probe must differ in nothing but their validation rows.
        rounds = [0] * len(PROBE_ROWS) if stage == PROBE else range(self._seeds)
        seeds = [derive_seed(self._plan.options.seed, stage, round) for round in rounds]
        progress = Progress(stage, len(trials), spec.mode)

        def out_of_time() -> bool:
            return bool(self._budget.seconds) and self._budget.seconds_left() < keep_seconds

        self._driver.run(
            [Dispatcher(self._run, spec, TrialQueue(trials), progress, seeds, out_of_time)]
        )


def _test_units(plan: Plan) -> int:
    assert plan.dataset is not None
    return independent_units(count_rows(plan.dataset.y_test), test_groups(plan))
