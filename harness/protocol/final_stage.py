"""The final stage: rerun the finalists on fresh seeds, pick the winner, refit and test them.

It trains only what the journal lacks, so it goes on after an interruption or a time budget.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from harness.definition.plan import Plan
from harness.execution.driver.dispatcher import Dispatcher
from harness.execution.driver.loop import Driver
from harness.execution.driver.progress import Progress
from harness.execution.messages import TrainingSpec
from harness.protocol.budget import Budget, OutOfTime
from harness.protocol.finalists import (
    affordable_seeds,
    describe_finalists,
    pick_rows,
    recall_values,
)
from harness.protocol.model_card import save_model_card
from harness.protocol.refit import PROBE_ROWS, RefitRows, rows_to_refit_on, test_groups
from harness.protocol.specs import confirm_spec
from harness.results import conclusion
from harness.results.final import ranked_finalists, reruns_table, shared_seeds
from harness.results.journal import Journal, count_finished, read_facts
from harness.results.leaderboard import leaderboard_table
from harness.search.policy import Supply, Trial
from harness.seeds import derive_seed
from harness.splitting.dataset import count_rows
from harness.trials.records import CONFIRM, PROBE, REFIT, Round, Status

# The most of the time that is left after the reruns that the probe may take.
PROBE_SHARE = 0.4

Finalist = Mapping[str, Any]
Rounds = list[list[Trial]]


class FinalStage:
    def __init__(self, plan: Plan, journal: Journal, driver: Driver, budget: Budget) -> None:
        self._plan, self._journal, self._driver, self._budget = plan, journal, driver, budget
        self._final = read_facts(journal.db).get("final") or self._choose_finalists()
        ids = {finalist["trial_id"] for finalist in self._final["finalists"]}
        self._values = recall_values(plan, journal.db, ids)
        board = leaderboard_table(journal.db)
        worker_seconds = budget.seconds_left() * driver.workers
        self._seeds = affordable_seeds(plan, board[board["trial_id"].isin(ids)], worker_seconds)
        self._rows = RefitRows(plan)
        self._cut = False
        # Under a budget, a run that has no model yet goes on with the winner that it has chosen.
        has_model = any(conclusion.holds_model(journal.db, p) for p in ("", conclusion.EARLIER))
        self._keep_winner = bool(budget.seconds) and "refit_on" in self._final and not has_model

    def run(self) -> None:
        plan, journal = self._plan, self._journal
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
        conclusion.publish(journal, self._final | {"cut": self._cut})

    def _choose_finalists(self) -> dict[str, Any]:
        plan, db = self._plan, self._journal.db
        rows = pick_rows(plan, leaderboard_table(db))
        values = recall_values(plan, db, set(rows["trial_id"]))
        self._journal.describe(
            final={
                "finalists": describe_finalists(plan, rows, values),
                "trials": count_finished(db),
                "has_scorer": plan.task.scorer is not None,
                "bounds": getattr(plan.task.scorer, "bounds", None),
            }
        )
        self._journal.commit()
        return read_facts(db)["final"]

    def _confirm(self, keep_seconds: float) -> None:
        rerun = [finalist for finalist in self._final["finalists"] if finalist["reruns"]]
        by_seed = self._by_seed(rerun)
        rounds = [[self._trial(finalist) for finalist in finalists] for finalists in by_seed]
        if any(rounds := self._lacking(CONFIRM, rounds)) and not self._keep_winner:
            # New reruns can change the winner and each finalist's steps.
            conclusion.discard_refits(self._journal, and_probes=True)
            self._train(CONFIRM, confirm_spec(self._plan), rounds, keep_seconds)
        self._cut |= any(self._lacking(CONFIRM, rounds))
        seeded = [finalist["trial_id"] for finalist in self._seeded(rerun)]
        self._describe(compared_on=shared_seeds(self._journal.db, seeded), seeded=seeded)

    def _probe(self, ranked: list[Finalist]) -> None:
        rounds = [[self._refit_trial(finalist, rows) for finalist in ranked] for rows in PROBE_ROWS]
        if any(rounds := self._lacking(PROBE, rounds)) and not self._keep_winner:
            conclusion.discard_refits(self._journal)
            with self._budget.enforced("while preprocessing"):
                spec = self._rows.probe_spec({self._split_key(finalist) for finalist in ranked})
            self._train(PROBE, spec, rounds, self._budget.seconds_left() * (1 - PROBE_SHARE))
        self._cut |= any(self._lacking(PROBE, rounds))

    def _refit(self, ranked: list[Finalist]) -> None:
        plan, winner = self._plan, ranked[0]
        rows = {
            f["trial_id"]: rows_to_refit_on(plan, self._journal.db, f["trial_id"]) for f in ranked
        }
        keys = {f["trial_id"]: (self._split_key(f), rows[f["trial_id"]]) for f in ranked}
        self._describe(refit_on=rows[winner["trial_id"]], test_units=_test_units(plan))
        rounds = [
            [
                self._refit_trial(f, rows[f["trial_id"]], save=f is winner and seed == 0)
                for f in finalists
            ]
            for seed, finalists in enumerate(self._by_seed(ranked))
        ]
        with self._budget.enforced("while preprocessing"):
            spec = self._rows.refit_spec(set(keys.values()))
        if any(rounds := self._lacking(REFIT, rounds)):
            self._train(REFIT, spec, rounds, keep_seconds=0)
        self._cut |= any(self._lacking(REFIT, rounds))
        trial_id = winner["trial_id"]
        fitted = self._rows.preprocessor(keys[trial_id])
        save_model_card(plan, self._journal, trial_id, self._values[trial_id], fitted)

    def _seeded(self, finalists: list[Finalist]) -> list[Finalist]:
        """Those whose result depends on the seed."""
        is_deterministic = self._plan.task.is_deterministic
        return [f for f in finalists if not is_deterministic(self._values[f["trial_id"]])]

    def _by_seed(self, finalists: list[Finalist]) -> list[list[Finalist]]:
        """The finalists to train on each seed. A deterministic one needs only the first."""
        seeded = self._seeded(finalists)
        self._cut |= bool(seeded) and self._seeds < self._plan.task.seeds
        return [finalists, *[seeded] * (self._seeds - 1)]

    def _describe(self, **entries: Any) -> None:
        self._final |= entries
        self._journal.describe(final=self._final)
        self._journal.commit()

    def _split_key(self, finalist: Finalist) -> Any:
        return self._plan.split_key(self._values[finalist["trial_id"]])

    def _trial(self, finalist: Finalist, **member: Any) -> Trial:
        trial_id = finalist["trial_id"]
        return Trial.of(self._plan, trial_id, self._values[trial_id], **member)

    def _refit_trial(self, finalist: Finalist, rows: str, save: bool = False) -> Trial:
        trial = self._trial(finalist, steps=finalist["steps"], save=save)
        return replace(trial, split_key=(trial.split_key, rows))

    def _lacking(self, stage: str, rounds: Rounds) -> Rounds:
        """The trials of each round that have no result yet."""
        ended = reruns_table(self._journal.db, stage)
        ended = ended[ended["status"] != Status.TIMED_OUT]
        done = set(zip(ended["seed"], ended["trial_id"], strict=True))
        return [
            [trial for trial in trials if (number, trial.member.trial_id) not in done]
            for number, trials in enumerate(rounds)
        ]

    def _train(self, stage: str, spec: TrainingSpec, rounds: Rounds, keep_seconds: float) -> None:
        """Train the rounds in order, until the budget is down to `keep_seconds`."""
        plan, budget = self._plan, self._budget
        progress, dispatchers = Progress(stage, sum(map(len, rounds)), spec.mode), []
        for number, trials in enumerate(rounds):
            # The two fits of a probe must differ in nothing but their validation rows.
            seed = derive_seed(plan.options.seed, stage, 0 if stage == PROBE else number)
            dispatchers.append(
                Dispatcher(
                    Round(stage, number),
                    spec,
                    seed,
                    Supply(trials),
                    progress,
                    self._journal,
                    plan.task,
                )
            )
        self._driver.work(
            dispatchers, lambda: bool(budget.seconds) and budget.seconds_left() < keep_seconds
        )


def _test_units(plan: Plan) -> int:
    assert plan.dataset is not None
    groups = test_groups(plan)
    return count_rows(plan.dataset.y_test) if groups is None else len(pd.unique(np.asarray(groups)))
