"""Train one pack inside a worker. Knows nothing of Ray."""

import random
import sys
import time
import traceback
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import numpy as np

from harness.errors import Unsupported, one_line
from harness.execution.messages import Job, Order
from harness.execution.worker.output import Output
from harness.execution.worker.steps import take_steps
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
    groups = [order.members] if job.packed else [[member] for member in order.members]
    outbox = _Outbox(send)
    try:
        for start in range(0, len(groups), order.per_question):
            with ExitStack() as stack:
                waiting = [
                    stack.enter_context(closing(_Group(job, replace(order, members=group), output)))
                    for group in groups[start : start + order.per_question]
                ]
                while waiting := [group for group in waiting if group.train_to_rung(outbox)]:
                    outbox.flush()
    finally:
        outbox.send_the_rest()


def users_traceback(error: BaseException) -> str:
    """The traceback without the harness's own frames at its top."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


class _Group:
    """Members that train together, and pause at each rung until ASHA has answered."""

    def __init__(self, job: Job, order: Order, output: Output) -> None:
        self._rungs, self._order, self._output = job.rungs, order, output
        self._live = {member.trial_id: Standing(member.trial_id) for member in order.members}
        self._steps = take_steps(job, order, self._live)
        self._mark, self._started = output.mark(), time.perf_counter()
        self._random_states: Any = None

    def train_to_rung(self, outbox: "_Outbox") -> bool:
        """False once no member is left."""
        for trial_id in outbox.stopped.intersection(self._live):
            del self._live[trial_id]
        if self._random_states and self._live:
            random.setstate(self._random_states[0])
            np.random.set_state(self._random_states[1])
        try:
            for updates in self._steps:
                outbox.post(updates)
                if any(standing.steps in self._rungs for standing in self._live.values()):
                    if self._order.per_question > 1:  # others will run before it goes on
                        self._random_states = random.getstate(), np.random.get_state()
                    return True
        except (Unsupported, Unwanted):
            raise
        except (Exception, SystemExit) as error:
            print(users_traceback(error), file=sys.stderr)
            if len(self._order.members) > 1:
                raise
            outbox.post([Update(self._failed(each, error)) for each in self._live.values()])
        return False

    def close(self) -> None:
        self._steps.close()

    def _failed(self, standing: Standing, error: BaseException) -> Standing:
        log, seconds = self._output.since(self._mark), time.perf_counter() - self._started
        return replace(
            standing, status=Status.FAILED, error=one_line(error), log=log, seconds=seconds
        )


class _Outbox:
    def __init__(self, send: Send) -> None:
        self.stopped: set[int] = set()
        self._send, self._sent_at = send, time.monotonic()
        self._waiting: list[Update] = []

    def post(self, updates: list[Update]) -> None:
        self._waiting += updates
        if time.monotonic() - self._sent_at >= SEND_EVERY_SECONDS:
            self.flush()

    def flush(self) -> None:
        if (stopped := self.send_the_rest()) is None:
            raise Unwanted
        self.stopped.update(stopped)

    def send_the_rest(self) -> Collection[int] | None:
        updates, self._waiting = self._waiting, []
        stopped = self._send(updates) if updates else ()
        self._sent_at = time.monotonic()
        return stopped
