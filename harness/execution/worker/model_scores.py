"""Scoring the model that a trainable reports, on validation rows or on the test rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from harness.errors import one_line
from harness.execution.messages import Job
from harness.results.model_files import model_to_files, predictions
from harness.results.records import Standing

RESAMPLES = 400
# The same in every run, so that runs on the same test rows can be paired.
RESAMPLING_SEED = 0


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


def tested(standing: Standing, job: Job, reported: Any, variant: Any, save: bool) -> Standing:
    """Score a refitted model on the test rows, and on resamples of them that all models share."""
    assert job.test is not None and job.scorer is not None
    model = model_of(reported)
    predicted = predict_for(job, model, job.test.x[variant])
    scores = scores_of(job, job.test.y, predicted)
    resampled = resampled_scores(job.scorer, job.test.y, predicted, job.test.groups)
    test: dict[str, Any] = {"scores": scores, "resampled": resampled}
    standing = replace(standing, score=scores.pop(job.metric), test=test)
    if save:
        try:
            standing.files = model_to_files(model)
        except Exception as error:  # the score stands without the file
            test["unsaved"] = one_line(error)
    return standing


def resampled_scores(scorer: Any, actual: Any, predicted: np.ndarray, groups: Any) -> list[float]:
    """The bootstrap, over groups if there are any. A resample that has no score gives NaN."""
    actual, generator = np.asarray(actual), np.random.default_rng(RESAMPLING_SEED)
    rows = np.arange(len(actual))
    group_of = rows if groups is None else np.unique(np.asarray(groups), return_inverse=True)[1]
    count, scores = group_of.max() + 1, []
    for _ in range(RESAMPLES):
        drawn = generator.integers(count, size=count)
        if groups is not None:
            drawn = np.repeat(rows, np.bincount(drawn, minlength=count)[group_of])
        try:
            scores.append(float(scorer(actual[drawn], predicted[drawn])))
        except ValueError:  # as when a rare class is not drawn
            scores.append(float("nan"))
    return scores
