"""A task whose trials are copies of one scikit-learn estimator with other parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from harness.adapters.grids import configured
from harness.adapters.staging import ensemble_kind
from harness.definition.task import Task
from harness.errors import Unsupported

# For these libraries `random_state=None` is a fixed seed, so another would change their answer.
SEEDED_BY_DEFAULT = ("lightgbm", "xgboost", "catboost")


@dataclass(frozen=True, kw_only=True)
class EstimatorTask(Task):
    """Each trial is one plain fit, or under ASHA a fit in `stages` steps."""

    scores_last_step: ClassVar[bool] = True

    estimator: Any
    stages: int
    infers_determinism: bool = False  # from each candidate's seeds, in place of `deterministic`

    def __post_init__(self) -> None:
        # This runs again on the copy that has the run's options, so `--scheduler asha` counts too.
        if self.scheduler in (None, "none"):
            object.__setattr__(self, "max_steps", 1)
        elif self.max_steps in (None, 1):
            object.__setattr__(self, "max_steps", self.stages)
        if self.patience is not None:
            raise Unsupported("patience= is not supported; use the estimator's own early stopping")
        super().__post_init__()

    def family_of(self, values: Mapping[str, Any]) -> Any:
        """Under ASHA, each class of ensemble is a family, and models without stages are another."""
        family = super().family_of(values)
        if self.max_steps == 1:
            return family
        try:
            return family, ensemble_kind(configured(self.estimator, values))
        except Exception:  # the trial will fail with this error, and report it
            return family

    def is_deterministic(self, values: Mapping[str, Any]) -> bool:
        if self.infers_determinism:
            return not unseeded(configured(self.estimator, values))
        return super().is_deterministic(values)


def unseeded(model: Any) -> list[str]:
    """The names of the `random_state` parameters that are None, so that fits differ."""
    params = model.get_params()

    def is_unseeded(name: str) -> bool:
        owner, _, own_name = name.rpartition("__")
        libraries = (
            each.__module__.split(".")[0] for each in type(params.get(owner, model)).__mro__
        )
        return (
            own_name == "random_state"
            and params[name] is None
            and set(libraries).isdisjoint(SEEDED_BY_DEFAULT)
        )

    return list(filter(is_unseeded, params))
