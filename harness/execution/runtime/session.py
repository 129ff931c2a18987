"""How long Ray and its workers live: for one run, or for all the runs of a `session`."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from harness.errors import Interrupted
from harness.execution.driver.crew import Crew, Employer
from harness.execution.runtime.environment import deferred_signals, ray_output_to
from harness.execution.runtime.local_ray import local_ray
from harness.execution.runtime.pool import worker_pool
from harness.execution.driver.tally import Tally
from harness.results.journal import Journal


class _Session(contextlib.ExitStack):
    """Keeps the last crew, for a next run that it is large enough for."""

    crew: Crew | None = None

    def crew_of(self, workers: int, cpus_each: int) -> Crew:
        pool = self.crew and self.crew.pool
        if not (pool and pool.is_alive and pool.size >= workers and pool.cpus == cpus_each):
            self.close()
            self.crew = Crew(self.enter_context(worker_pool(workers, cpus_each)))
        assert self.crew is not None
        return self.crew


_open_sessions: list[_Session] = []


@contextlib.contextmanager
def session(cpus: int | None = None) -> Iterator[None]:
    """Keep Ray running on loopback, and its workers warm, for every run inside the block.

    A worker imports each module once, so an edit to one is seen only in the next session.
    """
    if _open_sessions:
        yield
        return
    running = contextlib.ExitStack()
    try:
        with ray_output_to(Path(os.devnull)):
            running.enter_context(local_ray(cpus))
        _open_sessions.append(running.enter_context(_Session()))
        running.callback(_open_sessions.pop)
        yield
    finally:
        # Tune takes the end of its workers for a fault.
        with ray_output_to(Path(os.devnull)):
            running.close()


@contextlib.contextmanager
def hire_crew(
    workers: int,
    cpus_each: int,
    journal: Journal,
    logs: Path,
    watchers: Sequence[Callable[[Tally], None]],
) -> Iterator[Crew]:
    with (
        deferred_signals() as signals,
        ray_output_to(logs / "ray.log"),
        session(workers * cpus_each),
    ):
        if signals:
            raise Interrupted("interrupted", signals[0])
        crew = _open_sessions[-1].crew_of(workers, cpus_each)
        crew.employer = Employer(journal, logs.resolve(), signals, watchers)
        try:
            yield crew
        finally:
            # Nobody would hear a worker that is still training, so it could train for ever.
            if crew.is_busy:
                _open_sessions[-1].close()
