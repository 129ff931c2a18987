"""The driver's loop: answer the workers' letters until every trial of a stage has ended."""

import contextlib
import sqlite3
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from harness.errors import Interrupted, RunFailed
from harness.execution.driver.dispatcher import Dispatcher
from harness.execution.driver.roster import Roster
from harness.execution.driver.shipping import Shipping
from harness.execution.driver.tally import Tally
from harness.execution.messages import Abandoned, Cause, Claim, Fatal, Letter, Printed, Report
from harness.execution.runtime.mailbox import Ticket
from harness.execution.runtime.staffing import Staffing
from harness.execution.worker.output import Output
from harness.results.journal import Journal
from harness.results.records import BUDGET_CUT, Status

if TYPE_CHECKING:
    from harness.execution.runtime.pool import Pool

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
    """The run that a crew works for."""

    staffing: Staffing
    shipping: Shipping
    journal: Journal
    signals: list[int]
    watchers: Sequence[Callable[[Tally], None]]  # called after each commit


class Crew:
    """Workers that stay warm from one stage, or run, to the next."""

    def __init__(self, pool: "Pool") -> None:
        self.pool = pool
        self._claims: dict[Ticket, Claim] = {}
        self._shifts: dict[str, _Shift] = {}
        self._replies: dict[Ticket, Any] = {}
        self._idle_deaths = 0
        self._longest_gpu_shift = 0.0
        self._fatal: Exception | None = None

    def begin(self, employer: Employer) -> None:
        self._employer = employer
        self._roster = Roster(self.pool, employer.staffing, employer.journal)
        self._roster.refresh()

    @property
    def workers(self) -> int:
        return self._roster.headcount.workers

    @property
    def is_busy(self) -> bool:
        """Whether a worker is still training a pack that was cut short."""
        return any(shift.cut_short for shift in self._shifts.values())

    def work(self, dispatchers: Sequence[Dispatcher], out_of_time: Callable[[], bool]) -> None:
        """Run rounds that share a job and a tally, the earlier ones first."""
        tally, self._fatal, self._longest_gpu_shift = dispatchers[0].tally, None, 0.0
        ending: tuple[Status, str | None] | None = Status.INTERRUPTED, None
        try:
            while tally.remaining and not out_of_time():
                self._turn(dispatchers, tally)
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
                self._commit(tally)

    def _turn(self, dispatchers: Sequence[Dispatcher], tally: Tally) -> None:
        if self._employer.signals:
            raise Interrupted("interrupted", self._employer.signals[0])
        self._roster.refresh(tally)
        self._hand_out(dispatchers)
        letters, self._replies = self.pool.exchange(self._replies), {}
        for ticket, letter in letters:
            self._read(ticket, letter)
        self._replace_overdue_workers()
        # Nothing is acknowledged or shown before it is on disk.
        self._commit(tally)
        if self._fatal:
            raise self._fatal
        for dispatcher in dispatchers:
            dispatcher.check_hope()

    def _commit(self, tally: Tally) -> None:
        self._employer.journal.commit()
        tally.committed()
        for watcher in self._employer.watchers:
            watcher(tally)

    def _hand_out(self, dispatchers: Sequence[Dispatcher]) -> None:
        gpus_first = sorted(self._claims.items(), key=lambda item: item[1].gpu_mib is None)
        for ticket, claim in gpus_first[: max(0, self.workers - len(self._shifts))]:
            self._roster.admit(claim)
            if self._assign(ticket, claim, dispatchers):
                continue
            if claim.gpu_mib is None or not self._release_a_slow_cpu():
                break
            self._assign(ticket, claim, dispatchers)

    def _assign(self, ticket: Ticket, claim: Claim, dispatchers: Sequence[Dispatcher]) -> bool:
        for dispatcher in dispatchers:
            dispatcher.headcount = self._roster.headcount
            if order := dispatcher.assign(claim.worker, claim.node, claim.gpu_mib):
                now, mark = time.monotonic(), self._output(claim.worker).mark()
                on_gpu = claim.gpu_mib is not None
                self._replies[ticket] = self._employer.shipping.pack(claim, dispatcher.job, order)
                self._shifts[claim.worker] = _Shift(dispatcher, on_gpu, now, now, mark)
                del self._claims[ticket]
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

    def _read(self, ticket: Ticket, letter: Letter) -> None:
        shift = self._shifts.get(letter.worker)
        dispatcher = shift and shift.dispatcher
        if isinstance(letter, Claim):
            if shift and shift.on_gpu:
                took = time.monotonic() - shift.began_at
                self._longest_gpu_shift = max(self._longest_gpu_shift, took)
            self._shifts.pop(letter.worker, None)
            self._claims[ticket] = letter
            return
        self._replies[ticket] = None
        match letter:
            case Report() if shift and dispatcher:
                self._replies[ticket] = dispatcher.record(letter.worker, letter.updates)
                shift.heard_at, self._idle_deaths = time.monotonic(), 0
            case Fatal() if dispatcher:
                self._fatal = letter.error
            case Printed():
                with contextlib.suppress(OSError):  # on a full disk, it is the journal that says so
                    self._output(letter.worker).append(letter.text)
            case Abandoned():
                self._abandon(letter)

    def _abandon(self, letter: Abandoned) -> None:
        for ticket in [key for key, claim in self._claims.items() if claim.worker == letter.worker]:
            self._replies[ticket] = None
            del self._claims[ticket]
        shift = self._shifts.pop(letter.worker, None)
        if shift and shift.dispatcher:
            log = letter.log or self._output(letter.worker).since(shift.log_mark) + letter.error
            shift.dispatcher.abandon(replace(letter, log=log))
        elif not shift and letter.cause != Cause.NODE_LOST:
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

    def _output(self, worker: str) -> Output:
        return Output(self._employer.shipping.logs, worker)
