"""What a run was: its task, options, code, data, libraries and machine."""

import hashlib
import os
import platform
from datetime import UTC, datetime
from typing import Any

from harness.definition.plan import Plan
from harness.results.journal import FORMAT_VERSION
from harness.versions import installed_versions

TASK_OPTIONS = (
    *("max_steps", "patience", "repeats", "pack_size", "cpus", "gpus"),
    *("grace_period", "reduction_factor", "finalists", "seeds"),
)


def describe_run(plan: Plan, workers: int) -> dict[str, Any]:
    task = plan.task
    return {
        "format_version": FORMAT_VERSION,
        "task": task.name,
        "metric": task.metric,
        "mode": task.mode,
        "tie_break": task.tie_break,
        "family": task.family,
        "seed": plan.options.seed,
        "started": datetime.now(UTC).isoformat(timespec="seconds"),
        "space": plan.space.describe(),
        "grid": plan.grid,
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
        "versions": installed_versions(),
        "hardware": {
            "system": platform.platform(),
            "processor": platform.machine(),
            "cpus": os.cpu_count(),
            "memory_bytes": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
        },
    }


def hashes(plan: Plan) -> dict[str, str | None]:
    """`data` covers the training and test rows, and `splits` which rows each fold holds out."""
    digests = {"code": plan.code.digest, "data": None, "splits": None}
    if plan.dataset is None:
        return digests
    rows = [split.rows.tobytes() for split in next(iter(plan.splits.values()))]
    splits = hashlib.sha256(b"/".join(rows)).hexdigest()
    return digests | {"data": plan.dataset.digest(), "splits": splits}
