"""What workers are given in each stage."""

from dataclasses import replace

from harness.definition.options import to_seconds
from harness.definition.plan import Plan
from harness.execution.messages import TrainingSpec


def search_spec(plan: Plan) -> TrainingSpec:
    task = plan.task
    return TrainingSpec(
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


def confirm_spec(plan: Plan) -> TrainingSpec:
    """The spec for reruns. It has no rungs and no timeout, since a finalist is known to end."""
    return replace(search_spec(plan), repeats=1, rungs=frozenset(), timeout=None)
