"""Whether a plan can run here, and on how many workers."""

from ray import cloudpickle

from harness.definition.plan import Plan
from harness.errors import InputError, one_line
from harness.execution.runtime.local_ray import available_cpus


def count_workers(plan: Plan) -> int:
    """Refuses a plan that could never start."""
    task, available = plan.task, available_cpus(plan.options.cpus)
    if task.cpus > available:
        raise InputError(f"{task.name} needs {task.cpus} CPUs per trial, but has only {available}")
    try:
        shipped = task.trainable, task.scorer, task.extra_scorer, plan.space
        # Large buffers are passed over, not copied.
        cloudpickle.dumps(shipped, 5, buffer_callback=lambda _: None)
    except Exception as error:
        raise InputError(
            f"{task.name} cannot be sent to workers ({one_line(error)}). "
            "Open files, locks and connections inside the trainable, not beside it."
        ) from error
    per_trial = max(
        plan.folds if task.max_steps == 1 else 1,
        task.seeds if plan.has_final_stage and task.deterministic is not True else 1,
    )
    return min(available // task.cpus, plan.trials * per_trial)
