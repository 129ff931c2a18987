"""Train one pack inside a worker. Knows nothing of Ray."""

import sys
import time
import traceback
from collections.abc import Callable, Collection, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from harness.errors import one_line
from harness.execution.messages import Job, Member, Order
from harness.execution.worker.calls import Call
from harness.execution.worker.model_scores import tested
from harness.execution.worker.output import Output
from harness.execution.worker.scoring import MetricError, advance, timed_out
from harness.results.records import Standing, Status, Update

# Results of very quick steps travel together. At most this much work is unsent when a step starts.
SEND_EVERY_SECONDS = 0.05

Send = Callable[[list[Update]], Collection[int] | None]


class Unwanted(Exception):
    """The driver has no more use for this pack."""


def train_pack(job: Job, order: Order, send: Send, output: Output) -> None:
    """Train the members, together if the task is packed and otherwise in turn.

    `send` delivers updates and returns the ids that ASHA stops. A member that raises alone is
    failed here. If several raise together, the exception escapes, and the driver reruns each.
    """
    outbox = Outbox(send)
    try:
        for group in [order.members] if job.packed else [[member] for member in order.members]:
            live = {member.trial_id: Standing(member.trial_id) for member in group}
            mark, started = output.mark(), time.perf_counter()
            try:
                train_together(job, replace(order, members=group), live, outbox)
            except (MetricError, Unwanted):
                raise
            except (Exception, SystemExit) as error:
                print(users_traceback(error), file=sys.stderr)
                if len(group) > 1:
                    raise
                for standing in live.values():
                    failed = replace(standing, status=Status.FAILED, error=one_line(error))
                    failed.log, failed.seconds = output.since(mark), time.perf_counter() - started
                    outbox.post([Update(failed)])
    finally:
        outbox.flush()


def users_traceback(error: BaseException) -> str:
    """The traceback without the harness's own frames at its top."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def train_together(job: Job, order: Order, live: dict[int, Standing], outbox: "Outbox") -> None:
    """Advance every fold and repeat in lockstep, removing members from `live` as they end."""
    members = {member.trial_id: member for member in order.members}
    splits = job.splits.get(order.variant, [None])
    with ExitStack() as stack:
        calls = [
            stack.enter_context(closing(Call(job, order.members, order.seed, split, repeat)))
            for split in (splits if order.fold is None else [splits[order.fold]])
            for repeat in range(job.repeats)
        ]
        while live:
            started = time.perf_counter()
            stepped = [set(call.step(live)) for call in calls]
            share = (time.perf_counter() - started) / len(live)
            updates = []
            for trial_id, standing in live.items():
                moved = [call for call, ids in zip(calls, stepped, strict=True) if trial_id in ids]
                standing = replace(standing, seconds=standing.seconds + share)
                updates.append(_update(job, order, members[trial_id], standing, calls, moved))
            running = {u.standing.trial_id: u.standing for u in updates if not u.standing.status}
            at_rung = any(standing.steps in job.rungs for standing in running.values())
            stopped = outbox.post(updates, needs_reply=at_rung and order.waits_at_rungs)
            live.clear()
            live.update(item for item in running.items() if item[0] not in stopped)


def _update(
    job: Job,
    order: Order,
    member: Member,
    standing: Standing,
    calls: Sequence[Call],
    moved: Sequence[Call],
) -> Update:
    trial_id, value = member.trial_id, None
    if moved:
        # A fold that ends before the others stays at its last result.
        latest = [call.latest[trial_id] for call in calls]
        standing, value = advance(standing, latest, job, member.steps or job.max_steps)
    if standing.status is None and all(call.has_ended(trial_id) for call in calls):
        standing.status = Status.COMPLETED
    if standing.status is None and job.timeout and standing.seconds > job.timeout:
        standing = timed_out(standing, job.timeout)
    if standing.status == Status.COMPLETED and job.test:
        standing = tested(standing, job, calls[0].models[trial_id], order.variant, member.save)
    return Update(standing, value, [(c.fold, c.repeat, c.latest[trial_id]) for c in moved])


class Outbox:
    def __init__(self, send: Send, every: float = SEND_EVERY_SECONDS) -> None:
        self._send, self._every = send, every
        self._waiting: list[Update] = []
        self._sent_at = time.monotonic()

    def post(self, updates: list[Update], needs_reply: bool = False) -> Collection[int]:
        self._waiting += updates
        due = time.monotonic() - self._sent_at >= self._every
        stopped = self.flush() if needs_reply or due else ()
        if stopped is None:
            raise Unwanted
        return stopped

    def flush(self) -> Collection[int] | None:
        updates, self._waiting = self._waiting, []
        stopped = self._send(updates) if updates else ()
        self._sent_at = time.monotonic()
        return stopped
