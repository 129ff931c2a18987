"""A scikit-learn scorer in the form that a task takes: `scorer(actual, predicted)`.

scikit-learn's scorers take a model and rows, and choose which of its methods to call. So
`predicted` here is the model with the rows, and the scorer itself does the rest.
"""

import copy
import functools
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import config_context
from sklearn.metrics import check_scoring, get_scorer_names

from harness.adapters.staging import final_step
from harness.errors import InputError, one_line, unknown
from harness.results.model_files import predictions
from harness.splitting.dataset import count_rows, take_rows

RESPONSE_METHODS = ("predict", "predict_proba", "predict_log_proba", "decision_function")
# The `score` methods that are known to be one of the named scorers.
NAMED_SCORES = {
    "ClassifierMixin.score": "accuracy",
    "DummyClassifier.score": "accuracy",
    "KNeighborsClassifier.score": "accuracy",
    "RadiusNeighborsClassifier.score": "accuracy",
    "RegressorMixin.score": "r2",
    "DummyRegressor.score": "r2",
}


def name_of_own_score(model: Any) -> str | None:
    """The scorer's name for the model's `score` method, if it has one."""
    method = getattr(final_step(model), "score", None)
    return NAMED_SCORES.get(getattr(method, "__qualname__", ""))


@dataclass(frozen=True)
class ModelOnRows:
    """A fitted model and rows to score it on. Indexing it resamples the rows."""

    model: Any
    x: Any
    drawn: np.ndarray | None = None
    # Shared by all resamples: what each method gave for all of x, and the labels as first seen.
    _seen: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return count_rows(self.x if self.drawn is None else self.drawn)

    def __getitem__(self, drawn: Any) -> "ModelOnRows":
        return replace(self, drawn=self._positions()[drawn])

    def arguments(self, actual: Any) -> tuple[Any, Any, Any]:
        """The model, x and y for a scorer. The rows are copies, which it may write to."""
        x = take_rows(self.x, self._positions())
        if self.drawn is None:
            self._seen["y"] = actual
            return self.model, x, actual
        # Predicting anew for each of hundreds of resamples would take longer than the fit.
        model = copy.copy(self.model)
        for name in filter(functools.partial(hasattr, model), RESPONSE_METHODS):
            vars(model)[name] = self._remembering(name, x)
        return model, x, self._as_first_seen(actual)

    def _positions(self) -> np.ndarray:
        return np.arange(len(self)) if self.drawn is None else self.drawn

    def _remembering(self, name: str, resampled: Any) -> Callable[..., Any]:
        method, drawn = getattr(self.model, name), self._positions()

        @functools.wraps(method)
        def respond(x: Any, *args: Any, **kwargs: Any) -> Any:
            if x is not resampled or args or kwargs:
                return method(x, *args, **kwargs)
            if name not in self._seen:
                self._seen[name] = method(copy.deepcopy(self.x))
            whole = self._seen[name]
            if isinstance(whole, list) and name != "predict":  # an array for each output
                return [take_rows(output, drawn) for output in whole]
            return take_rows(whole, drawn)

        return respond

    def _as_first_seen(self, actual: Any) -> Any:
        """Resampled labels arrive as an array, and a scorer may rely on their pandas index."""
        y = self._seen.get("y")
        if isinstance(y, pd.Series):
            return pd.Series(np.asarray(actual), y.index[self.drawn], y.dtype, y.name)
        if isinstance(y, pd.DataFrame):
            return pd.DataFrame(np.asarray(actual), y.index[self.drawn], y.columns)
        return actual


class EstimatorScorer:
    """Scores by scikit-learn's `scoring`. With several metrics, `main` names the one to rank by.

    `settings` are those of `sklearn.set_config`, to hold while scoring.
    """

    def __init__(self, scoring: Any, main: str | None, settings: Mapping[str, Any]) -> None:
        if isinstance(scoring, str) and scoring not in get_scorer_names():
            raise InputError(unknown("scoring", scoring, get_scorer_names()))
        self._main, self._settings = main, settings
        self._one = None if scoring is None else check_scoring(scoring=scoring)
        self._others: dict[str, Any] = {}
        if isinstance(scoring, list | tuple | set | dict):
            if main is None or main not in scoring:
                raise InputError(_name_one_of(scoring))
            named = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
            self._others = {name: check_scoring(scoring=each) for name, each in named.items()}
            self._one = self._others.pop(main)

    def respond(self, model: Any, x: Any) -> ModelOnRows:
        """What the harness is to pass as `predicted`."""
        return ModelOnRows(model, x)

    def __call__(self, actual: Any, predicted: ModelOnRows) -> float:
        score = self._score(self._one, actual, predicted)
        if not isinstance(score, Mapping):
            return score
        if self._main not in score:
            raise InputError(_name_one_of(score))
        return score[self._main]

    def other_scores(
        self, extra_scorer: Callable[..., Any] | None, actual: Any, predicted: ModelOnRows
    ) -> dict[str, float]:
        """The metrics of `scoring` if it has several, and those of the user's `extra_scorer`."""
        found = self._score(self._one, actual, predicted) if self._main and not self._others else {}
        scores = dict(found) if isinstance(found, Mapping) else {}
        for name, scorer in self._others.items():
            try:
                scores[name] = self._score(scorer, actual, predicted)
            except Exception as error:  # as in scikit-learn, the candidate keeps its other scores
                scores[name] = np.nan
                warnings.warn(f"scoring {name} failed: {one_line(error)}", stacklevel=1)
        if extra_scorer:
            probabilities = getattr(self._one, "_response_method", "predict") != "predict"
            model, x, y = predicted.arguments(actual)
            with config_context(**self._settings):
                scores |= extra_scorer(y, predictions(model, x, probabilities))
        return scores

    def _score(self, scorer: Any, actual: Any, predicted: ModelOnRows) -> Any:
        with config_context(**self._settings):
            model = predicted.model
            scorer = scorer or check_scoring(model, name_of_own_score(model))
            return scorer(*predicted.arguments(actual))


def _name_one_of(metrics: Any) -> str:
    return f"scoring has several metrics, so refit= must name one of {list(metrics)}"
