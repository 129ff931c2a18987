"""Hyperparameter search and benchmarking on Ray Tune."""

import importlib
from typing import TYPE_CHECKING, Any

from harness.datasets.files import DataFile
from harness.definition.catalog import tasks
from harness.definition.config import Config
from harness.definition.task import FromData, Task, task
from harness.errors import InputError, Interrupted, RunFailed
from harness.results.charts import Chart
from harness.search.searcher import Searcher
from harness.space.domains import Choice, Float, Integer
from harness.space.from_python import when
from harness.splitting.validation import GivenFolds, Holdout, KFold, TimeFolds, ValidateOnTest

if TYPE_CHECKING:
    from harness import metrics
    from harness.adapters.keras_tuner import from_keras_tuner
    from harness.adapters.ray_tune import from_tune
    from harness.adapters.scikit_learn import from_sklearn
    from harness.adapters.search_cv import SearchCV
    from harness.cluster import commands as jobs
    from harness.cluster.commands import submit
    from harness.commands.predict import predict
    from harness.commands.resume import replay, resume
    from harness.commands.sweep import check, run
    from harness.commands.tune import tune
    from harness.execution.session import session
    from harness.reporting.comparison import compare
    from harness.reporting.run_report import report
    from harness.results.run import Run, leaderboard
    from harness.results.saved_model import load_model
    from harness.splitting.dataset import Dataset, Split
    from harness.table_reader.reading import read_table

# Imported on first use, since they bring in pandas or Ray.
_LAZY = {
    "check": "commands.sweep",
    "run": "commands.sweep",
    "resume": "commands.resume",
    "replay": "commands.resume",
    "predict": "commands.predict",
    "read_table": "table_reader.reading",
    "compare": "reporting.comparison",
    "report": "reporting.run_report",
    "load_model": "results.saved_model",
    "Dataset": "splitting.dataset",
    "Split": "splitting.dataset",
    "session": "execution.session",
    "tune": "commands.tune",
    "submit": "cluster.commands",
    "from_keras_tuner": "adapters.keras_tuner",
    "from_tune": "adapters.ray_tune",
    "from_sklearn": "adapters.scikit_learn",
    "SearchCV": "adapters.search_cv",
    "Run": "results.run",
    "leaderboard": "results.run",
}
_MODULES = {"metrics": "metrics", "jobs": "cluster.commands"}

__all__ = [
    "Chart",
    "Choice",
    "Config",
    "DataFile",
    "Dataset",
    "Float",
    "FromData",
    "GivenFolds",
    "Holdout",
    "InputError",
    "Integer",
    "Interrupted",
    "KFold",
    "Run",
    "RunFailed",
    "SearchCV",
    "Searcher",
    "Split",
    "Task",
    "TimeFolds",
    "ValidateOnTest",
    "check",
    "compare",
    "from_keras_tuner",
    "from_sklearn",
    "from_tune",
    "jobs",
    "leaderboard",
    "load_model",
    "metrics",
    "predict",
    "read_table",
    "replay",
    "report",
    "resume",
    "run",
    "session",
    "submit",
    "task",
    "tasks",
    "tune",
    "when",
]


def _import_on_first_use(name: str) -> Any:
    if name in _MODULES:
        return importlib.import_module(f"harness.{_MODULES[name]}")
    if name not in _LAZY:
        raise AttributeError(f"module 'harness' has no attribute {name!r}")
    return getattr(importlib.import_module(f"harness.{_LAZY[name]}"), name)


# Hidden from type checkers, which would otherwise accept any misspelt name.
if not TYPE_CHECKING:
    __getattr__ = _import_on_first_use


def __dir__() -> list[str]:
    return __all__
