"""Runs all the fits of a `SearchCV` as one run, with a trial for each candidate."""

import contextlib
import tempfile
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from harness.adapters import fold_fits
from harness.adapters.estimator_task import EstimatorTask
from harness.adapters.fold_fits import FoldFits, Outcome
from harness.adapters.grids import listed
from harness.commands.sweep import start
from harness.definition.options import Options
from harness.definition.plan import make_plan
from harness.protocol.budget import Budget
from harness.results.run import Run
from harness.splitting.dataset import Dataset, count_rows
from harness.splitting.validation import Folds, Validation
from harness.trials.records import Status

# The arguments that differ between calls, or that lead back to the search object itself.
NOT_SHARED = (
    *("train", "test", "parameters", "split_progress", "candidate_progress"),
    *("caller", "callback_ctx"),
)


class FoldRun:
    """Collects scikit-learn's calls, one for each candidate and fold, and has workers make them.

    Each outcome also holds `pruned_at`: the step at which ASHA stopped its candidate, or infinity.
    """

    def __init__(self, scheduler: str, main_score: Any, options: Options) -> None:
        self._scheduler, self._main_score, self._options = scheduler, main_score, options
        self._candidates: list[dict[str, Any]] = []
        self._folds: Folds = []

    def add(self, function: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if not self._candidates:
            shared = {name: value for name, value in kwargs.items() if name not in NOT_SHARED}
            self._fits = FoldFits(
                function, args[0], args[1:], shared, self._folds, self._main_score
            )
        if kwargs["candidate_progress"][0] == 0:
            self._folds.append((kwargs["train"], kwargs["test"]))
        if kwargs["split_progress"][0] == 0:
            self._candidates.append(kwargs["parameters"])

    def run(self) -> list[Outcome]:
        order = np.arange(len(self._candidates))
        if self._scheduler == "asha":
            # ASHA stops nothing in a grid whose candidates get better one by one.
            np.random.default_rng(0).shuffle(order)
        with contextlib.ExitStack() as stack:
            out = self._options.out or stack.enter_context(tempfile.TemporaryDirectory())
            plan = make_plan(self._task(order), replace(self._options, out=out))
            rows, pruned_at = _last_rows(start(plan, Budget(None), bool(self._options.out)))
        fold_fits.repeat_warnings(list(rows.values()))
        return [
            self._outcome(candidate, fold, rows.get((trial_id, fold)))
            | {"pruned_at": pruned_at.get(trial_id, np.inf)}
            for candidate, trial_id in zip(self._candidates, np.argsort(order), strict=True)
            for fold in range(len(self._folds))
        ]

    def _task(self, order: np.ndarray) -> EstimatorTask:
        fits = self._fits
        rows = np.arange(count_rows(fits.data[0]))
        return EstimatorTask(
            trainable=fits.train,
            estimator=fits.estimator,
            stages=fold_fits.STEPS,
            name=type(fits.estimator).__name__,
            metric=fold_fits.OBJECTIVE,
            mode="max",
            data=lambda: Dataset(rows, rows),
            validation=_Positions(fits.folds),
            test_size=0,
            reduction_factor=fold_fits.REDUCTION_FACTOR,
            scheduler=self._scheduler,
            **listed([self._candidates[index] for index in order]),
        )

    def _outcome(self, candidate: dict[str, Any], fold: int, row: dict[str, Any] | None) -> Outcome:
        if row is None:
            return self._lost_with_its_worker(candidate, fold)
        if isinstance(error := row.get("raised"), str):
            # The run holds only its text, so the same call is made here to raise the error itself.
            self._fits.call(clone(self._fits.estimator), fold, candidate)
            raise RuntimeError(f"the fit of {candidate} failed on its worker: {error}")
        return fold_fits.to_outcome(row)

    def _lost_with_its_worker(self, candidate: dict[str, Any], fold: int) -> Outcome:
        """Let scikit-learn treat it as a fit that raises, under the search's `error_score`."""
        return self._fits.call(_Lost(f"the fit of {candidate} failed: its worker died"), fold)


class _Lost(BaseEstimator):
    def __init__(self, cause: str) -> None:
        self.cause = cause

    def fit(self, *args: Any, **kwargs: Any) -> None:
        raise RuntimeError(self.cause)


@dataclass(frozen=True)
class _Positions(Validation):
    given: Folds = field(repr=False)

    def folds(self, dataset: Dataset, seed: int) -> Folds:
        return [(np.asarray(train, int), np.asarray(test, int)) for train, test in self.given]


def _last_rows(run: Run) -> tuple[dict[tuple[int, int], Any], dict[int, int]]:
    """The last metrics of each trial on each fold, and the step at which each pruned one ended."""
    board = run.leaderboard.set_index("trial_id")
    history = run.history
    # A trial fails only if its worker dies, and may leave the scores of an unfinished ensemble.
    history = history[history["trial_id"].map(board["status"]) != Status.FAILED]
    rows = {(row["trial_id"], row["fold"]): row for row in history.to_dict("records")}
    return rows, board.loc[board["status"] == Status.PRUNED, "steps"].to_dict()
