"""The pool of warm workers, which Ray Tune places, runs and restarts."""

import contextlib
import pickle
import random
import tempfile
import threading
import uuid
from collections import Counter, deque
from collections.abc import Iterator
from typing import Any

import ray
from ray import tune
from ray.air.execution._internal import actor_manager, event_manager
from ray.tune.execution import class_cache
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from harness.errors import RunFailed, one_line
from harness.execution.driver.tune_hooks import OnDeath, Silent, StopWhen, WorkerRequests
from harness.execution.messages import Cause, Message, PackFailed, WorkerReady
from harness.execution.runtime.environment import environment, passed_on, replaced
from harness.execution.runtime.message_queue import MessageId, MessageQueue, ask
from harness.execution.runtime.resources import Resources
from harness.execution.worker.actor import Worker
from harness.execution.worker_log import WorkerLog

POLL_SECONDS, READ_LOG_SECONDS = 0.1, 10
MAX_WORKERS = 4096
DIED = "the worker process died: it exited, crashed or ran out of memory"
TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_AUTO_INIT": "1",
    # Workers that wait for a place are what an autoscaler sees.
    "TUNE_MAX_PENDING_TRIALS_PG": str(MAX_WORKERS),
    "RAY_AIR_NEW_OUTPUT": "0",  # which takes no reporter
}
TUNES_OWN_VARIABLES = dict(class_cache.DEFAULT_ENV_VARS)


class Pool:
    """Starts workers through Tune, and exchanges messages with them.

    Tune runs in a thread of its own, which leaves signals and the journal to the driver's thread.
    """

    def __init__(self, workers: Counter[Resources], scratch: str) -> None:
        self._requested = Counter[Resources]()
        self._requests: deque[dict[str, Any]] = deque()
        self._known: dict[str, WorkerReady] = {}
        self._closing = threading.Event()
        self._tune_error: BaseException | None = None
        name, here = f"harness-{uuid.uuid4().hex}", ray.get_runtime_context().get_node_id()
        self._queue: Any = (
            ray.remote(MessageQueue)
            .options(name=name, max_concurrency=2 * MAX_WORKERS + 2, **_on_node(here))
            .remote()
        )
        self.scale_to(workers)
        variables = TUNES_OWN_VARIABLES | passed_on()
        tuner = tune.Tuner(
            Worker,
            param_space={"queue": name, "driver_node": here, "environment": variables},
            tune_config=tune.TuneConfig(
                search_alg=WorkerRequests(self._requests, self._closing), num_samples=-1
            ),
            run_config=tune.RunConfig(
                name=name,
                storage_path=scratch,
                verbose=0,
                progress_reporter=Silent(),
                stop=StopWhen(self._closing),
                callbacks=[OnDeath(self._report_death)],
                failure_config=tune.FailureConfig(max_failures=-1),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        self._thread = threading.Thread(target=self._fit, args=[tuner], daemon=True)
        self._thread.start()

    def scale_to(self, workers: Counter[Resources]) -> None:
        """Bring each kind up to this many workers. Each starts when there is a place for it."""
        lacking = list((workers - self._requested).elements())
        for kind in lacking[: MAX_WORKERS - self._requested.total()]:
            self._requests.append({"name": str(self._requested.total()), **kind._asdict()})
            self._requested[kind] += 1

    def exchange(self, replies: dict[MessageId, Any]) -> list[tuple[MessageId, Message]]:
        """Send replies to earlier messages, and fetch new ones."""
        if not self.is_alive:
            raise RunFailed(f"Ray Tune stopped early: {self._tune_error or 'no worker started'}")
        try:
            pickled = ray.get(self._queue.exchange.remote(replies, POLL_SECONDS))
        except ray.exceptions.RayError as error:
            raise RunFailed(f"Ray stopped under the run: {one_line(error)}") from error
        messages = [(message_id, pickle.loads(message)) for message_id, message in pickled]
        self._known |= {m.worker: m.body for _, m in messages if isinstance(m.body, WorkerReady)}
        return messages

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive() and not self._closing.is_set()

    def replace(self, worker: str) -> None:
        """Kill the worker. Tune starts another under its name."""
        ray.kill(self._known[worker].actor)

    def close(self) -> None:
        """End the workers at once: whatever they still hold is not wanted."""
        self._closing.set()
        for actor in (*(ready.actor for ready in self._known.values()), self._queue):
            ray.kill(actor)
        # Tune bounds its own clean-up, and shutting Ray down under it would crash the process.
        self._thread.join()

    def _report_death(self, worker: str) -> None:
        if self._closing.is_set():
            return
        cause, log, ready = Cause.DIED, "", self._known.get(worker)
        if ready and ready.remote_log:
            if any(node["Alive"] and node["NodeID"] == ready.node_id for node in ray.nodes()):
                read: Any = ray.remote(_read_log).options(**_on_node(ready.node_id))
                with contextlib.suppress(ray.exceptions.RayError):
                    log = ray.get(read.remote(ready.remote_log), timeout=READ_LOG_SECONDS)
            else:
                cause = Cause.NODE_LOST
        # Waiting for the reply puts this message ahead of the restarted worker's first.
        with contextlib.suppress(ray.exceptions.RayActorError):
            ask(self._queue, Message(worker, PackFailed(cause, DIED, log and log + DIED)))

    def _fit(self, tuner: tune.Tuner) -> None:
        try:
            tuner.fit()
        except Exception as error:
            self._tune_error = error


@contextlib.contextmanager
def worker_pool(workers: Counter[Resources]) -> Iterator[Pool]:
    with (
        environment(TUNE_ENVIRONMENT),
        # With variables of its own, a worker could not take a process that Ray has ready.
        replaced(class_cache, "DEFAULT_ENV_VARS", {}),
        # Tune's thread would draw from the user's global generator at unforeseeable moments.
        replaced(actor_manager, "random", random.Random()),
        replaced(event_manager, "random", random.Random()),
        tempfile.TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True) as scratch,
        contextlib.closing(Pool(workers, scratch)) as pool,
    ):
        yield pool


def _on_node(node_id: str) -> dict[str, Any]:
    strategy = NodeAffinitySchedulingStrategy(node_id, soft=False)
    return {"num_cpus": 0, "scheduling_strategy": strategy}


def _read_log(log: WorkerLog) -> str:
    return log.since(0)
