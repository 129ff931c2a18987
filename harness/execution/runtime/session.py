"""How long Ray and its workers live: for one run, or for all the runs of a `session`."""

import contextlib
import importlib
import math
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from harness.errors import Interrupted
from harness.execution.driver.crew import Crew, Employer
from harness.execution.driver.shipping import Shipping
from harness.execution.driver.tally import Tally
from harness.execution.runtime.environment import deferred_signals, ray_output_to
from harness.execution.runtime.joined_ray import joined_ray, require_joinable
from harness.execution.runtime.local_ray import count_cpus, local_ray
from harness.execution.runtime.staffing import Post, Staffing
from harness.results.journal import Journal


class _Session(contextlib.ExitStack):
    """Keeps the last crew, for a next run that wants the same kinds of worker."""

    crew: Crew | None = None
    posts: set[Post] | None = None

    def crew_for(self, staffing: Staffing) -> Crew:
        from harness.execution.runtime.pool import worker_pool

        if not (self.crew and self.crew.pool.is_alive and self.posts == staffing.posts):
            self.close()
            self.posts = staffing.posts
            self.crew = Crew(self.enter_context(worker_pool(staffing.now() or staffing.at_most())))
        assert self.crew is not None
        return self.crew


_open_sessions: list[_Session] = []


@contextlib.contextmanager
def session(
    cpus: int | None = None, gpus: int | None = None, address: str | None = None
) -> Iterator[None]:
    """Keep Ray running, and its workers warm, for every run inside the block.

    Ray is a private one on loopback, or with `address` a cluster that this machine is a node of.
    A worker imports each module once, so an edit to one is seen only in the next session.
    """
    if address:
        require_joinable(address)
    if _open_sessions:
        yield
        return
    running = contextlib.ExitStack()
    try:
        with ray_output_to(Path(os.devnull)):
            started = joined_ray(address) if address else local_ray(cpus, gpus, _import_tune)
            running.enter_context(started)
        _open_sessions.append(running.enter_context(_Session()))
        running.callback(_open_sessions.pop)
        yield
    finally:
        # Tune takes the end of its workers for a fault.
        with ray_output_to(Path(os.devnull)):
            running.close()


def _import_tune() -> None:
    """Put off until Ray is starting, since that takes about as long."""
    importlib.import_module("ray.tune")


def on_cluster(address: str | None) -> contextlib.AbstractContextManager[None]:
    """A cluster must be joined before its size can be judged. A private Ray starts later."""
    return session(address=address) if address else contextlib.nullcontext()


@contextlib.contextmanager
def hire_crew(
    staffing: Staffing,
    shipping: Shipping,
    journal: Journal,
    watchers: Sequence[Callable[[Tally], None]],
) -> Iterator[Crew]:
    workers = staffing.now()
    # Ray starts a process for each CPU ahead of need, and the mailbox takes one.
    cpus = min(count_cpus(), 1 + sum(post.cpus * count for post, count in workers.items()))
    gpus = math.ceil(sum(post.gpus * count for post, count in workers.items()) - 1e-6)
    with (
        deferred_signals() as signals,
        ray_output_to(shipping.logs / "ray.log"),
        session(cpus, gpus),
    ):
        if signals:
            raise Interrupted("interrupted", signals[0])
        crew = _open_sessions[-1].crew_for(staffing)
        crew.begin(Employer(staffing, shipping, journal, signals, watchers))
        try:
            yield crew
        finally:
            # Nobody would hear a worker that is still training, so it could train for ever.
            if crew.is_busy:
                _open_sessions[-1].close()
