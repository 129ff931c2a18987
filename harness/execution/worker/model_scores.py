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
    """The reported model. A trainable may report a function that builds it when it is needed."""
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


def judge_model(
    spec: TrainingSpec,
    split_key: Any,
    state: TrialState,
    reported: Any,
    own_values: Sequence[float],
    save: bool,
) -> TrialState:
    """Score a refitted model on the test rows, or in a probe record its predictions.

    `own_values` are the metric's values as the trainable reported them, step by step.
    """
    model = model_of(reported)
    mismatch = _mismatch(spec, model, spec.splits[split_key][0], own_values, state.steps)
    if spec.probe_rows:
        # Both, since validation rows may have set only a threshold, or only the probabilities.
        x = spec.probe_rows[split_key]
        outputs = [
            predictions(model, x, kind).ravel()[:MAX_PROBED].tolist() for kind in (True, False)
        ]
        return replace(state, error=mismatch, test={"predictions": outputs})
    assert spec.test is not None and spec.scorer is not None
    test: dict[str, Any]
    if mismatch:
        test = {"mismatch": mismatch}
        state = replace(state, score=None, error=mismatch, test=test)
    else:
        predicted = predict_for(spec, model, spec.test.x[split_key])
        scores = scores_of(spec, spec.test.y, predicted)
        resampled = resampled_scores(spec.scorer, spec.test.y, predicted, spec.test.groups)
        test = {"scores": scores, "resampled": resampled}
        state = replace(state, score=scores.pop(spec.metric), test=test)
    if save:
        try:
            state.files = {
                MODEL_FOLDER + name: data for name, data in model_to_files(model).items()
            }
        except Exception as error:  # the score stands without the file
            test["unsaved"] = one_line(error)
    return state


def _mismatch(
    spec: TrainingSpec, model: Any, split: Any, own_values: Sequence[float], steps: int
) -> str | None:
    """Say how the harness's validation score differs from the trainable's, if it does."""
    if not own_values or spec.scorer is None:
        return None
    # The model is that of the last step or of a stated score, unless the best step's was restored.
    last = own_values[min(steps, len(own_values)) - 1 :]
    best = min(own_values) if spec.mode == "min" else max(own_values)
    ours = float(spec.scorer(split.y_val, predict_for(spec, model, split.x_val)))
    if any(math.isclose(ours, own, rel_tol=0.01, abs_tol=1e-6) for own in (*last, best)):
        return None
    return (
        f"the trainable reports {spec.metric} {last[0]:.4g} on validation rows, but the "
        f"scorer gives {ours:.4g} for its model's predictions of the same rows. Report a model "
        "that takes the rows as they are given, and use a scorer that equals the metric"
    )
