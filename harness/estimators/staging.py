"""Grow a scikit-learn ensemble in stages, so that ASHA can stop it before it is complete."""

import copy
from collections.abc import Iterator
from typing import Any


def stage_ends(first: int, factor: int, last: int | None) -> Iterator[int]:
    """Yield the step at which each stage ends. Without `last`, the stages never end.

    >>> list(stage_ends(1, 3, 20))
    [1, 3, 9, 20]
    """
    step = first
    while last is None or step < last:
        yield step
        step *= factor
    yield last


def size_parameter(estimator: Any) -> str | None:
    """The name of the parameter that counts an ensemble's members, or None if it cannot grow.

    Only scikit-learn's own ensembles qualify, and only those that have `warm_start`.
    """
    if not type(estimator).__module__.startswith("sklearn.ensemble."):
        return None
    name = "n_estimators" if hasattr(estimator, "n_estimators") else "max_iter"
    return name if hasattr(estimator, "warm_start") else None


class GrowingEnsemble:
    """Fits an ensemble to larger and larger sizes, with the result that a single fit would give.

    `members` is the size last asked for. `stopped_early` says that the ensemble's own early
    stopping kept it smaller than that.
    """

    def __init__(self, ensemble: Any) -> None:
        self.ensemble, self.members, self.stopped_early = ensemble, 0, False

    def grow(self, members: int, /, *args: Any, **kwargs: Any) -> None:
        """Fit up to `members` members, passing the rest to `fit`. No parameter stays changed."""
        if members == self.members:
            return
        ensemble = self.ensemble
        changed = {
            size_parameter(ensemble) or "": members,
            "warm_start": bool(self.members) and _warm_start_is_exact(ensemble),
            "random_state": copy.deepcopy(ensemble.random_state),
        }
        original = {name: getattr(ensemble, name) for name in changed}
        try:
            ensemble.set_params(**changed).fit(*args, **kwargs)
        finally:
            ensemble.set_params(**original)
        grown = getattr(ensemble, "n_iter_", getattr(ensemble, "n_estimators_", members))
        self.members, self.stopped_early = members, grown < members


def _warm_start_is_exact(fitted: Any) -> bool:
    """Whether a warm start gives what one fit would. If not, each stage is fitted from scratch."""
    # A warm start loses track of early stopping, and of the rows that each member left out.
    stateful = ("n_iter_no_change", "oob_score")
    if hasattr(fitted, "do_early_stopping_"):
        stateful = ("do_early_stopping_", "oob_score")
    return not (
        any(getattr(fitted, name, None) for name in stateful)
        or isinstance(getattr(fitted, "class_weight", None), str)  # a forest would warn
    )
