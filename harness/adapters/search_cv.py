"""A drop-in for GridSearchCV and RandomizedSearchCV."""

import contextlib
import tempfile
import time
import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import check_scoring
from sklearn.model_selection import ParameterSampler, check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import indexable

from harness.adapters.fold_fits import OBJECTIVE, REDUCTION_FACTOR, STAGES, FoldFits
from harness.adapters.scikit_learn import Grid, candidates_of, configured, listed
from harness.adapters.staging import size_parameter
from harness.commands.sweep import start
from harness.data.dataset import Dataset, count_rows
from harness.data.validation import Folds, Validation
from harness.definition.options import Options, StrPath
from harness.definition.plan import make_plan
from harness.definition.task import task
from harness.protocol.budget import Budget


class SearchCV(BaseSearchCV):
    """`GridSearchCV`, or with `n_iter` `RandomizedSearchCV`, on warm Ray workers.

    `n_jobs` is all CPUs by default. With `scheduler="asha"`, ensembles are fitted in stages, and
    those that fall behind are stopped and rank last. `out` keeps the run folder.
    """

    def __init__(
        self,
        estimator: Any,
        param_grid: Grid,
        *,
        n_iter: int | None = None,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        random_state: Any = None,
        error_score: Any = np.nan,
        return_train_score: bool = False,
        scheduler: str = "none",
        out: StrPath | None = None,
    ) -> None:
        super().__init__(
            estimator,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.param_grid, self.n_iter, self.random_state = param_grid, n_iter, random_state
        self.scheduler, self.out = scheduler, out

    def fit(self, X: Any, y: Any = None, groups: Any = None, **params: Any) -> "SearchCV":
        X, y, groups = indexable(X, y, groups)
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        folds = list(splitter.split(X, y, groups))
        self.n_splits_, candidates = len(folds), self._candidates()
        scorers = self._scorers()
        main = self.refit if self.refit in list(scorers) else next(iter(scorers))
        staged = self.scheduler == "asha" and not params and bool(size_parameter(self.estimator))
        fits = FoldFits(
            self.estimator, X, y, folds, params, scorers, main, staged, self.return_train_score
        )

        last = self._search(fits, candidates)
        self._report_failures(last, fits, candidates)
        self.cv_results_ = _cv_results(last, candidates, list(scorers))
        if self.refit or not self.multimetric_:
            self._choose_and_refit(main, X, y, params)
        return self

    def _scorers(self) -> dict[str, Any]:
        """By name. Also sets `multimetric_` and `scorer_`."""
        self.multimetric_ = isinstance(self.scoring, list | tuple | set | dict)
        if not self.multimetric_:
            self.scorer_ = check_scoring(self.estimator, self.scoring)
            return {"score": self.scorer_}
        names = list(self.scoring)
        if self.refit and not (callable(self.refit) or self.refit in names):
            raise ValueError(f"with several metrics, refit must name one of {names}, or be False")
        scoring = self.scoring if isinstance(self.scoring, dict) else {n: n for n in names}
        self.scorer_ = {name: check_scoring(self.estimator, each) for name, each in scoring.items()}
        return self.scorer_

    def _candidates(self) -> list[dict[str, Any]]:
        if self.n_iter is None:
            return candidates_of(self.param_grid)
        return list(ParameterSampler(self.param_grid, self.n_iter, random_state=self.random_state))

    def _search(self, fits: FoldFits, candidates: list[dict[str, Any]]) -> pd.DataFrame:
        """Each candidate's last result on each fold."""
        rows, order = np.arange(count_rows(fits.x)), np.arange(len(candidates))
        if fits.staged:
            # ASHA stops nothing in a grid whose candidates get better one by one.
            np.random.default_rng(0).shuffle(order)
        define = task(
            name=type(self.estimator).__name__,
            metric=OBJECTIVE,
            mode="max",
            data=lambda: Dataset(rows, rows),
            validation=_Positions(fits.folds),
            test_size=0,
            max_steps=STAGES[-1] if fits.staged else 1,
            reduction_factor=REDUCTION_FACTOR,
            scheduler=self.scheduler,
            **listed([candidates[index] for index in order]),
        )
        with contextlib.ExitStack() as stack:
            out = self.out or stack.enter_context(tempfile.TemporaryDirectory())
            cpus = self.n_jobs if self.n_jobs and self.n_jobs > 0 else None
            options = Options(out=out, cpus=cpus, search_only=True, quiet=not self.verbose)
            run = start(make_plan(define(fits.train), options), Budget(None), bool(self.out))
            last = run.history.drop_duplicates(["trial_id", "fold"], keep="last")
        last["trial_id"] = order[last["trial_id"]]
        every = pd.MultiIndex.from_product([range(len(candidates)), range(len(fits.folds))])
        last = last.set_index(["trial_id", "fold"]).reindex(every)
        last["failure"] = last["failure"].mask(last["step"].isna(), "its worker died")
        return last

    def _report_failures(self, last: pd.DataFrame, fits: FoldFits, candidates: list[Any]) -> None:
        failures = last["failure"].dropna()
        if failures.empty:
            return
        if self.error_score == "raise":
            trial_id, fold = failures.index[0]
            if pd.notna(last["step"][trial_id, fold]):
                next(fits.results(candidates[trial_id], fold))  # raises the estimator's own error
            raise RuntimeError(f"the fit of {candidates[trial_id]} failed: {failures.iloc[0]}")
        causes = "\n".join(f"{n} fits: {cause}" for cause, n in failures.value_counts().items())
        if len(failures) == len(last):
            raise ValueError(f"All the {len(last)} fits failed.\n{causes}")
        warnings.warn(f"{len(failures)} of {len(last)} fits failed.\n{causes}", FitFailedWarning, 3)
        last.loc[failures.index, last.filter(regex="^(test|train)_").columns] = self.error_score

    def _choose_and_refit(self, main: str, x: Any, y: Any, params: dict[str, Any]) -> None:
        results = self.cv_results_
        if callable(self.refit):
            self.best_index_ = self.refit(results)
        else:
            self.best_index_ = results[f"rank_test_{main}"].argmin()
            self.best_score_ = results[f"mean_test_{main}"][self.best_index_]
        self.best_params_ = results["params"][self.best_index_]
        if self.refit:
            started, model = time.perf_counter(), configured(self.estimator, self.best_params_)
            self.best_estimator_ = (
                model.fit(x, **params) if y is None else model.fit(x, y, **params)
            )
            self.refit_time_ = time.perf_counter() - started
            if hasattr(model, "feature_names_in_"):
                self.feature_names_in_ = model.feature_names_in_


@dataclass(frozen=True)
class _Positions(Validation):
    given: Folds = field(repr=False)

    def folds(self, dataset: Dataset, seed: int) -> Folds:
        return self.given


def _cv_results(last: pd.DataFrame, candidates: list[Any], names: list[str]) -> dict[str, Any]:
    results: dict[str, Any] = {"params": candidates}
    for name in dict.fromkeys(name for candidate in candidates for name in candidate):
        results[f"param_{name}"] = column = np.ma.masked_all(len(candidates), dtype=object)
        for index, candidate in enumerate(candidates):
            if name in candidate:
                column[index] = candidate[name]
    for key in last.filter(regex="^(test_|train_|fit_time|score_time)"):
        by_fold = last[key].unstack().to_numpy(float)
        results |= {f"mean_{key}": by_fold.mean(axis=1), f"std_{key}": by_fold.std(axis=1)}
        if not key.endswith("_time"):
            results |= {f"split{fold}_{key}": scores for fold, scores in enumerate(by_fold.T)}
    # A candidate that got further ranks ahead of one that ASHA stopped.
    steps = last["step"].unstack().min(axis=1).fillna(0)
    for name in names:
        means = np.nan_to_num(results[f"mean_test_{name}"], nan=-np.inf)
        order = pd.Series(zip(np.isfinite(means) * steps, means, strict=True))
        results[f"rank_test_{name}"] = order.rank(method="min", ascending=False).to_numpy("int32")
    return results
