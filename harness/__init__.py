"""Hyperparameter search and benchmarking on Ray Tune."""

import importlib
from typing import TYPE_CHECKING, Any

from harness.data.files import DataFile
from harness.data.validation import Holdout, ValidateOnTest
from harness.definition.catalog import tasks
from harness.definition.config import Config
from harness.definition.task import Task, task
from harness.errors import InputError, Interrupted, RunFailed
from harness.space.domains import Choice, Float, Integer
from harness.space.from_python import when

if TYPE_CHECKING:
    from harness.commands.sweep import check, run
    from harness.data.dataset import Dataset, Split
    from harness.execution.local_ray import local_ray
    from harness.results.run import Run, leaderboard

# Imported on first use, since they bring in pandas or Ray.
_LAZY = {
    "check": "commands.sweep",
    "run": "commands.sweep",
    "Dataset": "data.dataset",
    "Split": "data.dataset",
    "local_ray": "execution.local_ray",
    "Run": "results.run",
    "leaderboard": "results.run",
}

__all__ = [
    "Choice",
    "Config",
    "DataFile",
    "Dataset",
    "Float",
    "Holdout",
    "InputError",
    "Integer",
    "Interrupted",
    "Run",
    "RunFailed",
    "Split",
    "Task",
    "ValidateOnTest",
    "check",
    "leaderboard",
    "local_ray",
    "run",
    "task",
    "tasks",
    "when",
]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(importlib.import_module(f"harness.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return __all__
