"""The objective and its direction, as KerasTuner resolves them."""

from typing import Any

import keras
from keras_tuner import Objective
from keras_tuner.engine.metrics_tracking import infer_metric_direction
from keras_tuner.src.engine.objective import create_objective

from harness.errors import InputError

NEGATIONS = {"neg", "negative", "negated", "minus", "inv", "inverse"}


def resolve_objective(objective: Any, mode: str | None) -> Objective:
    """KerasTuner's objective for a name, an `Objective`, a list of them, or None."""
    if isinstance(objective, str):
        return Objective(objective, mode or _direction(objective))
    if isinstance(objective, list):
        objective = [resolve_objective(each, None) for each in objective]
    try:
        resolved = create_objective(objective)
    except TypeError as error:
        raise InputError(str(error)) from None
    if resolved.direction not in ("min", "max"):
        raise InputError(f"the direction of {resolved} must be 'min' or 'max'")
    if mode not in (None, resolved.direction):
        raise InputError(f"mode={mode!r} contradicts {resolved}")
    return resolved


def metric_names(objective: Objective) -> list[str]:
    """The names that the objective reads from the logs."""
    return list(getattr(objective, "name_to_direction", [objective.name]))


def _direction(name: str) -> str:
    """KerasTuner's direction for the name, or for its end, as in Keras' "<output>_<metric>"."""
    words = name.split("_")
    ends = ["_".join(words[start:]) for start in range(len(words))]
    directions = [_known_direction(end) for end in ends] + ["min"] * (words[-1] == "error")
    direction = next(filter(None, directions), None)
    # KerasTuner minimises every Keras metric that it does not list, such as F1 and R2.
    is_misjudged = direction == "min" and any(map(_keras_maximises, ends))
    if direction is None or is_misjudged or NEGATIONS.intersection(words):
        raise InputError(
            f"is a higher {name} better? Say so with keras_tuner.Objective({name!r}, 'max') or "
            "'min', or with mode="
        )
    return direction


def _known_direction(name: str) -> str | None:
    try:
        return infer_metric_direction(name)
    except TypeError:  # a metric that cannot be made without arguments
        return None


def _keras_maximises(name: str) -> bool:
    try:
        return getattr(keras.metrics.get(name), "_direction", None) == "up"
    except (TypeError, ValueError):
        return False
