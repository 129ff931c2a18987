"""How the pool steers Ray Tune, which runs in another thread."""

import threading
from collections import deque
from collections.abc import Callable
from typing import Any

from ray import tune
from ray.tune.search import Searcher


class _NeverRestored:
    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune pickles its settings for a restore that we never ask for


class WorkerRequests(_NeverRestored, Searcher):
    """Tune starts a trial, which is a worker, for each entry that appears in the queue."""

    def __init__(self, queue: deque[dict[str, Any]], closing: threading.Event) -> None:
        super().__init__()
        self._queue, self._closing = queue, closing

    def suggest(self, trial_id: str) -> Any:
        if self._closing.is_set():
            return Searcher.FINISHED
        return self._queue.popleft() if self._queue else None

    def on_trial_complete(self, *arguments: Any, **options: Any) -> None:
        pass

    def save_to_dir(self, *arguments: Any, **options: Any) -> None:
        pass


class StopWhen(_NeverRestored, tune.Stopper):
    def __init__(self, event: threading.Event) -> None:
        self._event = event

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return self._event.is_set()


class OnDeath(_NeverRestored, tune.Callback):
    def __init__(self, report: Callable[[str], None]) -> None:
        self._report = report

    def on_trial_recover(self, iteration: int, trials: list[Any], trial: Any, **info: Any) -> None:
        self._report(trial.config["name"])


class Silent(tune.ProgressReporter):
    """Reports nothing. Tune's own reporter clears a notebook's output, whatever the verbosity."""

    def should_report(self, trials: list[Any], done: bool = False) -> bool:
        return False

    def report(self, trials: list[Any], done: bool, *sys_info: Any) -> None:
        pass
