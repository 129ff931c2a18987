"""How long Ray and its workers live: for one run, or for all the runs of a `session`."""

import contextlib
import importlib
import math
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from harness.errors import Interrupted
from harness.execution.driver.active_run import Shipping
from harness.execution.driver.loop import Driver, Employer
from harness.execution.driver.progress import Progress
from harness.execution.runtime.environment import deferred_signals, ray_output_to
from harness.execution.runtime.joined_ray import joined_ray, require_joinable
from harness.execution.runtime.local_ray import count_cpus, local_ray
from harness.execution.runtime.resources import Resources, WorkerPlan
from harness.results.journal import Journal


class _Session(contextlib.ExitStack):
    """Keeps the last driver, for a next run that wants the same kinds of worker."""

    driver: Driver | None = None
    kinds: set[Resources] | None = None

    def crew_for(self, worker_plan: WorkerPlan) -> Driver:
        from harness.execution.driver.pool import worker_pool

        if not (self.driver and self.driver.pool.is_alive and self.kinds == worker_plan.kinds):
            self.close()
            self.kinds = worker_plan.kinds
            self.driver = Driver(
                self.enter_context(worker_pool(worker_plan.now() or worker_plan.at_most()))
            )
        assert self.driver is not None
        return self.driver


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
    worker_plan: WorkerPlan,
    shipping: Shipping,
    journal: Journal,
    watchers: Sequence[Callable[[Progress], None]],
) -> Iterator[Driver]:
    workers = worker_plan.now()
    # Ray starts a process for each CPU ahead of need, and the queue takes one.
    cpus = min(count_cpus(), 1 + sum(kind.cpus * count for kind, count in workers.items()))
    gpus = math.ceil(sum(kind.gpus * count for kind, count in workers.items()) - 1e-6)
    with (
        deferred_signals() as signals,
        ray_output_to(shipping.logs / "ray.log"),
        session(cpus, gpus),
    ):
        if signals:
            raise Interrupted("interrupted", signals[0])
        driver = _open_sessions[-1].crew_for(worker_plan)
        driver.begin(Employer(worker_plan, shipping, journal, signals, watchers))
        try:
            yield driver
        finally:
            # Nobody would hear a worker that is still training, so it could train for ever.
            if driver.is_busy:
                _open_sessions[-1].close()
