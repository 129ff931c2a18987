"""A drop-in for GridSearchCV and RandomizedSearchCV."""

from typing import Any, ClassVar

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterSampler, RandomizedSearchCV
from sklearn.model_selection._search import BaseSearchCV

from harness.adapters.fold_run import FoldRun
from harness.adapters.grids import Grid, candidates_of
from harness.adapters.joblib_backend import next_parallel_on
from harness.definition.options import Options, StrPath
from harness.errors import Unsupported

_CONSTRAINTS = RandomizedSearchCV._parameter_constraints


class SearchCV(BaseSearchCV):
    """A drop-in for `GridSearchCV`, or with `n_iter` for `RandomizedSearchCV`, that fits on Ray.

    scikit-learn's own code still splits, scores, ranks and refits, so `cv_results_`,
    `best_estimator_` and the other attributes are the same.

    Args:
        estimator: The unfitted estimator or pipeline.
        param_grid: A list of values for each parameter, or a list of such dicts. With `n_iter`, a
            parameter may also have a distribution.
        n_iter: How many configs to draw at random. Default: the whole grid.
        scoring: The metric or metrics, as in `GridSearchCV`. Default: the estimator's `score`
            method.
        n_jobs: How many CPUs to use. Default: all.
        refit: Whether to refit the best config on all rows, as in `GridSearchCV`. Default: True.
        cv: The folds, as in `GridSearchCV`. Default: five.
        verbose: Above 0, show progress. Default: 0.
        random_state: Seeds the draws of `n_iter`. Default: None.
        error_score: The score of a fit that fails, or "raise". Default: NaN.
        return_train_score: Whether to score the training rows too. Default: False.
        scheduler: With "asha", ensembles are fitted in steps, and those that fall behind are
            stopped and rank last. Default: "none".
        out: A run folder to write. Default: none is kept.
    """

    _parameter_constraints: ClassVar[dict[str, Any]] = _CONSTRAINTS | {
        "param_grid": _CONSTRAINTS["param_distributions"],
        "n_iter": [*_CONSTRAINTS["n_iter"], None],
    }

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
            pre_dispatch="all",
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.param_grid, self.n_iter, self.random_state = param_grid, n_iter, random_state
        self.scheduler, self.out = scheduler, out

    def fit(self, X: Any, y: Any = None, groups: Any = None, **params: Any) -> "SearchCV":
        """Run the search. `groups` and `params` go where `GridSearchCV.fit` would send them."""
        self._validate_params()
        if hasattr(X, "__cuda_array_interface__"):
            raise Unsupported("SearchCV does not support GPU arrays; pass NumPy arrays")
        if getattr(self, "_skl_callbacks", None):
            raise Unsupported("SearchCV does not support set_callbacks; verbose=1 shows progress")
        if groups is not None:
            params["groups"] = groups
        options = Options(out=self.out, cpus=self._cpus(), search_only=True, quiet=not self.verbose)
        main_score = self.refit if isinstance(self.refit, str) else None
        with next_parallel_on(FoldRun(self.scheduler, main_score, options)):
            return super().fit(X, y, **params)

    def _cpus(self) -> int | None:
        if self.n_jobs in (None, -1):
            return None
        return self.n_jobs if self.n_jobs >= 0 else max(1, joblib.cpu_count() + 1 + self.n_jobs)

    def _run_search(self, evaluate_candidates: Any) -> None:
        evaluate_candidates(
            candidates_of(self.param_grid)
            if self.n_iter is None
            else ParameterSampler(self.param_grid, self.n_iter, random_state=self.random_state)
        )

    def _format_results(
        self, candidate_params: Any, n_splits: int, out: Any, more_results: Any = None
    ) -> dict[str, Any]:
        """scikit-learn's `cv_results_`, with pruned candidates ranked behind those that went on."""
        results = super()._format_results(candidate_params, n_splits, out, more_results)
        pruned_at = np.array([outcome["pruned_at"] for outcome in out[::n_splits]])
        for name in [name for name in results if name.startswith("rank_")]:
            failed = np.isnan(results[name.replace("rank_", "mean_", 1)])
            order = pd.Series(
                zip(failed, np.where(failed, 0, -pruned_at), results[name], strict=True)
            )
            results[name] = order.rank(method="min").to_numpy("int32")
        return results
