"""A worker: one long-lived Ray Tune trial that trains pack after pack."""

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
from harness.execution.messages import Cause, Message, PackFailed, Setup, WorkerReady
from harness.execution.runtime.message_queue import ask
from harness.execution.worker.limits import limit_gpu, limit_threads
from harness.execution.worker.paths import adopt_driver_paths
from harness.execution.worker.training import Cancelled, train_pack, users_traceback
from harness.execution.worker_log import WorkerLog
from harness.process import collect_garbage_rarely
from harness.versions import installed_versions

# Tune takes in only a few hundred results a second, so a step holds many quick packs.
TUNE_STEP_SECONDS = 30
# A worker is leaking once it has doubled since its first pack, and grown by at least this.
LEAK_BYTES = 2**30
MAX_OUTPUT_BYTES = 2**22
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
        self._warm_bytes = self._output_sent = 0
        self._fetched: dict[str, tuple[Any, Any]] = {}
        context = ray.get_runtime_context()
        is_remote = context.get_node_id() != config["driver_node"]
        self._ready = WorkerReady(
            socket.gethostname(),
            context.get_node_id(),
            context.current_actor,
            limit_gpu(config["gpus"]),
            installed_versions() if is_remote else None,
            WorkerLog(Path(self.logdir), self._name) if is_remote else None,
        )

    def step(self) -> dict[str, Any]:
        until = time.monotonic() + TUNE_STEP_SECONDS
        while time.monotonic() < until:
            self._train(*self._send(self._ready))
            self._exit_if_leaking()
        return {}

    def _train(self, pickled_pack: bytes, setup: Setup) -> None:
        log = self._ready.remote_log or WorkerLog(setup.logs, self._name)
        log.capture()
        if self._ready.remote_log:  # it holds one pack's output, which messages carry to the driver
            os.truncate(log.path, 0)
            self._output_sent = 0
        try:
            adopt_driver_paths(setup, scratch=Path(self.logdir).parent)
            spec = self._fetch("spec", setup.spec)
            spec = replace(spec, splits=self._fetch("splits", setup.splits))
            pack = pickle.loads(pickled_pack)
        except Exception as error:
            problem = f"a worker on {self._ready.node} could not load the task"
            self._send(RunFailed(f"{problem}:\n{users_traceback(error)}"))
            return
        try:
            train_pack(spec, pack, self._send, log)
            return
        except Cancelled:
            pass
        except Unsupported as error:
            self._send(error)
        except (Exception, SystemExit) as error:
            is_full = OUT_OF_MEMORY.search(f"{type(error).__name__} {error}")
            cause = Cause.OUT_OF_MEMORY if is_full else Cause.RAISED
            self._send(PackFailed(cause, one_line(error), users_traceback(error)))
        gc.collect()  # a traceback's cycles would hold the pack's memory

    def _fetch(self, name: str, reference: Any) -> Any:
        """Get an object from the store, or the last one again with whatever it has cached."""
        if name not in self._fetched or self._fetched[name][0] != reference:
            self._fetched[name] = reference, ray.get(reference)
        return self._fetched[name][1]

    def _exit_if_leaking(self) -> None:
        """Exit between two packs, so that Tune starts a fresh worker."""
        memory = psutil.Process().memory_info()
        own = memory.rss - getattr(memory, "shared", 0)
        self._warm_bytes = self._warm_bytes or own
        if own > self._warm_bytes + max(self._warm_bytes, LEAK_BYTES):
            print(f"This worker has grown to {own >> 20} MiB, and is replaced.", flush=True)
            self._send(PackFailed(Cause.RAISED, "the worker leaked memory"))
            os._exit(0)

    def _send(self, body: Any) -> Any:
        """Send a message to the driver, and wait for its reply."""
        output = ""
        if log := self._ready.remote_log:
            output, self._output_sent = log.since(self._output_sent, MAX_OUTPUT_BYTES), log.mark()
        return ask(self._queue, Message(self._name, body, output))
