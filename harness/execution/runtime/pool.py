"""Warm workers that Ray Tune places, runs and restarts, and the driver's line to them."""

import contextlib
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterator
from typing import Any

import ray
from ray import tune
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from harness.errors import RunFailed, one_line
from harness.execution.runtime.environment import environment
from harness.execution.runtime.mailbox import Mailbox, Ticket
from harness.execution.messages import Abandoned, Claim, Letter
from harness.execution.worker.actor import Worker

POLL_SECONDS = 0.1
DIED = "the worker process died: it exited, crashed or ran out of memory"
TUNE_ENVIRONMENT = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_AUTO_INIT": "1",
    # Relative paths mean the same in a trainable as where the run was started.
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}


class Pool:
    """Tune runs in a thread of its own, which leaves signals and the journal to the caller's."""

    def __init__(self, size: int, cpus: int, scratch: str) -> None:
        self.size, self.cpus = size, cpus
        self._actors: dict[str, Any] = {}
        self._closing = threading.Event()
        self._tune_error: BaseException | None = None
        name = f"harness-{uuid.uuid4().hex}"
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=False)
        self._mailbox: Any = (
            ray.remote(Mailbox)
            .options(name=name, num_cpus=0, scheduling_strategy=here, max_concurrency=2 * size + 2)
            .remote()
        )
        settings = {"mailbox": name, "cpus": cpus}
        tuner = tune.Tuner(
            tune.with_resources(Worker, {"cpu": cpus}),
            param_space=settings | {"number": tune.grid_search(list(range(size)))},
            run_config=tune.RunConfig(
                name=name,
                storage_path=scratch,
                verbose=0,
                stop=_StopWhen(self._closing),
                callbacks=[_OnDeath(self._report_death)],
                failure_config=tune.FailureConfig(max_failures=-1),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        )
        self._thread = threading.Thread(target=self._fit, args=[tuner], daemon=True)
        self._thread.start()

    def exchange(self, replies: dict[Ticket, Any]) -> list[tuple[Ticket, Letter]]:
        """Send replies to earlier letters, and fetch new ones."""
        if not self.is_alive:
            raise RunFailed(f"Ray Tune stopped early: {self._tune_error or 'no worker started'}")
        try:
            letters = ray.get(self._mailbox.exchange.remote(replies, POLL_SECONDS))
        except ray.exceptions.RayError as error:
            raise RunFailed(f"Ray stopped under the run: {one_line(error)}") from error
        for _, letter in letters:
            if isinstance(letter, Claim):
                self._actors[letter.worker] = letter.actor
        return letters

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive() and not self._closing.is_set()

    def replace(self, worker: str) -> None:
        """Kill the worker. Tune starts another under its name."""
        ray.kill(self._actors[worker])

    def close(self) -> None:
        """End the workers at once: whatever they still hold is not wanted."""
        self._closing.set()
        for actor in (*self._actors.values(), self._mailbox):
            ray.kill(actor)
        # Tune bounds its own clean-up, and shutting Ray down under it would crash the process.
        self._thread.join()

    def _report_death(self, worker: str) -> None:
        # Waiting for the reply puts this letter ahead of the restarted worker's first.
        with contextlib.suppress(ray.exceptions.RayActorError):
            ray.get(self._mailbox.ask.remote(Abandoned(worker, DIED, "", died=True)))

    def _fit(self, tuner: tune.Tuner) -> None:
        try:
            tuner.fit()
        except Exception as error:
            self._tune_error = error


@contextlib.contextmanager
def worker_pool(size: int, cpus: int) -> Iterator[Pool]:
    with (
        environment(TUNE_ENVIRONMENT),
        tempfile.TemporaryDirectory(prefix="harness-", ignore_cleanup_errors=True) as scratch,
        contextlib.closing(Pool(size, cpus, scratch)) as pool,
    ):
        yield pool


class _StopWhen(tune.Stopper):
    def __init__(self, event: threading.Event) -> None:
        self._event = event

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return self._event.is_set()

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its settings for a restore that we never ask for


class _OnDeath(tune.Callback):
    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report

    def on_trial_recover(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._report(str(trial.config["number"]))

    def __getstate__(self) -> dict[str, Any]:
        return {}
