"""What workers are given in each stage."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from harness.definition.options import to_seconds
from harness.definition.plan import Plan
from harness.execution.messages import Job, TestRows

STAND_IN_ROWS = 256


def search_job(plan: Plan) -> Job:
    task = plan.task
    return Job(
        trainable=task.trainable,
        packed=task.pack_size is not None,
        splits=plan.splits,
        metric=task.metric,
        mode=task.mode,
        max_steps=task.max_steps,
        patience=task.patience,
        scores_last_step=task.scores_last_step,
        repeats=task.repeats,
        rungs=plan.rungs,
        timeout=to_seconds(plan.options.trial_timeout),
        scorer=task.scorer,
        extra_scorer=task.extra_scorer,
    )


def confirm_job(plan: Plan) -> Job:
    """A finalist has shown that it ends, so only the run's budget limits it."""
    return replace(search_job(plan), repeats=1, rungs=frozenset(), timeout=None)


def refit_job(plan: Plan, variants: Collection[Any]) -> tuple[Job, dict[Any, Any]]:
    """The job, and each variant's preprocessing as fitted on all training rows.

    With a scorer, the harness scores the trainable's model itself, and the trainable validates on
    a sample of its own training rows. Without one, its validation rows have to be the test rows.
    """
    import numpy as np

    from harness.data.dataset import Split, take_rows, transform
    from harness.data.splits import preprocessed

    data = plan.dataset
    assert data is not None
    if plan.task.scorer:
        sample = np.arange(0, data.rows, max(1, data.rows // STAND_IN_ROWS))
        held_out = take_rows(data.x, sample), take_rows(data.y, sample)
    else:
        held_out = data.x_test, data.y_test
    whole = Split(data.x, data.y, *held_out, refit=True)
    prepared = {variant: preprocessed(whole, plan.preprocessor(variant)) for variant in variants}
    fitted = {variant: transformer for variant, (_, transformer) in prepared.items()}
    splits = {variant: [split] for variant, (split, _) in prepared.items()}
    job = replace(confirm_job(plan), splits=splits, patience=None, refit=True)
    if not plan.task.scorer:
        return job, fitted
    x_test = {variant: transform(each, data.x_test) for variant, each in fitted.items()}
    return replace(job, test=TestRows(x_test, data.y_test, data.groups_test)), fitted
