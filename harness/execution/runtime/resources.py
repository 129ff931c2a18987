"""Which workers a plan gets, on CPUs and on GPUs, and whether it can run at all."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from ray import cloudpickle

from harness.definition.plan import Plan
from harness.errors import InputError, one_line
from harness.execution.runtime.nodes import Node, possible_nodes, present_nodes

# These put their work on a GPU if they see one, and else on the CPU.
PORTABLE = (
    *("keras", "keras_tuner", "tensorflow", "jax", "flax"),
    *("harness.models", "harness.estimators.monotone"),
)
# Code for these names its device, so it may not run on a CPU.
DEVICE_BOUND = ("torch", "lightning", "pytorch_lightning", "transformers", "cupy", "cuml")
MAX_WORKERS_PER_GPU = 4


class Resources(NamedTuple):
    """A kind of worker: its threads, and its share of a GPU."""

    cpus: int
    gpus: float = 0


class WorkerCount(NamedTuple):
    total: int
    on_gpus: int = 0

    @classmethod
    def of(cls, workers: Counter[Resources]) -> "WorkerCount":
        return cls(max(1, workers.total()), sum(n for kind, n in workers.items() if kind.gpus))


@dataclass(frozen=True)
class WorkerPlan:
    """The kinds of worker that a run uses, and the limits on their number."""

    on_gpu: Resources | None
    on_cpu: Resources | None
    useful: int  # more workers than this would idle
    asked_cpus: int | None
    asked_gpus: int | None

    @property
    def kinds(self) -> set[Resources]:
        return set(filter(None, [self.on_gpu, self.on_cpu]))

    def now(self) -> Counter[Resources]:
        return self.fitting(present_nodes())

    def at_most(self) -> Counter[Resources]:
        """The workers that would fit if an autoscaler added every node that it could."""
        kinds = self.kinds
        asked = Node(
            max(self.asked_cpus or 0, *(kind.cpus for kind in kinds)),
            max(self.asked_gpus or 0, *(math.ceil(kind.gpus) for kind in kinds)),
        )
        return self.fitting(possible_nodes(present_nodes(), asked))

    def fitting(self, nodes: list[Node]) -> Counter[Resources]:
        """The workers that fit on these nodes. A GPU worker takes the threads of a CPU worker."""
        threads = next(iter(self.kinds)).cpus
        room = sum(node.cpus // threads for node in nodes)
        most = min(self.useful, (self.asked_cpus or math.inf) / threads)
        workers = Counter[Resources]()
        if kind := self.on_gpu:
            fit = sum(_sharing(node.gpus, kind.gpus) for node in nodes)
            allowed = _sharing(self.asked_gpus, kind.gpus) if self.asked_gpus else fit
            workers[kind] = int(min(fit, allowed, most))
        if kind := self.on_cpu:
            workers[kind] = int(min(room, most)) - workers.total()
        return +workers


def plan_workers(plan: Plan) -> WorkerPlan:
    """Choose the kinds of worker for a plan, or refuse a plan that could never start."""
    _require_picklable(plan)
    task, options, present = plan.task, plan.options, present_nodes()
    asked = Node(
        max(options.cpus or 0, task.cpus), max(options.gpus or 0, math.ceil(task.gpus or 0))
    )
    largest = max(present, possible_nodes(present, asked), key=lambda nodes: sum(map(sum, nodes)))
    cpus = _allowed("CPUs", options.cpus, sum(node.cpus for node in largest))
    gpus = _allowed("GPUs", options.gpus, sum(node.gpus for node in largest))
    for kind, needed, there in (
        ("CPUs", task.cpus, min(cpus, max(node.cpus for node in largest))),
        ("GPUs", task.gpus or 0, min(gpus, max(node.gpus for node in largest))),
    ):
        if needed > there:
            raise InputError(f"{task.name} needs {needed} {kind} per trial, but has only {there}")

    useful, is_bound = plan.trials * _parts_per_trial(plan), plan.code.imports_any(*DEVICE_BOUND)
    share = task.gpus
    if share is None and gpus and (options.gpus or is_bound or plan.code.imports_any(*PORTABLE)):
        per_gpu = 1 if task.pack_size else min(useful, cpus // task.cpus) // gpus
        share = 1 / max(1, min(per_gpu, MAX_WORKERS_PER_GPU))
    on_gpu = Resources(task.cpus, share) if share else None
    on_cpu = None if on_gpu and (task.gpus or is_bound) else Resources(task.cpus)
    return WorkerPlan(on_gpu, on_cpu, useful, options.cpus, options.gpus)


def _allowed(kind: str, asked: int | None, present: int) -> int:
    if asked is not None and asked > present:
        raise InputError(f"more {kind} were asked for ({asked}) than there are ({present})")
    return present if asked is None else asked


def _sharing(gpus: int, share: float) -> int:
    """How many workers of this share fit on the GPUs. A fraction cannot span two of them."""
    return gpus * int(1 / share + 1e-6) if share < 1 else int(gpus // share)


def _parts_per_trial(plan: Plan) -> int:
    task = plan.task
    return max(
        plan.folds if task.max_steps == 1 else 1,
        task.seeds if plan.has_final_stage and task.deterministic is not True else 1,
    )


def _require_picklable(plan: Plan) -> None:
    task = plan.task
    try:
        shipped = task.trainable, task.scorer, task.extra_scorer, plan.space
        # Large buffers are passed over, not copied.
        cloudpickle.dumps(shipped, 5, buffer_callback=lambda _: None)
    except Exception as error:
        raise InputError(
            f"{task.name} cannot be sent to workers ({one_line(error)}). "
            "Open files, locks and connections inside the trainable, not beside it."
        ) from error
