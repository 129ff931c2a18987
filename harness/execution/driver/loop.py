"""The driver's loop: give packs to idle workers, and pass their results to the dispatchers."""

import contextlib
import math
import sqlite3
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ray import cloudpickle

from harness.errors import Interrupted, RunFailed
from harness.execution.driver.dispatcher import Dispatcher
from harness.execution.messages import Cause, Message, PackFailed, WorkerReady
from harness.execution.runtime.message_queue import MessageId
from harness.execution.runtime.resources import WorkerCount
from harness.execution.worker_log import WorkerLog
from harness.trials.records import BUDGET_CUT, Status

if TYPE_CHECKING:
    from harness.execution.driver.pool import Pool

SCALE_EVERY_SECONDS = 1.0
# Workers that die this often, with no result between, will never train anything.
MAX_IDLE_DEATHS = 10
# How long a worker may go on with a cancelled pack, before it is replaced.
CANCELLED_SECONDS = 1.5
# An idle GPU takes over a CPU's pack that has run this many times the GPUs' longest.
TAKE_OVER_AFTER = 2


@dataclass
class _BusyWorker:
    dispatcher: Dispatcher | None  # None once its pack is cancelled or its stage has ended
    on_gpu: bool
    log: WorkerLog
    log_mark: int
    began_at: float
    heard_at: float
    is_cancelled: bool = False


class Driver:
    """Runs stages on a pool of workers, which stay warm from one stage or run to the next."""

    def __init__(self, pool: "Pool") -> None:
        self.pool = pool
        self.signals: list[int] = []
        self._idle: dict[str, tuple[MessageId, WorkerReady]] = {}
        self._busy: dict[str, _BusyWorker] = {}
        self._replies: dict[MessageId, Any] = {}
        self._idle_deaths = 0
        self._scaled_at = self._longest_gpu_pack = 0.0

    @property
    def has_cancelled_packs(self) -> bool:
        return any(busy.is_cancelled for busy in self._busy.values())

    def run(self, dispatchers: Sequence[Dispatcher]) -> None:
        """Run the stages side by side until each has ended. They may belong to different runs."""
        active, self._scaled_at, self._longest_gpu_pack = list(dispatchers), -math.inf, 0.0
        try:
            while active:
                for ended in [each for each in active if each.must_end()]:
                    self._end(ended, Status.TIMED_OUT, BUDGET_CUT)
                    active.remove(ended)
                if active:
                    self._poll(active)
        except BaseException as error:
            for dispatcher in active:
                # A dispatcher that is ahead of its journal must not write any more to it.
                self._end(
                    dispatcher, None if isinstance(error, sqlite3.Error) else Status.INTERRUPTED
                )
            raise

    def _end(self, dispatcher: Dispatcher, status: Status | None, error: str | None = None) -> None:
        for worker, busy in self._busy.items():
            if busy.dispatcher is dispatcher:
                busy.is_cancelled = dispatcher.has_open_trials(worker)
                busy.dispatcher, busy.heard_at = None, time.monotonic()
        if status:
            dispatcher.end_running_trials(status, error)
            dispatcher.commit()
        else:
            dispatcher.run.journal.db.rollback()

    def _poll(self, dispatchers: list[Dispatcher]) -> None:
        if self.signals:
            raise Interrupted("interrupted", self.signals[0])
        self._scale(dispatchers)
        self._assign_packs(dispatchers)
        messages, self._replies = self.pool.exchange(self._replies), {}
        for message_id, message in messages:
            self._handle(message_id, message, dispatchers[0])
        self._replace_overdue_workers()
        # Nothing is acknowledged or shown before it is on disk.
        for dispatcher in dispatchers:
            dispatcher.commit()
            dispatcher.raise_if_hopeless()

    def _scale(self, dispatchers: list[Dispatcher]) -> None:
        """Keep the pool in step with the cluster, as nodes come and go."""
        if time.monotonic() - self._scaled_at < SCALE_EVERY_SECONDS:
            return
        self._scaled_at = time.monotonic()
        for dispatcher in dispatchers:
            plan = dispatcher.run.worker_plan
            dispatcher.run.workers = WorkerCount.of(present := plan.now())
            may_grow = (
                not present or dispatcher.progress.is_long or plan.asked_cpus or plan.asked_gpus
            )
            self.pool.scale_to(present | plan.at_most() if may_grow else present)

    def _assign_packs(self, dispatchers: list[Dispatcher]) -> None:
        room = sum(each.run.workers.total for each in dispatchers) - len(self._busy)
        gpus_first = sorted(self._idle, key=lambda worker: self._idle[worker][1].gpu_mib is None)
        for worker in gpus_first[: max(0, room)]:
            if self._assign(worker, dispatchers):
                continue
            if self._idle[worker][1].gpu_mib is None or not self._cancel_a_slow_cpu_pack():
                break
            self._assign(worker, dispatchers)

    def _assign(self, worker: str, dispatchers: list[Dispatcher]) -> bool:
        """Give the worker a pack of the stage that has the fewest trials running."""
        message_id, ready = self._idle[worker]
        for dispatcher in sorted(dispatchers, key=lambda each: each.progress.running):
            dispatcher.run.check_versions(ready)
            if pack := dispatcher.assign(worker, ready.node, ready.gpu_mib):
                # Pickled here, so that the message queue never imports a user's classes.
                setup = dispatcher.run.setup_for(ready, dispatcher.spec)
                self._replies[message_id] = cloudpickle.dumps(pack), setup
                log, now = WorkerLog(dispatcher.run.logs, worker), time.monotonic()
                on_gpu = ready.gpu_mib is not None
                self._busy[worker] = _BusyWorker(dispatcher, on_gpu, log, log.mark(), now, now)
                del self._idle[worker]
                dispatchers.append(
                    dispatchers.pop(dispatchers.index(dispatcher))
                )  # ties take turns
                return True
        return False

    def _cancel_a_slow_cpu_pack(self) -> bool:
        """Free a pack for an idle GPU, or a run would end at the pace of its slowest worker."""
        now = time.monotonic()
        for worker, busy in self._busy.items():
            is_slow = 0 < TAKE_OVER_AFTER * self._longest_gpu_pack < now - busy.began_at
            dispatcher = busy.dispatcher
            if is_slow and not busy.on_gpu and dispatcher and dispatcher.has_open_trials(worker):
                dispatcher.requeue(worker)
                busy.dispatcher, busy.heard_at, busy.is_cancelled = None, now, True
                return True
        return False

    def _handle(self, message_id: MessageId, message: Message, first: Dispatcher) -> None:
        (worker, body, output), busy = message, self._busy.get(message.worker)
        if busy and output:
            with contextlib.suppress(OSError):  # on a full disk, it is the journal that says so
                busy.log.append(output)
        if isinstance(body, WorkerReady):
            if self._busy.pop(worker, None) and busy and busy.on_gpu:
                self._longest_gpu_pack = max(
                    self._longest_gpu_pack, time.monotonic() - busy.began_at
                )
            self._idle[worker] = message_id, body
            return
        self._replies[message_id] = None
        if isinstance(body, PackFailed):
            self._on_pack_failed(worker, body, first)
        elif busy and busy.dispatcher and isinstance(body, Exception):
            busy.dispatcher.fatal_error = body
        elif busy and busy.dispatcher and isinstance(body, list):
            self._replies[message_id] = busy.dispatcher.record(worker, body)
            busy.heard_at, self._idle_deaths = time.monotonic(), 0

    def _on_pack_failed(self, worker: str, failure: PackFailed, first: Dispatcher) -> None:
        if worker in self._idle:
            self._replies[self._idle.pop(worker)[0]] = None
        busy = self._busy.pop(worker, None)
        if busy and busy.dispatcher:
            log = failure.log or busy.log.since(busy.log_mark) + failure.error
            busy.dispatcher.on_pack_failed(worker, failure._replace(log=log))
        elif not busy and failure.cause != Cause.NODE_LOST:
            self._idle_deaths += 1
            if self._idle_deaths >= MAX_IDLE_DEATHS * first.run.workers.total:
                raise RunFailed(
                    f"workers keep dying before they train anything; see {first.run.logs}"
                )

    def _replace_overdue_workers(self) -> None:
        for worker, busy in self._busy.items():
            silent = time.monotonic() - busy.heard_at
            if busy.dispatcher:
                overdue = busy.dispatcher.time_out_if_late(worker, silent)
            else:
                overdue = busy.is_cancelled and silent > CANCELLED_SECONDS
            if overdue:
                busy.dispatcher, busy.heard_at = None, math.inf
                self.pool.replace(worker)
