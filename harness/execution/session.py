"""How long Ray and its workers live: for one run, or for all the runs of a `session`."""

import contextlib
import importlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

from harness.errors import Interrupted
from harness.execution.driver.active_run import ActiveRun
from harness.execution.driver.loop import Driver
from harness.execution.runtime.environment import deferred_signals, ray_output_to
from harness.execution.runtime.joined_ray import joined_ray, require_joinable
from harness.execution.runtime.local_ray import count_cpus, local_ray
from harness.execution.runtime.resources import Resources, WorkerPlan


class _Session(contextlib.ExitStack):
    """Keeps the last run's workers, for a next run that wants the same kinds."""

    driver: Driver | None = None
    kinds: set[Resources] | None = None

    def driver_for(self, workers: WorkerPlan) -> Driver:
        from harness.execution.driver.pool import worker_pool

        if not (self.driver and self.driver.pool.is_alive and self.kinds == workers.kinds):
            self.close()
            self.kinds = workers.kinds
            self.driver = Driver(
                self.enter_context(worker_pool(workers.now() or workers.at_most()))
            )
        return self.driver


_open_sessions: list[_Session] = []


@contextlib.contextmanager
def session(
    cpus: int | None = None, gpus: int | None = None, address: str | None = None
) -> Iterator[None]:
    """Keep Ray running, and its workers warm, for every run inside the block.

    A worker imports each module once, so an edit to a module is seen only in the next session.

    Args:
        cpus: How many CPUs a private Ray gets. Default: all.
        gpus: How many GPUs a private Ray gets. Default: all.
        address: Join this cluster, of which this machine is a node, and start no private Ray.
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
    """Import Tune while Ray is starting, which takes about as long."""
    importlib.import_module("ray.tune")


def on_cluster(address: str | None) -> contextlib.AbstractContextManager[None]:
    """Join a cluster now, so that its size can be judged. A private Ray starts later."""
    return session(address=address) if address else contextlib.nullcontext()


@contextlib.contextmanager
def driver_for(run: ActiveRun) -> Iterator[Driver]:
    """Start Ray and the run's workers, or reuse those of the open session."""
    workers = run.worker_plan.now()
    # Ray starts a process for each CPU ahead of need, and the message queue takes one.
    cpus = min(count_cpus(), 1 + sum(kind.cpus * count for kind, count in workers.items()))
    gpus = math.ceil(sum(kind.gpus * count for kind, count in workers.items()) - 1e-6)
    with deferred_signals() as signals, ray_output_to(run.logs / "ray.log"), session(cpus, gpus):
        if signals:
            raise Interrupted("interrupted", signals[0])
        driver = _open_sessions[-1].driver_for(run.worker_plan)
        driver.signals = signals
        try:
            yield driver
        finally:
            # Nobody would hear a worker that is still training, so it could train for ever.
            if driver.has_cancelled_packs:
                _open_sessions[-1].close()
