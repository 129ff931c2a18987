"""Members that train together, with every fold and repeat in lockstep."""

import time
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import Any

from harness.execution.messages import Job, Member, Order
from harness.execution.worker.calls import Call
from harness.execution.worker.model_scores import model_of, probed, scoring_mismatch, tested
from harness.execution.worker.scoring import advance, timed_out
from harness.results.records import Standing, Status, Update


def take_steps(
    job: Job, order: Order, live: dict[int, Standing]
) -> Generator[list[Update], None, None]:
    """Yields each step's updates. A member leaves `live` as it ends, or as the caller stops it."""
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
            live.clear()
            live.update((u.standing.trial_id, u.standing) for u in updates if not u.standing.status)
            yield updates


def _update(
    job: Job,
    order: Order,
    member: Member,
    standing: Standing,
    calls: Sequence[Call],
    moved: Sequence[Call],
) -> Update:
    trial_id, value = member.trial_id, None
    rows = [(call.fold, call.repeat, call.latest[trial_id]) for call in moved]
    if moved:
        # A fold that ends before the others stays at its last result.
        latest = [call.latest[trial_id] for call in calls]
        standing, value = advance(standing, latest, job, member.steps or job.max_steps)
    if standing.status is None and all(call.has_ended(trial_id) for call in calls):
        standing.status = Status.COMPLETED
    if standing.status is None and job.timeout and standing.seconds > job.timeout:
        standing = timed_out(standing, job.timeout)
    if standing.status == Status.COMPLETED:
        standing = _as_stated(job, standing, calls)
    if standing.status == Status.COMPLETED and job.refit and job.scorer:
        standing = _judge_model(job, order.variant, member, standing, calls[0])
    return Update(standing, value, rows)


def _as_stated(job: Job, standing: Standing, calls: Sequence[Call]) -> Standing:
    """The standing with the score that the calls state, if they do, in place of its best step's."""
    steps = [step for call in calls if (step := call.finish(standing.trial_id))]
    if len(steps) < len(calls):
        return standing
    latest = [call.latest[standing.trial_id] for call in calls]
    stated, _ = advance(replace(standing, score=None), latest, job, None)
    return replace(stated, steps=standing.steps, best_step=sum(steps) // len(steps))


def _judge_model(
    job: Job, variant: Any, member: Member, standing: Standing, call: Call
) -> Standing:
    model = model_of(call.models[member.trial_id])
    if job.probe_rows:
        return probed(standing, model, job.probe_rows[variant])
    mismatch = None
    if own := call.own_values[member.trial_id]:
        # The model is that of the last step or a stated score, unless the best step's was restored.
        best = min(own) if job.mode == "min" else max(own)
        last = own[min(standing.steps, len(own)) - 1 :]
        mismatch = scoring_mismatch(job, model, call.split, [*last, best])
    return tested(standing, job, model, variant, member.save, mismatch)
