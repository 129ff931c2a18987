"""Fitting a scikit-learn ensemble a share of its members at a time, so that ASHA can judge it."""

import copy
import math
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, TypeVar

from sklearn.pipeline import Pipeline

T = TypeVar("T")


def final_step(model: Any) -> Any:
    """The estimator at the end of a pipeline, however deeply nested, or else the model itself."""
    while isinstance(model, Pipeline) and model.steps:
        model = model.steps[-1][1]
    return model


def ensemble_kind(model: Any) -> type | None:
    """The class of the ensemble that the model ends in, or None if it has no stages.

    Only ensembles of one class can be compared while unfinished: a third of a forest is nearly as
    good as the whole, and a third of a booster is not.
    """
    last = final_step(model)
    return type(last) if _size_parameter(last) else None


def fit_in_stages(
    model: Any, fit: Callable[[], T], steps: int, factor: int
) -> Iterator[tuple[T, bool]]:
    """For each step, yield what `fit` returned, and whether the model is now finished.

    `fit` must call `model.fit` once. An ensemble grows to step / steps of its size at steps 1,
    factor, factor² and so on, and at the last. Any other model is finished at the first step.
    A finished model is as a plain `fit` would leave it.
    """
    if steps == 1 or not ensemble_kind(model):
        yield fit(), True
        return
    ensemble, next_stage = _GrowingEnsemble(model), 1
    for step in range(1, steps + 1):
        if step == next_stage:
            result = ensemble.grow(step / steps, fit)
            next_stage = min(step * factor, steps)
        yield result, ensemble.finished
        if ensemble.finished:
            return


class _GrowingEnsemble:
    """A pipeline's earlier steps are fitted once, by the pipeline, which also routes the weights.

    What it passed to its last step is kept, and later stages fit that step alone.
    """

    def __init__(self, model: Any) -> None:
        self._model, self._last = model, final_step(model)
        self._size_name = _size_parameter(self._last) or ""
        self._given = self._last.get_params(deep=False)
        self._received: tuple[tuple[Any, ...], dict[str, Any]] | None = None
        self._members, self.finished = 0, False

    def grow(self, share: float, fit: Callable[[], T]) -> T:
        members = math.ceil(share * self._given[self._size_name])
        intercepted = self._model if self._received else self._last

        def fit_members(*args: Any, **kwargs: Any) -> Any:
            del intercepted.fit
            self._received = self._received or (args, kwargs)
            self._fit_last_step(members, *self._received)
            return intercepted

        intercepted.fit = fit_members
        try:
            return fit()
        finally:
            # It was never reached: an earlier step failed, or the pipeline fitted a copy.
            self.finished |= vars(intercepted).pop("fit", None) is not None

    def _fit_last_step(self, members: int, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        if members == self._members:
            return
        last, given = self._last, self._given
        changed = {
            self._size_name: members,
            "warm_start": bool(self._members) and _continues_exactly(last),
            "random_state": copy.deepcopy(given["random_state"]),
        }
        try:
            last.set_params(**changed).fit(*args, **kwargs)
        finally:
            last.set_params(**{name: given[name] for name in changed})
        grown = getattr(last, "n_iter_", getattr(last, "n_estimators_", members))
        self._members = members
        self.finished = members == given[self._size_name] or grown < members


def _size_parameter(estimator: Any) -> str | None:
    """The parameter that counts the members of one of scikit-learn's own ensembles."""
    if not type(estimator).__module__.startswith("sklearn.ensemble."):
        return None
    name = "n_estimators" if hasattr(estimator, "n_estimators") else "max_iter"
    size = getattr(estimator, name, None)
    is_staged = hasattr(estimator, "warm_start") and isinstance(size, Integral) and int(size) > 1
    return name if is_staged else None


def _continues_exactly(fitted: Any) -> bool:
    """Whether a warm start gives what one fit would. If not, each stage is fitted from nothing."""
    # A warm start loses track of early stopping, and of the rows that each member left out.
    stateful = ("n_iter_no_change", "oob_score")
    if hasattr(fitted, "do_early_stopping_"):
        stateful = ("do_early_stopping_", "oob_score")
    return not (
        any(getattr(fitted, name, None) for name in stateful)
        or isinstance(getattr(fitted, "class_weight", None), str)  # a forest would warn
    )
