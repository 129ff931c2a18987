"""One candidate of a `SearchCV` on one fold, scored as scikit-learn scores it."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from sklearn.model_selection import cross_validate

from harness.adapters.scikit_learn import configured
from harness.adapters.staging import fit_in_stages
from harness.data.dataset import take_rows
from harness.data.validation import Folds
from harness.definition.config import Config
from harness.errors import one_line

# What the search ranks by. A fit that raises gets the lowest, so that no other fold is lost.
OBJECTIVE, LOWEST = "objective", -1e100
# Sixteenths of an ensemble. Only these are fitted and scored: ASHA's two rungs, and the whole.
REDUCTION_FACTOR, STAGES = 4, (1, 4, 16)


@dataclass(frozen=True)
class FoldFits:
    """What workers need. It reaches each node once, however many folds there are."""

    estimator: Any
    x: Any
    y: Any
    folds: Folds
    params: dict[str, Any]
    scorers: dict[str, Any]
    main: str
    staged: bool
    train_scores: bool

    def train(self, config: Config, split: Any) -> Iterator[dict[str, Any]]:
        try:
            for result in self.results(config, split.fold):
                score = result[f"test_{self.main}"]
                yield result | {OBJECTIVE: score if np.isfinite(score) else LOWEST, "failure": None}
        except Exception as error:
            yield {OBJECTIVE: LOWEST, "failure": one_line(error), "done": True}

    def results(self, candidate: Mapping[str, Any], fold: int) -> Iterator[dict[str, float]]:
        model = configured(self.estimator, candidate)
        if self.staged:
            yield from self._staged_results(model, fold)
            return
        found = cross_validate(
            model,
            self.x,
            self.y,
            cv=[self.folds[fold]],
            scoring=self.scorers,
            params=self.params,
            return_train_score=self.train_scores,
            error_score="raise",
        )
        yield {name: values[0] for name, values in found.items()}

    def _staged_results(self, model: Any, fold: int) -> Iterator[dict[str, float]]:
        train, test = ((take_rows(self.x, at), take_rows(self.y, at)) for at in self.folds[fold])
        parts = {"test": test} | ({"train": train} if self.train_scores else {})
        fit_time, started = 0.0, time.perf_counter()
        fits = fit_in_stages(model, *train, STAGES)
        for fitted, (stage, following) in zip(
            fits, pairwise([*STAGES, STAGES[-1] + 1]), strict=True
        ):
            fit_time += (scoring_from := time.perf_counter()) - started
            scores = {
                f"{part}_{name}": scorer(fitted, *rows)
                for part, rows in parts.items()
                for name, scorer in self.scorers.items()
            }
            scores |= {"fit_time": fit_time, "score_time": time.perf_counter() - scoring_from}
            yield from [scores] * (following - stage)
            started = time.perf_counter()
