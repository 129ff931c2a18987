"""What a run was: its task, options, code, data, libraries and machine."""

import ast
import hashlib
import inspect
import os
import platform
from datetime import UTC, datetime
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from harness.definition.plan import Plan
from harness.definition.task import Task
from harness.results.journal import FORMAT_VERSION

LIBRARIES = (
    *("sweep-harness", "ray", "keras", "tensorflow", "jax"),
    *("scikit-learn", "scipy", "numpy", "pandas", "pyarrow"),
)
TASK_OPTIONS = (
    *("max_steps", "patience", "repeats", "pack_size", "cpus"),
    *("grace_period", "reduction_factor", "finalists", "seeds"),
)


def describe_run(plan: Plan, workers: int) -> dict[str, Any]:
    task = plan.task
    return {
        "format_version": FORMAT_VERSION,
        "task": task.name,
        "metric": task.metric,
        "mode": task.mode,
        "family": task.family,
        "seed": plan.options.seed,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "space": plan.space.describe(),
        "options": {
            "trials": plan.trials,
            "search": plan.search,
            "scheduler": "asha" if plan.rungs else "none",
            "search_only": plan.options.search_only,
            "workers": workers,
            **{name: getattr(task, name) for name in TASK_OPTIONS},
            **({"validation": task.validation, "test_size": task.test_size} if task.data else {}),
        },
        "selected_on_test": plan.selects_on_test,
        "hashes": hashes(plan),
        "versions": {"python": platform.python_version()} | _library_versions(),
        "hardware": {
            "system": platform.platform(),
            "processor": platform.machine(),
            "cpus": os.cpu_count(),
            "memory_bytes": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        },
    }


def hashes(plan: Plan) -> dict[str, str | None]:
    """`data` covers the training and test rows, and `splits` which rows each fold holds out."""
    digests = {"code": _code_digest(plan.task), "data": None, "splits": None}
    if plan.dataset is None:
        return digests
    rows = [split.rows.tobytes() for split in next(iter(plan.splits.values()))]
    splits = hashlib.sha256(b"/".join(rows)).hexdigest()
    return digests | {"data": plan.dataset.digest(), "splits": splits}


def _code_digest(task: Task) -> str | None:
    """Of the trainable's file and the neighbours it imports, or of the function in a notebook."""
    if task.source_file:
        files = _with_neighbours(task.source_file)
        return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    try:
        return hashlib.sha256(inspect.getsource(task.trainable).encode()).hexdigest()
    except (OSError, TypeError):
        return None


def _with_neighbours(script: Path) -> list[Path]:
    files = [script]
    for file in files:
        for node in ast.walk(ast.parse(file.read_bytes())):
            if not isinstance(node, ast.Import | ast.ImportFrom):
                continue
            base = script.parent / (getattr(node, "module", None) or "").replace(".", "/")
            for module in (base, *(base / each.name.replace(".", "/") for each in node.names)):
                for found in (Path(f"{module}.py"), module / "__init__.py"):
                    if found.is_file() and found not in files:
                        files.append(found)
    return files


def _library_versions() -> dict[str, str]:
    versions = {}
    for library in LIBRARIES:
        try:
            versions[library] = version(library)
        except PackageNotFoundError:
            continue
    return versions
