"""Stepping the trials of a pack, with all their folds and repeats advancing together."""

import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

from harness.execution.messages import Pack, PackMember, TrainingSpec
from harness.execution.worker.calls import Call
from harness.execution.worker.model_scores import model_of, probed, scoring_mismatch, tested
from harness.trials.objective import timed_out
from harness.trials.records import Status, StepResult, TrialState


def take_steps(
    spec: TrainingSpec, pack: Pack, live: dict[int, TrialState]
) -> Generator[list[StepResult], None, None]:
    """Yield each step's results. A trial leaves `live` as it ends, or as the caller stops it."""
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
                results.append(_update(spec, pack, members[trial_id], state, calls, moved))
            live.clear()
            live.update((u.state.trial_id, u.state) for u in results if not u.state.status)
            yield results


def _update(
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
        state = _judge_model(spec, pack.split_key, member, state, calls[0])
    return StepResult(state, value, rows)


def _as_stated(spec: TrainingSpec, state: TrialState, calls: Sequence[Call]) -> TrialState:
    """The state with the score that the calls state, if they do, in place of its best step's."""
    steps = [step for call in calls if (step := call.finish(state.trial_id))]
    if len(steps) < len(calls):
        return state
    latest = [call.latest[state.trial_id] for call in calls]
    stated, _ = spec.advance(replace(state, score=None), latest, None)
    return replace(stated, steps=state.steps, best_step=sum(steps) // len(steps))


def _judge_model(
    spec: TrainingSpec, split_key: Any, member: PackMember, state: TrialState, call: Call
) -> TrialState:
    model = model_of(call.models[member.trial_id])
    if spec.probe_rows:
        return probed(state, model, spec.probe_rows[split_key])
    mismatch = None
    if own := call.own_values[member.trial_id]:
        # The model is that of the last step or a stated score, unless the best step's was restored.
        best = min(own) if spec.mode == "min" else max(own)
        last = own[min(state.steps, len(own)) - 1 :]
        mismatch = scoring_mismatch(spec, model, call.split, [*last, best])
    return tested(state, spec, model, split_key, member.save, mismatch)
