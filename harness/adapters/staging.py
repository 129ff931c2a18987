"""Fitting a scikit-learn ensemble a share of its members at a time."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from sklearn.pipeline import Pipeline

STAGES = 9


def size_parameter(estimator: Any) -> str | None:
    """The parameter that counts the members, if a warm start can add to them."""
    last = estimator[-1] if isinstance(estimator, Pipeline) else estimator
    params = last.get_params(deep=False) if hasattr(last, "get_params") else {}
    if type(last).__name__.startswith("HistGradientBoosting"):
        return "max_iter"
    # These two options make a fit in stages differ from a single one.
    is_plain = not params.get("oob_score") and not params.get("n_iter_no_change")
    return "n_estimators" if is_plain and {"warm_start", "n_estimators"} <= set(params) else None


def fit_in_stages(
    estimator: Any, x: Any, y: Any, stages: Sequence[int] = range(1, STAGES + 1)
) -> Iterator[Any]:
    """Yields the estimator at each stage. At the last, it is as one plain `fit` would leave it."""
    name, last = size_parameter(estimator), estimator
    if name is None:
        yield estimator.fit(x, y)
        return
    if isinstance(estimator, Pipeline):
        last = estimator[-1]
        if len(estimator) > 1:
            head = estimator[:-1]
            x = head.fit_transform(x, y)
            estimator.steps[:-1] = head.steps
    size, fitted = getattr(last, name), 0
    for stage in stages:
        if (members := math.ceil(size * stage / stages[-1])) > fitted:
            last.set_params(warm_start=True, **{name: members}).fit(x, y)
            # One that has stopped early by itself is finished.
            fitted = size if getattr(last, "n_iter_", members) < members else members
        yield estimator
