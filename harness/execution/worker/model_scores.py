"""Scoring the model that a trainable reports, on validation rows or on the test rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from harness.errors import one_line
from harness.execution.messages import Job
from harness.execution.worker.bootstrap import resampled_scores
from harness.results.model_files import model_to_files, predictions
from harness.results.records import Standing

MAX_PROBED = 5000


def model_of(reported: Any) -> Any:
    """A trainable may report a function that builds its model, so that most are never built."""
    return reported if hasattr(reported, "predict") else reported()


def predict_for(job: Job, model: Any, x: Any) -> np.ndarray:
    """What the scorer takes as `predicted`. One with a `respond` method asks the model itself."""
    if respond := getattr(job.scorer, "respond", None):
        return respond(model, x)
    return predictions(model, x, getattr(job.scorer, "needs_probabilities", False))


def scores_of(job: Job, actual: Any, predicted: np.ndarray) -> dict[str, float]:
    assert job.scorer is not None
    extra = job.extra_scorer(actual, predicted) if job.extra_scorer else {}
    scores = {**extra, job.metric: job.scorer(actual, predicted)}
    return {name: float(score) for name, score in scores.items()}


def tested(
    standing: Standing, job: Job, model: Any, variant: Any, save: bool, mismatch: str | None
) -> Standing:
    """Score a refitted model on the test rows, and on resamples of them that all models share.

    With a `mismatch` between the harness's scoring and the trainable's, there is no score.
    """
    assert job.test is not None and job.scorer is not None
    test: dict[str, Any] = {"mismatch": mismatch}
    standing = replace(standing, score=None, error=mismatch, test=test)
    if mismatch is None:
        predicted = predict_for(job, model, job.test.x[variant])
        scores = scores_of(job, job.test.y, predicted)
        resampled = resampled_scores(job.scorer, job.test.y, predicted, job.test.groups)
        test = {"scores": scores, "resampled": resampled}
        standing = replace(standing, score=scores.pop(job.metric), error=None, test=test)
    if save:
        try:
            standing.files = model_to_files(model)
        except Exception as error:  # the score stands without the file
            test["unsaved"] = one_line(error)
    return standing


def scoring_mismatch(job: Job, model: Any, split: Any, own_values: Sequence[float]) -> str | None:
    """Why the harness's score on the validation rows is none of `own_values`, or None if it is."""
    assert job.scorer is not None
    ours = float(job.scorer(split.y_val, predict_for(job, model, split.x_val)))
    if any(math.isclose(ours, own, rel_tol=0.01, abs_tol=1e-6) for own in own_values):
        return None
    return (
        f"the trainable reports {job.metric} {own_values[0]:.4g} on validation rows, but the "
        f"scorer gives {ours:.4g} for its model's predictions of the same rows. Report a model "
        "that takes the rows as they are given, and use a scorer that equals the metric"
    )


def probed(standing: Standing, model: Any, x: Any) -> Standing:
    """Record the model's predictions, by which the driver tells whether two fits are the same."""
    outputs = predictions(model, x, probabilities=True)
    return replace(standing, test={"predictions": outputs.ravel()[:MAX_PROBED].tolist()})
