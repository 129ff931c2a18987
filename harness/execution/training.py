"""Train one pack inside a worker. Knows nothing of Ray."""

import copy
import random
import sys
import time
import traceback
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any, cast

import numpy as np

from harness.definition.config import Config
from harness.errors import one_line
from harness.execution.messages import Job, Member
from harness.execution.output import Output
from harness.execution.scoring import MetricError, advance, clean_metrics, mean_metrics
from harness.results.records import Metrics, Standing, Status, Update
from harness.seeds import derive_seed

# Results of very quick steps travel together. At most this much work is unsent when a step starts.
SEND_EVERY_SECONDS = 0.05

Send = Callable[[list[Update]], Collection[int]]


def train_pack(job: Job, members: Sequence[Member], send: Send, output: Output) -> None:
    """Train the members, together if the task is packed and otherwise in turn.

    `send` delivers updates and returns the ids that ASHA stops. A member that raises alone is
    failed here. If several raise together, the exception escapes, and the driver reruns each.
    """
    outbox = _Outbox(send)
    try:
        for group in [members] if job.packed else [[member] for member in members]:
            live = {member.trial_id: Standing(member.trial_id) for member in group}
            mark, started = output.mark(), time.perf_counter()
            try:
                _train_together(job, group, live, outbox)
            except MetricError:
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


def _train_together(
    job: Job, group: Sequence[Member], live: dict[int, Standing], outbox: "_Outbox"
) -> None:
    """Advance every fold and repeat in lockstep, removing members from `live` as they end."""
    with ExitStack() as stack:
        executions = [
            stack.enter_context(closing(_Execution(job, group, split, repeat)))
            for split in job.splits or [None]
            for repeat in range(job.repeats)
        ]
        while live:
            started = time.perf_counter()
            stepped = [execution for execution in executions if execution.step(live)]
            share = (time.perf_counter() - started) / len(live)
            updates = [
                _update(job, standing, executions, stepped, share) for standing in live.values()
            ]
            step = updates[0].standing.steps
            running = {u.standing.trial_id: u.standing for u in updates if not u.standing.status}
            stopped = outbox.post(updates, needs_reply=bool(running) and step in job.rungs)
            live.clear()
            live.update(item for item in running.items() if item[0] not in stopped)


def _update(
    job: Job,
    standing: Standing,
    executions: Sequence["_Execution"],
    stepped: Sequence["_Execution"],
    seconds: float,
) -> Update:
    trial_id = standing.trial_id
    standing = replace(standing, seconds=standing.seconds + seconds)
    if not stepped:
        return Update(replace(standing, status=Status.COMPLETED))
    # A fold that ends before the others stays at its last result.
    others = mean_metrics([execution.latest[trial_id] for execution in executions])
    value = float(cast(float, others.pop(job.metric)))
    standing = advance(standing, value, others, job)
    if standing.status is None and all(execution.ended for execution in executions):
        standing.status = Status.COMPLETED
    return Update(standing, value, [(e.fold, e.repeat, e.latest[trial_id]) for e in stepped])


class _Execution:
    """One call of the trainable: some members, on one fold, for one repeat."""

    def __init__(self, job: Job, group: Sequence[Member], split: Any, repeat: int) -> None:
        self.job, self.repeat = job, repeat
        self.fold = 0 if split is None else split.fold
        batch_seed = derive_seed(job.seed, "batches", self.fold, repeat)
        self.configs = [
            Config(
                copy.deepcopy(config),
                trial_id,
                derive_seed(job.seed, "trial", trial_id, self.fold, repeat),
                batch_seed,
            )
            for trial_id, config in group
        ]
        self.latest: dict[int, Metrics] = {}
        self.ended = False
        self._results = self._call([] if split is None else [split])

    def step(self, live: Collection[int]) -> bool:
        """Take the live members one step further. False if the trainable has no more."""
        self.configs[:] = [config for config in self.configs if config.trial_id in live]
        ids = [config.trial_id for config in self.configs]
        try:
            result = next(self._results)
        except StopIteration:
            return False
        if self.job.packed and not (isinstance(result, Sequence) and len(result) == len(ids)):
            raise MetricError(
                f"a packed trainable must give a list with one dict for each of the {len(ids)} "
                f"configs still in its pack, not {result!r:.80}"
            )
        for trial_id, metrics in zip(ids, result if self.job.packed else [result], strict=True):
            self.latest[trial_id] = clean_metrics(metrics, self.job.metric)
        return True

    def close(self) -> None:
        self._results.close()

    def _call(self, data: list[Any]) -> Generator[Any, None, None]:
        random.seed(self.configs[0].seed)
        np.random.seed(self.configs[0].seed)
        result = self.job.trainable(self.configs if self.job.packed else self.configs[0], *data)
        if isinstance(result, Iterator):
            result = yield from cast(Generator[Any, None, Any], result)
        self.ended = True
        if result is not None or not self.latest:
            yield result


class _Outbox:
    def __init__(self, send: Send) -> None:
        self._send = send
        self._waiting: list[Update] = []
        self._sent_at = time.monotonic()

    def post(self, updates: list[Update], needs_reply: bool = False) -> Collection[int]:
        self._waiting += updates
        due = time.monotonic() - self._sent_at >= SEND_EVERY_SECONDS
        return self.flush() if needs_reply or due else ()

    def flush(self) -> Collection[int]:
        updates, self._waiting = self._waiting, []
        stopped = self._send(updates) if updates else ()
        self._sent_at = time.monotonic()
        return stopped
