"""The driver's loop: answer the workers' letters until every trial of a stage has ended."""

import sqlite3
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import ray
from ray import cloudpickle

from harness.errors import Interrupted, RunFailed
from harness.execution.driver.dispatcher import Dispatcher
from harness.execution.runtime.mailbox import Ticket
from harness.execution.messages import Abandoned, Claim, Fatal, Letter, Pack, Report
from harness.execution.worker.output import Output
from harness.execution.runtime.pool import Pool
from harness.execution.driver.tally import Tally
from harness.results.journal import Journal
from harness.results.records import Status

# Workers that die this often, with no result between, will never train anything.
MAX_IDLE_DEATHS = 10
# How long a worker may go on with a pack that is no longer wanted, before it is replaced.
UNWANTED_SECONDS = 1.5


@dataclass
class _Shift:
    """A worker that has a pack. With no dispatcher, the pack is no longer wanted."""

    dispatcher: Dispatcher | None
    heard_at: float
    output: Output
    log_mark: int
    cut_short: bool = False


@dataclass(frozen=True)
class Employer:
    """The run that a crew works for."""

    journal: Journal
    logs: Path
    signals: list[int]
    watchers: Sequence[Callable[[Tally], None]]  # called after each commit


class Crew:
    """Workers that stay warm from one stage, or run, to the next."""

    employer: Employer

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._claims: dict[Ticket, Claim] = {}
        self._shifts: dict[str, _Shift] = {}
        self._replies: dict[Ticket, Any] = {}
        self._idle_deaths = 0
        self._fatal: Exception | None = None

    def work(self, dispatchers: Sequence[Dispatcher], out_of_time: Callable[[], bool]) -> None:
        """Run rounds that share a job and a tally, the earlier ones first."""
        job, tally = ray.put(dispatchers[0].job), dispatchers[0].tally
        self._fatal = None
        ending: tuple[Status, str | None] | None = Status.INTERRUPTED, None
        try:
            while tally.remaining and not out_of_time():
                if self.employer.signals:
                    raise Interrupted("interrupted", self.employer.signals[0])
                self._hand_out(dispatchers, job)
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
            ending = Status.TIMED_OUT, "the run's time budget ran out"
        except sqlite3.Error:
            # The dispatchers are now ahead of the journal, so nothing more of theirs may go in.
            self.employer.journal.db.rollback()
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

    @property
    def is_busy(self) -> bool:
        """Whether a worker is still training a pack that was cut short."""
        return any(shift.cut_short for shift in self._shifts.values())

    def _commit(self, tally: Tally) -> None:
        self.employer.journal.commit()
        tally.committed()
        for watcher in self.employer.watchers:
            watcher(tally)

    def _hand_out(self, dispatchers: Sequence[Dispatcher], job: Any) -> None:
        logs = self.employer.logs
        spare = max(0, dispatchers[0].workers - len(self._shifts))
        for ticket, claim in list(self._claims.items())[:spare]:
            for dispatcher in dispatchers:
                if order := dispatcher.assign(claim.worker, claim.node):
                    self._replies[ticket] = Pack(job, cloudpickle.dumps(order), logs, sys.path)
                    output = Output(logs, claim.worker)
                    shift = _Shift(dispatcher, time.monotonic(), output, output.mark())
                    self._shifts[claim.worker] = shift
                    del self._claims[ticket]
                    break

    def _read(self, ticket: Ticket, letter: Letter) -> None:
        shift = self._shifts.get(letter.worker)
        dispatcher = shift and shift.dispatcher
        match letter:
            case Claim():
                self._shifts.pop(letter.worker, None)
                self._claims[ticket] = letter
            case Fatal():
                self._replies[ticket] = None
                self._fatal = letter.error if dispatcher else self._fatal
            case Report():
                self._replies[ticket] = None
                if shift and dispatcher:
                    self._replies[ticket] = dispatcher.record(letter.worker, letter.updates)
                    shift.heard_at, self._idle_deaths = time.monotonic(), 0
            case Abandoned():
                stale = [
                    key for key, claim in self._claims.items() if claim.worker == letter.worker
                ]
                self._replies |= dict.fromkeys([ticket, *stale])
                self._claims = {key: c for key, c in self._claims.items() if key not in stale}
                self._shifts.pop(letter.worker, None)
                if shift and dispatcher:
                    log = shift.output.since(shift.log_mark) + letter.error
                    dispatcher.abandon(replace(letter, log=letter.log or log))
                elif not shift:
                    self._count_idle_death(letter)

    def _count_idle_death(self, letter: Abandoned) -> None:
        self._idle_deaths += 1
        if self._idle_deaths == MAX_IDLE_DEATHS * self.pool.size:
            raise RunFailed(
                f"workers keep dying before they train anything; see {self.employer.logs}"
            )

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
