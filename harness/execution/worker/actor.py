"""A worker is one Ray Tune trial. It trains pack after pack, for as long as the run lasts."""

import gc
import os
import pickle
import re
import socket
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
import ray
from ray import tune

from harness.errors import RunFailed, Unsupported, one_line
from harness.execution import messages
from harness.execution.messages import (
    Assignment,
    Cause,
    Fatal,
    PackFailed,
    Printed,
    Report,
    TrainingSpec,
    WorkerReady,
)
from harness.execution.runtime.message_queue import ask
from harness.execution.worker.limits import limit_gpu, limit_threads
from harness.execution.worker.paths import adopt_paths, unpacked
from harness.execution.worker.training import Cancelled, train_pack, users_traceback
from harness.execution.worker_log import WorkerLog
from harness.process import collect_garbage_rarely
from harness.versions import installed_versions

# Tune takes in only a few hundred results a second, so a step holds many quick packs.
TUNE_STEP_SECONDS = 30
# A worker is leaking once it has doubled since its first pack, and grown by at least this.
LEAK_BYTES = 2**30
MAX_PRINTED_BYTES = 2**22
OUT_OF_MEMORY = re.compile("MemoryError|resource_?exhausted|out of memory", re.IGNORECASE)


class Worker(tune.Trainable):
    @classmethod
    def default_resource_request(cls, config: dict[str, Any]) -> Any:
        # With no CPU in it, a GPU's bundle still fits when CPU workers reach a new node first.
        bundle = {"GPU": config["gpus"]} if config["gpus"] else {"CPU": config["cpus"]}
        return tune.PlacementGroupFactory([bundle])

    def setup(self, config: dict[str, Any]) -> None:
        collect_garbage_rarely()
        os.environ.update(config["environment"])
        limit_threads(config["cpus"])
        self._name, self._queue = config["name"], ray.get_actor(config["queue"])
        self._warm_bytes = self._printed = 0
        self._fetched: dict[str, tuple[Any, Any]] = {}
        context, away = ray.get_runtime_context(), None
        if context.get_node_id() != config["driver_node"]:
            away = messages.Away(installed_versions(), WorkerLog(Path(self.logdir), self._name))
        self._claim = WorkerReady(
            self._name,
            socket.gethostname(),
            context.get_node_id(),
            context.current_actor,
            limit_gpu(config["gpus"]),
            away,
        )

    def step(self) -> dict[str, Any]:
        until = time.monotonic() + TUNE_STEP_SECONDS
        while time.monotonic() < until:
            self._train(self._ask(self._claim))
            self._leave_if_leaking()
        return {}

    def _train(self, pack: Assignment) -> None:
        output = self._capture_output(pack)
        try:
            spec, order = self._load(pack), pickle.loads(pack.order)
        except Exception as error:
            problem = f"a worker on {self._claim.node} could not load the task"
            self._ask(Fatal(self._name, RunFailed(f"{problem}:\n{users_traceback(error)}")))
            return
        try:
            train_pack(spec, order, lambda updates: self._ask(Report(self._name, updates)), output)
            return
        except Cancelled:
            pass
        except Unsupported as error:
            self._ask(Fatal(self._name, error))
        except (Exception, SystemExit) as error:
            full = OUT_OF_MEMORY.search(f"{type(error).__name__} {error}")
            cause = Cause.OUT_OF_MEMORY if full else Cause.RAISED
            self._ask(PackFailed(self._name, cause, one_line(error), users_traceback(error)))
        gc.collect()  # a traceback's cycles would hold the pack's memory

    def _capture_output(self, pack: Assignment) -> WorkerLog:
        """Away from the driver, the file holds one pack's output, and is passed on in messages."""
        away = self._claim.away
        output = away.output if away else WorkerLog(pack.paths.logs, self._name)
        output.capture()
        if away:
            os.truncate(output.path, 0)
            self._printed = 0
        return output

    def _load(self, pack: Assignment) -> TrainingSpec:
        copy = None
        if pack.project is not None:
            target = Path(self.logdir).with_name(f"project-{pack.project.hex()}")
            copy = unpacked(target, lambda: ray.get(pack.project))
        adopt_paths(pack.paths, copy)
        return replace(self._fetch("spec", pack.spec), splits=self._fetch("splits", pack.splits))

    def _fetch(self, name: str, reference: Any) -> Any:
        """The same object as last time, and so whatever has been cached on it."""
        if name not in self._fetched or self._fetched[name][0] != reference:
            self._fetched[name] = reference, ray.get(reference)
        return self._fetched[name][1]

    def _leave_if_leaking(self) -> None:
        """Tune starts a fresh worker in the place of one that exits between packs."""
        memory = psutil.Process().memory_info()
        own = memory.rss - getattr(memory, "shared", 0)
        self._warm_bytes = self._warm_bytes or own
        if own > self._warm_bytes + max(self._warm_bytes, LEAK_BYTES):
            print(f"This worker has grown to {own >> 20} MiB, and is replaced.", flush=True)
            self._ask(PackFailed(self._name, Cause.RAISED, "the worker leaked memory"))
            os._exit(0)

    def _ask(self, message: messages.Message) -> Any:
        if (away := self._claim.away) and (end := away.output.mark()) > self._printed:
            text, self._printed = away.output.since(self._printed, MAX_PRINTED_BYTES), end
            ask(self._queue, Printed(self._name, text))
        return ask(self._queue, message)
