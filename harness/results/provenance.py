"""What a run was: its task, options, code, data, libraries and machine."""

import hashlib
import inspect
import os
import platform
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from harness.data.validation import ValidateOnTest
from harness.definition.plan import Plan
from harness.definition.task import Task
from harness.results.journal import FORMAT_VERSION

LIBRARIES = (
    *("sweep-harness", "ray", "keras", "tensorflow", "jax"),
    *("scikit-learn", "scipy", "numpy", "pandas", "pyarrow"),
)
TASK_OPTIONS = (
    *("max_steps", "patience", "repeats", "pack_size", "cpus"),
    *("grace_period", "reduction_factor"),
)


def describe_run(plan: Plan, workers: int, search_only: bool) -> dict[str, Any]:
    task = plan.task
    return {
        "format_version": FORMAT_VERSION,
        "task": task.name,
        "metric": task.metric,
        "mode": task.mode,
        "seed": plan.seed,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "space": plan.space.describe(),
        "options": {
            "trials": plan.trials,
            "search": plan.search,
            "scheduler": "asha" if plan.rungs else "none",
            "search_only": search_only,
            "workers": workers,
            **{name: getattr(task, name) for name in TASK_OPTIONS},
            **({"validation": task.validation, "test_size": task.test_size} if task.data else {}),
        },
        "selected_on_test": bool(task.data) and isinstance(task.validation, ValidateOnTest),
        "hashes": {"code": _code_digest(task), "data": plan.dataset and plan.dataset.digest()},
        "versions": {"python": platform.python_version()} | _library_versions(),
        "hardware": {
            "system": platform.platform(),
            "processor": platform.machine(),
            "cpus": os.cpu_count(),
            "memory_bytes": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        },
    }


def _code_digest(task: Task) -> str | None:
    """Of the trainable's file, or of the function alone in a notebook."""
    if task.source_file:
        return hashlib.sha256(task.source_file.read_bytes()).hexdigest()
    try:
        return hashlib.sha256(inspect.getsource(task.trainable).encode()).hexdigest()
    except (OSError, TypeError):
        return None


def _library_versions() -> dict[str, str]:
    versions = {}
    for library in LIBRARIES:
        try:
            versions[library] = version(library)
        except PackageNotFoundError:
            continue
    return versions
