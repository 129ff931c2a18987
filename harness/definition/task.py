"""A task: a trainable, its search space, and the rules for judging its trials."""

import inspect
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from numbers import Real
from pathlib import Path
from typing import Any, ClassVar, Literal, Unpack

from harness.definition.task_options import TaskOptions
from harness.errors import InputError, require_whole, unknown
from harness.search.searcher import Searcher
from harness.signatures import documents_options, refuse_unknown
from harness.splitting.validation import Holdout, Validation

SCHEDULERS = ("asha", "none")
REFIT_ROWS = ("auto", "all", "fold")


@dataclass(frozen=True)
class FromData:
    """A search space that depends on the data.

    Args:
        build: `f(x, y)`, which gets the training rows and returns the space as a dict.
    """

    build: Callable[[Any, Any], Mapping[str, Any]]


SpaceSource = Mapping[str, Any] | str | os.PathLike[str] | FromData | Callable[[Any], Any]


@dataclass(frozen=True, kw_only=True)
class Task:
    """A trainable, its search space, and the rules for judging its trials.

    Make one with the `harness.task` decorator or an adapter. Its fields are the trainable and the
    arguments of `harness.task`. Calling a task calls its trainable.
    """

    # Whether a trial's score is that of its last step, and not that of its best step.
    scores_last_step: ClassVar[bool] = False

    trainable: Callable[..., Any]
    name: str
    source: Callable[..., Any] | None = None
    space: SpaceSource
    metric: str
    mode: str
    tie_break: str | None = None

    max_steps: int | None = None
    patience: int | None = None
    repeats: int = 1
    pack_size: int | None = None
    cpus: int = 1
    gpus: float | None = None
    gpu_mib: float | Mapping[Any, float] | None = None

    data: Callable[..., Any] | None = None
    validation: Validation | None = field(default_factory=Holdout)
    test_size: float = 0.2
    preprocess: Any = None
    family: str | None = None

    configs: Sequence[dict[str, Any]] | None = None
    trials: int | None = None
    search: str | type[Searcher] | None = None
    scheduler: str | None = None
    grace_period: int = 1
    reduction_factor: int = 3

    scorer: Callable[[Any, Any], float] | None = None
    extra_scorer: Callable[[Any, Any], Mapping[str, float]] | None = None
    finalists: int | Literal["all"] = 3
    seeds: int = 5
    deterministic: bool | Collection[Any] = False
    refit_on: Literal["auto", "all", "fold"] = "auto"

    summarize: Callable[..., Mapping[str, Any]] | None = None

    def __post_init__(self) -> None:
        if self.mode not in ("min", "max"):
            raise InputError(f"mode must be 'min' or 'max', not {self.mode!r}")
        if getattr(self.scorer, "mode", self.mode) != self.mode:
            raise InputError(f"mode={self.mode!r} would pick the worst model by this scorer")
        if not isinstance(self.metric, str):
            raise InputError(f"metric must be a name, not {self.metric!r}")
        if not isinstance(self.tie_break, str | None):
            raise InputError(f"tie_break must be a metric's name, not {self.tie_break!r}")
        if not isinstance(self.space, Mapping | str | os.PathLike | FromData | Callable):
            raise InputError(f"space must be a dict, a YAML file or an hp function: {self.space!r}")
        if self.scheduler not in (None, *SCHEDULERS):
            raise InputError(unknown("scheduler", self.scheduler, SCHEDULERS))
        if self.refit_on not in REFIT_ROWS:
            raise InputError(unknown("refit_on", self.refit_on, REFIT_ROWS))
        for name in ("max_steps", "patience", "pack_size", "trials"):
            if getattr(self, name) is not None:
                require_whole(name, getattr(self, name))
        for name in ("repeats", "cpus", "grace_period", "seeds"):
            require_whole(name, getattr(self, name))
        if self.finalists != "all":
            require_whole("finalists", self.finalists)
        require_whole("reduction_factor", self.reduction_factor, minimum=2)
        if not 0 <= self.test_size < 1:
            raise InputError(f"test_size must be at least 0 and below 1, not {self.test_size}")
        if self.data is not None and not callable(self.data):
            raise InputError("data must be a function that loads the data, as in `lambda: (x, y)`")
        if not isinstance(self.validation, Validation | None):
            raise InputError(f"validation cannot be {self.validation!r}; try harness.KFold(5)")
        if self.data is None and (self.scorer or isinstance(self.space, FromData)):
            raise InputError("scorer= and FromData need data=")
        self._check_gpus()
        self._check_signature()

    def _check_gpus(self) -> None:
        gpus = self.gpus or 0
        if not isinstance(gpus, Real) or gpus < 0 or (gpus > 1 and gpus % 1) or 0 < gpus < 0.01:
            raise InputError(f"gpus must be a whole number or from 0.01 to 1, not {self.gpus!r}")
        if self.gpu_mib is None:
            return
        sizes = self.gpu_mib.values() if isinstance(self.gpu_mib, Mapping) else [self.gpu_mib]
        if not all(isinstance(size, Real) and size > 0 for size in sizes):
            raise InputError(f"gpu_mib must be above 0, or a dict of such: {self.gpu_mib!r}")
        if not self.pack_size:
            raise InputError("gpu_mib sizes packs, so it needs pack_size=")

    def _check_signature(self) -> None:
        arguments = ["configs" if self.pack_size else "config", *(["split"] if self.data else [])]
        try:
            inspect.signature(self.trainable).bind(*arguments)
        except TypeError:
            has = "has" if self.data else "has no"
            raise InputError(
                f"{self.name} {has} data=, so it must take ({', '.join(arguments)})"
            ) from None

    @property
    def source_file(self) -> Path | None:
        """The file that defines the trainable; None in a notebook or a shell."""
        code = getattr(inspect.unwrap(self.source or self.trainable), "__code__", None)
        return Path(code.co_filename) if code and Path(code.co_filename).is_file() else None

    def family_of(self, values: Mapping[str, Any]) -> Any:
        """A config's family. ASHA compares a trial only with others of its family."""
        return values.get(self.family or "")

    def is_deterministic(self, values: Mapping[str, Any]) -> bool:
        """Whether a config gives the same result for every seed."""
        if isinstance(self.deterministic, bool):
            return self.deterministic
        return values.get(self.family or "") in self.deterministic

    def gpu_mib_of(self, values: Mapping[str, Any]) -> float | None:
        """The GPU memory that a config needs, or None if its family gains nothing from a GPU."""
        if isinstance(self.gpu_mib, Mapping):
            return self.gpu_mib.get(values.get(self.family or ""))
        return self.gpu_mib

    def __call__(self, *arguments: Any) -> Any:
        return self.trainable(*arguments)


@documents_options
def task(
    *,
    space: SpaceSource,
    metric: str,
    mode: str,
    **options: Unpack[TaskOptions],
) -> Callable[[Callable[..., Any]], Task]:
    """Make a task from the trainable that this decorates.

    A trainable takes a `Config`, and also a `Split` if the task has `data`. It returns a dict of
    metrics, or yields one after each step.

    >>> @task(space={"x": 0.5}, metric="loss", mode="min", max_steps=30)
    ... def bowl(config):
    ...     for step in range(1, 31):
    ...         yield {"loss": config["x"] ** 2 + 1 / step}

    Args:
        space: The search space: a dict, a YAML file, a KerasTuner `hp` function or a `FromData`.
        metric: The name of the reported metric that trials are ranked by.
        mode: "min" or "max": whether a lower or a higher value of the metric is better.
    """
    refuse_unknown(
        options, ["space", "metric", "mode", *TaskOptions.__annotations__], "task option"
    )

    def define(trainable: Callable[..., Any]) -> Task:
        name = options.get("name") or str(getattr(trainable, "__name__", "task"))
        given: dict[str, Any] = {**options, "name": name}
        return Task(trainable=trainable, space=space, metric=metric, mode=mode, **given)

    return define
