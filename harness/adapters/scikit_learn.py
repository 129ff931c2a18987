"""A scikit-learn estimator or pipeline, with a grid or SciPy distributions."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from sklearn.base import clone, is_classifier
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.model_selection import ParameterGrid

from harness.adapters.staging import STAGES, fit_in_stages, size_parameter
from harness.data.validation import KFold
from harness.definition.config import Config
from harness.definition.plan import MAX_TRIALS
from harness.definition.task import Task, task
from harness.errors import InputError, unknown
from harness.space.domains import Choice

Grid = Mapping[str, Any] | Sequence[Mapping[str, Any]]


def from_sklearn(
    estimator: Any,
    params: Grid,
    *,
    data: Callable[[], Any],
    scoring: str | None = None,
    **options: Any,
) -> Task:
    """A task that searches `params`: a list of values or a distribution for each parameter.

    `scoring` is one of scikit-learn's names. `options` are those of `harness.task`.
    """
    scoring = scoring or ("accuracy" if is_classifier(estimator) else "r2")
    if scoring not in get_scorer_names():
        raise InputError(unknown("scoring", scoring, get_scorer_names()))
    staged = size_parameter(estimator) is not None

    def trainable(config: Config, split: Any) -> Iterator[dict[str, Any]]:
        model = configured(estimator, config)
        unseeded = (
            k for k, v in model.get_params().items() if k.endswith("random_state") and v is None
        )
        model.set_params(**dict.fromkeys(unseeded, config.seed))
        for fitted in fit_in_stages(model, split.x_train, split.y_train):
            yield {"model": fitted}

    is_random = any(name.endswith("random_state") for name in estimator.get_params())
    is_finite = all(not hasattr(v, "rvs") for grid in _grids(params) for v in grid.values())
    defaults: dict[str, Any] = {
        "name": type(estimator).__name__,
        "validation": KFold(5, stratify=is_classifier(estimator)),
        "max_steps": STAGES if staged else 1,
        "deterministic": not is_random,
        "scorer": _scorer_of_predictions(scoring),
    }
    if isinstance(params, Mapping):
        space = {k: v if hasattr(v, "rvs") else Choice(list(v)) for k, v in params.items()}
        defaults |= {"space": space, "search": "grid" if is_finite else "random"}
        if is_finite and staged:
            # The whole grid, in an order that ASHA can prune: not one that gets better as it goes.
            defaults |= {
                "search": "random",
                "trials": math.prod(each.size for each in space.values()),
            }
    else:
        defaults |= listed(candidates_of(params))
    return task(metric=scoring, mode="max", data=data, **defaults | options)(trainable)


def configured(estimator: Any, params: Mapping[str, Any]) -> Any:
    return clone(estimator).set_params(**clone(dict(params), safe=False))


def candidates_of(grid: Grid) -> list[dict[str, Any]]:
    points = ParameterGrid(grid)
    if (count := points.__len__()) > MAX_TRIALS:
        raise InputError(f"the grid has {count:,} points, over the limit of {MAX_TRIALS:,}")
    return list(points)


def listed(candidates: list[dict[str, Any]]) -> dict[str, Any]:
    """The options of a task that tries exactly these."""
    names = dict.fromkeys(name for candidate in candidates for name in candidate)
    values = {name: Choice([each[name] for each in candidates if name in each]) for name in names}
    space = {name: Choice(list(map(c.nth, range(c.size)))) for name, c in values.items()}
    return {"space": space, "configs": candidates}


def _grids(params: Grid) -> Sequence[Mapping[str, Any]]:
    return [params] if isinstance(params, Mapping) else params


def _scorer_of_predictions(scoring: str) -> Callable[[Any, Any], float]:
    """scikit-learn's scorers take a model. Resampling the test rows needs one of predictions."""
    named = get_scorer(scoring)
    function, sign, options = named._score_func, named._sign, named._kwargs

    def scorer(actual: Any, predicted: Any) -> float:
        return sign * function(actual, predicted, **options)

    scorer.needs_probabilities = named._response_method != "predict"  # type: ignore[attr-defined]
    return scorer
