"""The driver's loop: answer the workers' letters until every trial has ended."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import ray
from ray import cloudpickle

from harness.definition.plan import Plan
from harness.errors import InputError, Interrupted, RunFailed, one_line
from harness.execution.dispatcher import Dispatcher
from harness.execution.environment import deferred_signals, ray_output_to
from harness.execution.local_ray import available_cpus, local_ray
from harness.execution.mailbox import Ticket
from harness.execution.messages import Abandoned, Claim, Fatal, Job, Letter, Pack, Report
from harness.execution.pool import Pool, worker_pool
from harness.execution.tally import Tally
from harness.results.journal import Journal

# Workers that die this often with no trial in hand will never get to train one.
MAX_IDLE_DEATHS = 10


def count_workers(plan: Plan, cpus: int | None) -> int:
    """How many workers the plan gets. Refuses a plan that could never start."""
    available, each = available_cpus(cpus), plan.task.cpus
    if each > available:
        raise InputError(f"{plan.task.name} needs {each} CPUs per trial, but has only {available}")
    try:
        # Large buffers are passed over, not copied.
        cloudpickle.dumps((plan.task.trainable, plan.space), 5, buffer_callback=lambda _: None)
    except Exception as error:
        raise InputError(
            f"{plan.task.name} cannot be sent to workers ({one_line(error)}). "
            "Open files, locks and connections inside the trainable, not beside it."
        ) from error
    return min(available // each, plan.trials)


def run_search(
    plan: Plan, workers: int, journal: Journal, logs: Path, show: Callable[[Tally], None]
) -> None:
    dispatcher = Dispatcher(plan, journal, workers)
    with (
        deferred_signals() as signals,
        ray_output_to(logs / "ray.log"),
        local_ray(workers * plan.task.cpus),
        worker_pool(workers, plan.task.cpus, logs) as pool,
    ):
        desk = _Desk(dispatcher, ray.put(_job(plan)))
        try:
            _serve(pool, desk, journal, signals, show)
        finally:
            dispatcher.interrupt()
            journal.describe(search_seconds=dispatcher.tally.search_seconds)
            journal.commit()
            show(dispatcher.tally)


def _serve(
    pool: Pool, desk: "_Desk", journal: Journal, signals: list[int], show: Callable[[Tally], None]
) -> None:
    replies: dict[Ticket, Any] = {}
    while desk.dispatcher.tally.remaining:
        if signals:
            raise Interrupted("interrupted", signals[0])
        replies = desk.answer(pool.exchange(replies))
        # Nothing is acknowledged or shown before it is on disk.
        journal.commit()
        desk.dispatcher.tally.committed()
        show(desk.dispatcher.tally)
        desk.dispatcher.check_hope()


class _Desk:
    """Turns letters into replies. A claim waits until there is a pack for it."""

    def __init__(self, dispatcher: Dispatcher, job: Any) -> None:
        self.dispatcher, self._job = dispatcher, job
        self._claims: dict[Ticket, Claim] = {}
        self._idle_deaths = 0

    def answer(self, letters: list[tuple[Ticket, Letter]]) -> dict[Ticket, Any]:
        replies: dict[Ticket, Any] = {}
        fatal = None
        for ticket, letter in letters:
            match letter:
                case Claim():
                    self._claims[ticket] = letter
                case Report(worker, updates):
                    replies[ticket] = self.dispatcher.record(worker, updates)
                    self._idle_deaths = 0
                case Abandoned():
                    replies |= dict.fromkeys([ticket, *self._abandon(letter)])
                case Fatal(error):
                    fatal = error
        if fatal:
            raise fatal
        for ticket, claim in list(self._claims.items()):
            if members := self.dispatcher.assign(claim.worker, claim.node):
                replies[ticket] = Pack(self._job, cloudpickle.dumps(members))
                del self._claims[ticket]
        return replies

    def _abandon(self, letter: Abandoned) -> list[Ticket]:
        """Returns the claims that the worker left behind."""
        if not self.dispatcher.abandon(letter.worker, letter.error, letter.log):
            self._idle_deaths += 1
            if self._idle_deaths == MAX_IDLE_DEATHS:
                raise RunFailed(f"workers keep dying before they train anything:\n{letter.log}")
        stale = [ticket for ticket, claim in self._claims.items() if claim.worker == letter.worker]
        for ticket in stale:
            del self._claims[ticket]
        return stale


def _job(plan: Plan) -> Job:
    task = plan.task
    return Job(
        trainable=task.trainable,
        packed=task.pack_size is not None,
        splits=plan.splits,
        metric=task.metric,
        mode=task.mode,
        max_steps=task.max_steps,
        patience=task.patience,
        repeats=task.repeats,
        rungs=plan.rungs,
        seed=plan.seed,
    )
