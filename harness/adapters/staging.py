"""Fit a user's scikit-learn model or pipeline step by step, if it ends in an ensemble."""

import math
from collections.abc import Callable, Iterator
from numbers import Integral
from typing import Any, TypeVar

from sklearn.pipeline import Pipeline

from harness.estimators.staging import GrowingEnsemble, size_parameter, stage_ends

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
    return type(last) if _full_size(last) > 1 else None


def fit_in_stages(
    model: Any, fit: Callable[[], T], steps: int, factor: int
) -> Iterator[tuple[T, bool]]:
    """Fit the model in stages. At each step, yield what `fit` returned and whether it is finished.

    `fit` must call `model.fit` once. An ensemble grows to step / steps of its size at steps 1,
    factor, factor² and so on, and at the last. Any other model is finished at the first step.
    A finished model is as a plain `fit` would leave it.
    """
    if steps == 1 or not ensemble_kind(model):
        yield fit(), True
        return
    staged, ends = _StagedModel(model), set(stage_ends(1, factor, steps))
    for step in range(1, steps + 1):
        if step in ends:
            result = staged.grow(step / steps, fit)
        yield result, staged.finished
        if staged.finished:
            return


class _StagedModel:
    """Grows the ensemble at the end of a model, through the caller's own call to `model.fit`.

    A pipeline fits its earlier steps and routes the sample weights once, in the first stage.
    The arguments that it passed to the ensemble are kept, and later stages fit that alone.
    """

    def __init__(self, model: Any) -> None:
        self._model, self._growing = model, GrowingEnsemble(final_step(model))
        self._full_size = _full_size(final_step(model))
        self._received: tuple[tuple[Any, ...], dict[str, Any]] | None = None
        self.finished = False

    def grow(self, share: float, fit: Callable[[], T]) -> T:
        members = math.ceil(share * self._full_size)
        intercepted = self._model if self._received else self._growing.ensemble

        def fit_members(*args: Any, **kwargs: Any) -> Any:
            del intercepted.fit
            args, kwargs = self._received = self._received or (args, kwargs)
            self._growing.grow(members, *args, **kwargs)
            self.finished = members == self._full_size or self._growing.stopped_early
            return intercepted

        intercepted.fit = fit_members
        try:
            return fit()
        finally:
            # If `fit_members` is still there, an earlier step failed or the pipeline fitted a copy.
            self.finished |= vars(intercepted).pop("fit", None) is not None


def _full_size(estimator: Any) -> int:
    """How many members the estimator is set to have, or 0 if it cannot grow in stages."""
    size = getattr(estimator, size_parameter(estimator) or "", None)
    return int(size) if isinstance(size, Integral) else 0
