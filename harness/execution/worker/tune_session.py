"""What `tune.report` and `tune.get_context` find while a Ray Tune function runs here."""

import tempfile
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ray.train._internal import session


class TuneSession:
    """Checkpoints are accepted and not kept: a trial that reruns starts from its first step."""

    loaded_checkpoint = world_rank = None
    experiment_name = "harness"

    def __init__(self, trial_id: int, report: Callable[[dict[str, Any]], None]) -> None:
        self.trial_id = self.trial_name = str(trial_id)
        self._report = report

    def report(self, metrics: dict[str, Any], checkpoint: Any = None) -> None:
        self._report(metrics)
        self.install()  # another repeat may have run in between

    def install(self) -> None:
        session._session = self  # type: ignore[assignment]

    @property
    def trial_dir(self) -> str:
        return self._folder.name

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory()
