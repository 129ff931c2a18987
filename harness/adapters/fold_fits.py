"""The fits of a `SearchCV`: scikit-learn's own calls, each for one candidate on one fold."""

import builtins
import math
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn import exceptions
from sklearn.base import clone

from harness.adapters.grids import configured
from harness.adapters.staging import fit_in_stages
from harness.definition.config import Config
from harness.errors import one_line
from harness.splitting.validation import Folds
from harness.trials.objective import MAX_TEXT

# What the search ranks by. A fit that raises gets the lowest, so that no other fold is lost.
OBJECTIVE, LOWEST = "objective", -1e100
# With ASHA a step is a sixteenth of an ensemble, which is judged at steps 1 and 4.
STEPS, REDUCTION_FACTOR = 16, 4
SCORES = ("test_scores", "train_scores")
WARNING_PREFIX = "warning/"

Outcome = dict[str, Any]  # what scikit-learn's function returns for one fit


@dataclass(frozen=True)
class FoldFits:
    """What all the calls share. It reaches each node once, however many fits there are."""

    fit_and_score: Any  # it carries the caller's `set_config` and warning filters
    estimator: Any
    data: tuple[Any, ...]
    options: dict[str, Any]
    folds: Folds
    main_score: Any  # the name that ASHA goes by, if there are several

    def train(self, config: Config, split: Any) -> Iterator[dict[str, Any]]:
        """The trainable. It reports an error as a result, since the other folds must go on."""
        stages, finished = self._stages(config, split.fold, config.last_step or 1), False
        while not finished:
            with warnings.catch_warnings(record=True) as warned:
                try:
                    outcome, finished = next(stages)
                    metrics = _to_metrics(outcome) | {OBJECTIVE: self._objective(outcome)}
                    finished = finished or outcome["fit_error"] is not None
                except Exception as error:
                    metrics, finished = {OBJECTIVE: LOWEST, "raised": one_line(error)}, True
            for each in warned:
                metrics[WARNING_PREFIX + each.category.__name__] = _shortened(str(each.message))
            yield metrics | {"done": finished}

    def call(self, model: Any, fold: int, parameters: Mapping[str, Any] | None = None) -> Outcome:
        train, test = self.folds[fold]
        return self.fit_and_score(
            model, *self.data, train=train, test=test, parameters=parameters, **self.options
        )

    def _stages(self, config: Config, fold: int, steps: int) -> Iterator[tuple[Outcome, bool]]:
        if steps == 1:
            yield self.call(clone(self.estimator), fold, dict(config)), True
            return
        model, fit_times = configured(self.estimator, config), []

        def fit() -> Outcome:
            outcome = self.call(model, fold)
            fit_times.append(outcome["fit_time"])
            return outcome | {"fit_time": sum(fit_times)}

        yield from fit_in_stages(model, fit, steps, REDUCTION_FACTOR)

    def _objective(self, outcome: Outcome) -> float:
        score = outcome["test_scores"]
        if isinstance(score, dict):
            score = score.get(self.main_score, next(iter(score.values())))
        return score if outcome["fit_error"] is None and math.isfinite(score) else LOWEST


def _to_metrics(outcome: Outcome) -> dict[str, Any]:
    """An outcome as the flat numbers and short texts that a run records."""
    metrics: dict[str, Any] = outcome | {"multimetric": isinstance(outcome["test_scores"], dict)}
    for key in SCORES:
        if isinstance(metrics.get(key), dict):
            metrics |= {f"{key}/{name}": score for name, score in metrics.pop(key).items()}
    return metrics | {"fit_error": outcome["fit_error"] and _shortened(outcome["fit_error"])}


def to_outcome(metrics: Mapping[str, Any]) -> Outcome:
    """The outcome that a row of the run's history stands for."""
    outcome = {name: metrics[name] for name in ("fit_time", "score_time", "n_test_samples")}
    for key in SCORES:
        if metrics["multimetric"] and (named := _with_prefix(metrics, f"{key}/")):
            outcome[key] = named
        elif key in metrics:
            outcome[key] = metrics[key]
    error = metrics["fit_error"]
    return outcome | {"fit_error": error if isinstance(error, str) else None}


def repeat_warnings(rows: list[Mapping[str, Any]]) -> None:
    """Give the caller each distinct warning that the fits gave on the workers."""
    found = (each for row in rows for each in _with_prefix(row, WARNING_PREFIX).items())
    for name, message in dict.fromkeys(each for each in found if isinstance(each[1], str)):
        category = getattr(exceptions, name, None) or getattr(builtins, name, UserWarning)
        warnings.warn(message, category, stacklevel=2)


def _with_prefix(metrics: Mapping[str, Any], prefix: str) -> dict[str, Any]:
    return {k.removeprefix(prefix): value for k, value in metrics.items() if k.startswith(prefix)}


def _shortened(text: str) -> str:
    """The text's start, and as much of its end as a run records: a traceback ends in its cause."""
    if len(text) <= MAX_TEXT:
        return text
    start = text[: MAX_TEXT // 8] + " ...\n"
    return start + text[len(start) - MAX_TEXT :]
