"""Training one pack inside a worker, a step at a time. It does not use Ray."""

import random
import sys
import time
import traceback
from collections.abc import Callable, Collection, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

import numpy as np

from harness.errors import Unsupported, one_line
from harness.execution.messages import Pack, PackMember, TrainingSpec
from harness.execution.worker.calls import Call
from harness.execution.worker.model_scores import judge_model
from harness.execution.worker_log import WorkerLog
from harness.trials.objective import timed_out
from harness.trials.records import Status, StepResult, TrialState

# Results of very quick steps travel together. At most this much work is unsent when a step starts.
SEND_EVERY_SECONDS = 0.05

Send = Callable[[list[StepResult]], Collection[int] | None]


class Cancelled(Exception):
    """The driver has no more use for this pack."""


def train_pack(spec: TrainingSpec, pack: Pack, send: Send, worker_log: WorkerLog) -> None:
    """Train the trials, together if the task is packed and otherwise in turn.

    `send` delivers results and returns the ids to stop. A trial that raises alone is failed here.
    If several raise together, the exception escapes, and the driver reruns each.
    """
    groups = [pack.members] if spec.packed else [[member] for member in pack.members]
    buffer = _ResultBuffer(send)
    try:
        for start in range(0, len(groups), pack.interleaved):
            with ExitStack() as stack:
                waiting = [
                    stack.enter_context(
                        closing(_RunningPack(spec, replace(pack, members=group), worker_log))
                    )
                    for group in groups[start : start + pack.interleaved]
                ]
                while waiting := [group for group in waiting if group.train_to_rung(buffer)]:
                    buffer.flush()
    finally:
        buffer.send_the_rest()


def users_traceback(error: BaseException) -> str:
    """The traceback without the harness's own frames at its top."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__package__") == __package__:
        frames = frames.tb_next
    return "".join(traceback.format_exception(type(error), error, frames))


def take_steps(
    spec: TrainingSpec, pack: Pack, live: dict[int, TrialState]
) -> Generator[list[StepResult], None, None]:
    """Yield each step's results, with all folds and repeats advancing together.

    A trial leaves `live` as it ends, or when the caller removes it.
    """
    members = {member.trial_id: member for member in pack.members}
    splits = spec.splits.get(pack.split_key, [None])
    with ExitStack() as stack:
        calls = [
            stack.enter_context(closing(Call(spec, pack.members, pack.seed, split, repeat)))
            for split in (splits if pack.fold is None else [splits[pack.fold]])
            for repeat in range(spec.repeats)
        ]
        while live:
            started = time.perf_counter()
            stepped = [set(call.step(live)) for call in calls]
            share = (time.perf_counter() - started) / len(live)
            results = []
            for trial_id, state in live.items():
                moved = [call for call, ids in zip(calls, stepped, strict=True) if trial_id in ids]
                state = replace(state, seconds=state.seconds + share)
                results.append(_after_step(spec, pack, members[trial_id], state, calls, moved))
            live.clear()
            live.update((u.state.trial_id, u.state) for u in results if not u.state.status)
            yield results


def _after_step(
    spec: TrainingSpec,
    pack: Pack,
    member: PackMember,
    state: TrialState,
    calls: Sequence[Call],
    moved: Sequence[Call],
) -> StepResult:
    trial_id, value = member.trial_id, None
    rows = [(call.fold, call.repeat, call.latest[trial_id]) for call in moved]
    if moved:
        # A fold that ends before the others stays at its last result.
        latest = [call.latest[trial_id] for call in calls]
        state, value = spec.advance(state, latest, member.steps or spec.max_steps)
    if state.status is None and all(call.has_ended(trial_id) for call in calls):
        state.status = Status.COMPLETED
    if state.status is None and spec.timeout and state.seconds > spec.timeout:
        state = timed_out(state, spec.timeout)
    if state.status == Status.COMPLETED:
        state = _as_stated(spec, state, calls)
    if state.status == Status.COMPLETED and (spec.test or spec.probe_rows):
        model, own_values = calls[0].models[trial_id], calls[0].own_values[trial_id]
        state = judge_model(spec, pack.split_key, state, model, own_values, member.save)
    return StepResult(state, value, rows)


def _as_stated(spec: TrainingSpec, state: TrialState, calls: Sequence[Call]) -> TrialState:
    """The state with the score that the calls state, if they do, in place of its best step's."""
    steps = [step for call in calls if (step := call.finish(state.trial_id))]
    if len(steps) < len(calls):
        return state
    latest = [call.latest[state.trial_id] for call in calls]
    stated, _ = spec.advance(replace(state, score=None), latest, None)
    return replace(stated, steps=state.steps, best_step=sum(steps) // len(steps))


class _RunningPack:
    """Trials that train together, and wait at each rung until the scheduler has answered."""

    def __init__(self, spec: TrainingSpec, pack: Pack, worker_log: WorkerLog) -> None:
        self._rungs, self._pack, self._log = spec.rungs, pack, worker_log
        self._live = {member.trial_id: TrialState(member.trial_id) for member in pack.members}
        self._steps = take_steps(spec, pack, self._live)
        self._mark, self._started = worker_log.mark(), time.perf_counter()
        self._random_states: Any = None

    def train_to_rung(self, buffer: "_ResultBuffer") -> bool:
        """Train up to the next rung, and return whether any trial is left."""
        for trial_id in buffer.stopped.intersection(self._live):
            del self._live[trial_id]
        if self._random_states and self._live:
            random.setstate(self._random_states[0])
            np.random.set_state(self._random_states[1])
        try:
            for results in self._steps:
                buffer.add(results)
                if any(state.steps in self._rungs for state in self._live.values()):
                    if self._pack.interleaved > 1:  # others will run before it goes on
                        self._random_states = random.getstate(), np.random.get_state()
                    return True
        except (Unsupported, Cancelled):
            raise
        except (Exception, SystemExit) as error:
            print(users_traceback(error), file=sys.stderr)
            if len(self._pack.members) > 1:
                raise
            buffer.add([StepResult(self._failed(each, error)) for each in self._live.values()])
        return False

    def close(self) -> None:
        self._steps.close()

    def _failed(self, state: TrialState, error: BaseException) -> TrialState:
        log, seconds = self._log.since(self._mark), time.perf_counter() - self._started
        return replace(state, status=Status.FAILED, error=one_line(error), log=log, seconds=seconds)


class _ResultBuffer:
    """Collects results, and sends them to the driver in batches."""

    def __init__(self, send: Send) -> None:
        self.stopped: set[int] = set()
        self._send, self._sent_at = send, time.monotonic()
        self._waiting: list[StepResult] = []

    def add(self, results: list[StepResult]) -> None:
        self._waiting += results
        if time.monotonic() - self._sent_at >= SEND_EVERY_SECONDS:
            self.flush()

    def flush(self) -> None:
        if (stopped := self.send_the_rest()) is None:
            raise Cancelled
        self.stopped.update(stopped)

    def send_the_rest(self) -> Collection[int] | None:
        results, self._waiting = self._waiting, []
        stopped = self._send(results) if results else ()
        self._sent_at = time.monotonic()
        return stopped
