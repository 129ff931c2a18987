"""The driver's loop: answer the workers' messages until every trial of a stage has ended."""

import contextlib
import sqlite3
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from harness.errors import Interrupted, RunFailed
from harness.execution.driver.active_run import Shipping
from harness.execution.driver.dispatcher import Dispatcher
from harness.execution.driver.progress import Progress
from harness.execution.driver.roster import Roster
from harness.execution.messages import (
    Cause,
    Fatal,
    Message,
    PackFailed,
    Printed,
    Report,
    WorkerReady,
)
from harness.execution.runtime.message_queue import MessageId
from harness.execution.runtime.resources import WorkerPlan
from harness.execution.worker_log import WorkerLog
from harness.results.journal import Journal
from harness.trials.records import BUDGET_CUT, Status

if TYPE_CHECKING:
    from harness.execution.driver.pool import Pool

# Workers that die this often, with no result between, will never train anything.
MAX_IDLE_DEATHS = 10
# How long a worker may go on with a pack that is no longer wanted, before it is replaced.
UNWANTED_SECONDS = 1.5
# An idle GPU takes over a CPU's pack that has run this many times the GPUs' longest.
TAKE_OVER_AFTER = 2


@dataclass
class _Shift:
    """A worker that has a pack. With no dispatcher, the pack is no longer wanted."""

    dispatcher: Dispatcher | None
    on_gpu: bool
    began_at: float
    heard_at: float
    log_mark: int
    cut_short: bool = False


@dataclass(frozen=True)
class Employer:
    """The run that a driver works for."""

    worker_plan: WorkerPlan
    shipping: Shipping
    journal: Journal
    signals: list[int]
    watchers: Sequence[Callable[[Progress], None]]  # called after each commit


class Driver:
    """Workers that stay warm from one stage, or run, to the next."""

    def __init__(self, pool: "Pool") -> None:
        self.pool = pool
        self._claims: dict[MessageId, WorkerReady] = {}
        self._shifts: dict[str, _Shift] = {}
        self._replies: dict[MessageId, Any] = {}
        self._idle_deaths = 0
        self._longest_gpu_shift = 0.0
        self._fatal: Exception | None = None

    def begin(self, employer: Employer) -> None:
        self._employer = employer
        self._roster = Roster(self.pool, employer.worker_plan, employer.journal)
        self._roster.refresh()

    @property
    def workers(self) -> int:
        return self._roster.workers.workers

    @property
    def is_busy(self) -> bool:
        """Whether a worker is still training a pack that was cut short."""
        return any(shift.cut_short for shift in self._shifts.values())

    def work(self, dispatchers: Sequence[Dispatcher], out_of_time: Callable[[], bool]) -> None:
        """Run rounds that share a spec and a progress, the earlier ones first."""
        progress, self._fatal, self._longest_gpu_shift = dispatchers[0].progress, None, 0.0
        ending: tuple[Status, str | None] | None = Status.INTERRUPTED, None
        try:
            while progress.remaining and not out_of_time():
                self._turn(dispatchers, progress)
            ending = Status.TIMED_OUT, BUDGET_CUT
        except sqlite3.Error:
            # The dispatchers are now ahead of the journal, so nothing more of theirs may go in.
            self._employer.journal.db.rollback()
            ending = None
            raise
        finally:
            for worker, shift in self._shifts.items():
                shift.cut_short |= bool(shift.dispatcher and shift.dispatcher.holds_work(worker))
                shift.dispatcher, shift.heard_at = None, time.monotonic()
            if ending:
                for dispatcher in dispatchers:
                    dispatcher.cut_short(*ending)
                self._commit(progress)

    def _turn(self, dispatchers: Sequence[Dispatcher], progress: Progress) -> None:
        if self._employer.signals:
            raise Interrupted("interrupted", self._employer.signals[0])
        self._roster.refresh(progress)
        self._hand_out(dispatchers)
        messages, self._replies = self.pool.exchange(self._replies), {}
        for message_id, message in messages:
            self._read(message_id, message)
        self._replace_overdue_workers()
        # Nothing is acknowledged or shown before it is on disk.
        self._commit(progress)
        if self._fatal:
            raise self._fatal
        for dispatcher in dispatchers:
            dispatcher.check_hope()

    def _commit(self, progress: Progress) -> None:
        self._employer.journal.commit()
        progress.committed()
        for watcher in self._employer.watchers:
            watcher(progress)

    def _hand_out(self, dispatchers: Sequence[Dispatcher]) -> None:
        gpus_first = sorted(self._claims.items(), key=lambda item: item[1].gpu_mib is None)
        for message_id, claim in gpus_first[: max(0, self.workers - len(self._shifts))]:
            self._roster.admit(claim)
            if self._assign(message_id, claim, dispatchers):
                continue
            if claim.gpu_mib is None or not self._release_a_slow_cpu():
                break
            self._assign(message_id, claim, dispatchers)

    def _assign(
        self, message_id: MessageId, claim: WorkerReady, dispatchers: Sequence[Dispatcher]
    ) -> bool:
        for dispatcher in dispatchers:
            dispatcher.workers = self._roster.workers
            if order := dispatcher.assign(claim.worker, claim.node, claim.gpu_mib):
                now, mark = time.monotonic(), self._output(claim.worker).mark()
                on_gpu = claim.gpu_mib is not None
                self._replies[message_id] = self._employer.shipping.pack(
                    claim, dispatcher.spec, order
                )
                self._shifts[claim.worker] = _Shift(dispatcher, on_gpu, now, now, mark)
                del self._claims[message_id]
                return True
        return False

    def _release_a_slow_cpu(self) -> bool:
        """Otherwise a run would end at the pace of its slowest worker."""
        now = time.monotonic()
        for worker, shift in self._shifts.items():
            is_slow = 0 < TAKE_OVER_AFTER * self._longest_gpu_shift < now - shift.began_at
            dispatcher = shift.dispatcher
            if is_slow and not shift.on_gpu and dispatcher and dispatcher.holds_work(worker):
                dispatcher.release(worker)
                shift.dispatcher, shift.heard_at, shift.cut_short = None, now, True
                return True
        return False

    def _read(self, message_id: MessageId, message: Message) -> None:
        shift = self._shifts.get(message.worker)
        dispatcher = shift and shift.dispatcher
        if isinstance(message, WorkerReady):
            if shift and shift.on_gpu:
                took = time.monotonic() - shift.began_at
                self._longest_gpu_shift = max(self._longest_gpu_shift, took)
            self._shifts.pop(message.worker, None)
            self._claims[message_id] = message
            return
        self._replies[message_id] = None
        match message:
            case Report() if shift and dispatcher:
                self._replies[message_id] = dispatcher.record(message.worker, message.updates)
                shift.heard_at, self._idle_deaths = time.monotonic(), 0
            case Fatal() if dispatcher:
                self._fatal = message.error
            case Printed():
                with contextlib.suppress(OSError):  # on a full disk, it is the journal that says so
                    self._output(message.worker).append(message.text)
            case PackFailed():
                self._abandon(message)

    def _abandon(self, message: PackFailed) -> None:
        for message_id in [
            key for key, claim in self._claims.items() if claim.worker == message.worker
        ]:
            self._replies[message_id] = None
            del self._claims[message_id]
        shift = self._shifts.pop(message.worker, None)
        if shift and shift.dispatcher:
            log = message.log or self._output(message.worker).since(shift.log_mark) + message.error
            shift.dispatcher.abandon(replace(message, log=log))
        elif not shift and message.cause != Cause.NODE_LOST:
            self._idle_deaths += 1
            if self._idle_deaths >= MAX_IDLE_DEATHS * self.workers:
                logs = self._employer.shipping.logs
                raise RunFailed(f"workers keep dying before they train anything; see {logs}")

    def _replace_overdue_workers(self) -> None:
        for worker, shift in self._shifts.items():
            silent = time.monotonic() - shift.heard_at
            if shift.dispatcher:
                overdue = shift.dispatcher.time_out_if_late(worker, silent)
            else:
                overdue = shift.cut_short and silent > UNWANTED_SECONDS
            if overdue:
                shift.dispatcher, shift.heard_at = None, float("inf")
                self.pool.replace(worker)

    def _output(self, worker: str) -> WorkerLog:
        return WorkerLog(self._employer.shipping.logs, worker)
