"""Scoring the model that a trainable reports, on validation rows or on the test rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from harness.errors import one_line
from harness.execution.messages import TrainingSpec
from harness.results.bootstrap import resampled_scores
from harness.results.journal import MODEL_FOLDER
from harness.results.model_files import model_to_files, predictions
from harness.trials.records import TrialState

MAX_PROBED = 5000


def model_of(reported: Any) -> Any:
    """A trainable may report a function that builds its model, so that most are never built."""
    return reported if hasattr(reported, "predict") else reported()


def predict_for(spec: TrainingSpec, model: Any, x: Any) -> np.ndarray:
    """What the scorer takes as `predicted`. One with a `respond` method asks the model itself."""
    if respond := getattr(spec.scorer, "respond", None):
        return respond(model, x)
    return predictions(model, x, getattr(spec.scorer, "needs_probabilities", False))


def scores_of(spec: TrainingSpec, actual: Any, predicted: np.ndarray) -> dict[str, float]:
    assert spec.scorer is not None
    extra = spec.extra_scorer(actual, predicted) if spec.extra_scorer else {}
    scores = {**extra, spec.metric: spec.scorer(actual, predicted)}
    return {name: float(score) for name, score in scores.items()}


def tested(
    state: TrialState,
    spec: TrainingSpec,
    model: Any,
    split_key: Any,
    save: bool,
    mismatch: str | None,
) -> TrialState:
    """Score a refitted model on the test rows, and on resamples of them that all models share.

    With a `mismatch` between the harness's scoring and the trainable's, there is no score.
    """
    assert spec.test is not None and spec.scorer is not None
    test: dict[str, Any] = {"mismatch": mismatch}
    state = replace(state, score=None, error=mismatch, test=test)
    if mismatch is None:
        predicted = predict_for(spec, model, spec.test.x[split_key])
        scores = scores_of(spec, spec.test.y, predicted)
        resampled = resampled_scores(spec.scorer, spec.test.y, predicted, spec.test.groups)
        test = {"scores": scores, "resampled": resampled}
        state = replace(state, score=scores.pop(spec.metric), error=None, test=test)
    if save:
        try:
            state.files = {
                MODEL_FOLDER + name: data for name, data in model_to_files(model).items()
            }
        except Exception as error:  # the score stands without the file
            test["unsaved"] = one_line(error)
    return state


def scoring_mismatch(
    spec: TrainingSpec, model: Any, split: Any, own_values: Sequence[float]
) -> str | None:
    """Why the harness's score on the validation rows is none of `own_values`, or None if it is."""
    assert spec.scorer is not None
    ours = float(spec.scorer(split.y_val, predict_for(spec, model, split.x_val)))
    if any(math.isclose(ours, own, rel_tol=0.01, abs_tol=1e-6) for own in own_values):
        return None
    return (
        f"the trainable reports {spec.metric} {own_values[0]:.4g} on validation rows, but the "
        f"scorer gives {ours:.4g} for its model's predictions of the same rows. Report a model "
        "that takes the rows as they are given, and use a scorer that equals the metric"
    )


def probed(state: TrialState, model: Any, x: Any) -> TrialState:
    """Record the model's predictions, by which the driver tells whether two fits are the same."""
    outputs = predictions(model, x, probabilities=True)
    return replace(state, test={"predictions": outputs.ravel()[:MAX_PROBED].tolist()})
