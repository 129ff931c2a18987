"""A run as the driver sees it, and what it sends to workers."""

import io
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import ray

from harness.definition.plan import Plan
from harness.definition.project import project_files, write_archive
from harness.errors import RunFailed
from harness.execution.driver.progress import Progress
from harness.execution.messages import Setup, TrainingSpec, WorkerReady
from harness.execution.runtime.resources import WorkerCount, WorkerPlan
from harness.results.journal import Journal, read_facts
from harness.trials.records import StepResult
from harness.versions import mismatches

# Called after each commit, with the stage's progress and the results that the commit made safe.
Callback = Callable[[Progress, list[StepResult]], None]


@dataclass
class ActiveRun:
    """What all stages of a running run share."""

    plan: Plan
    worker_plan: WorkerPlan
    journal: Journal
    logs: Path
    callbacks: Sequence[Callback] = ()
    workers: WorkerCount = WorkerCount(1)  # noqa: RUF009
    _stored: dict[str, tuple[Any, Any]] = field(default_factory=dict)
    _checked_nodes: set[str] = field(default_factory=set)

    def setup_for(self, worker: WorkerReady, spec: TrainingSpec) -> Setup:
        """Put the spec and its splits in the object store, once, and say where they are."""
        if self._stored.get("spec", [None])[0] is not spec:
            self._stored["spec"] = spec, ray.put(replace(spec, splits={}))
        if self._stored.get("splits", [None])[0] is not spec.splits:
            self._stored["splits"] = spec.splits, ray.put(spec.splits)
        return Setup(
            self._stored["spec"][1],
            self._stored["splits"][1],
            self._project_archive if worker.remote_log else None,
            self.logs,
            str(Path.cwd()),
            [os.path.abspath(path) for path in sys.path],  # noqa: PTH100
            self.plan.project,
        )

    def check_versions(self, worker: WorkerReady) -> None:
        """Refuse a node with other versions of a library, whose scores would not be comparable."""
        if worker.versions is None or worker.node_id in self._checked_nodes:
            return
        if found := mismatches(worker.versions, digits=2):
            raise RunFailed(
                f"the node {worker.node} has {'; '.join(found)}. "
                "Install the driver's versions on every node, then resume."
            )
        self._checked_nodes.add(worker.node_id)
        if found := mismatches(worker.versions):
            earlier = read_facts(self.journal.db).get("warnings", [])
            line = f"The node {worker.node} has {'; '.join(found)}."
            self.journal.describe(warnings=list(dict.fromkeys([*earlier, line])))

    @cached_property
    def _project_archive(self) -> Any:
        """Large tables stay behind if the task has a loader, since workers get them as splits."""
        if (folder := self.plan.project) is None:
            return None
        archive = io.BytesIO()
        write_archive(archive, project_files(folder, large_tables=self.plan.dataset is None))
        return ray.put(archive.getvalue())
