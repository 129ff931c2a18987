"""What a run sends to its workers. Each large thing enters the object store, and a node, once."""

import io
import os
import sys
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import ray
from ray import cloudpickle

from harness.definition.plan import Plan
from harness.definition.project import project_files, write_archive
from harness.execution.messages import Assignment, DriverPaths, Pack, TrainingSpec, WorkerReady


class Shipping:
    def __init__(self, plan: Plan, logs: Path) -> None:
        self.logs, self._plan = logs.resolve(), plan
        import_path = [os.path.abspath(path) for path in sys.path]  # noqa: PTH100
        self._surroundings = DriverPaths(self.logs, str(Path.cwd()), import_path, plan.project)
        self._stored: dict[str, tuple[Any, Any]] = {}

    def pack(self, claim: WorkerReady, spec: TrainingSpec, order: Pack) -> Assignment:
        if "spec" not in self._stored or self._stored["spec"][0] is not spec:
            self._stored["spec"] = spec, ray.put(replace(spec, splits={}))
        if "splits" not in self._stored or self._stored["splits"][0] is not spec.splits:
            self._stored["splits"] = spec.splits, ray.put(spec.splits)
        return Assignment(
            self._stored["spec"][1],
            self._stored["splits"][1],
            self._project if claim.away else None,
            cloudpickle.dumps(order),
            self._surroundings,
        )

    @cached_property
    def _project(self) -> Any:
        """A loader runs on the driver, and its tables reach other nodes as splits."""
        if (folder := self._plan.project) is None:
            return None
        archive = io.BytesIO()
        write_archive(archive, project_files(folder, large_tables=self._plan.dataset is None))
        return ray.put(archive.getvalue())
