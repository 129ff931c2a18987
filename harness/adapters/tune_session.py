"""What `tune.report` and `tune.get_context` find while a Ray Tune function runs here."""

import tempfile
from collections.abc import Callable, Iterator
from functools import cached_property
from numbers import Number
from typing import Any, NoReturn

from ray.train._internal import session
from ray.tune.result import DEFAULT_METRIC
from ray.tune.utils import flatten_dict

from harness.errors import InputError, Unsupported

Report = Callable[[dict[str, Any]], None]


class TuneSession:
    """One call of a Tune function. A trial that reruns starts from its first step."""

    loaded_checkpoint = world_rank = None
    experiment_name = "harness"

    def __init__(self, trial_id: int, metric: str, report: Report) -> None:
        self.trial_id = self.trial_name = str(trial_id)
        self._metric, self._report = metric, report
        self._has_reported = False

    def run(self, function: Callable[[Any], Any], config: Any) -> dict[str, Any] | None:
        """Call the function, and return the metrics that it returns. What it yields is reported."""
        self._install()
        result = function(config)
        if not isinstance(result, Iterator):
            return self._metrics(result)
        for output in result:
            if metrics := self._metrics(output):
                self._send(metrics)
        return None

    def report(self, metrics: dict[str, Any], checkpoint: Any = None) -> None:
        if not isinstance(metrics, dict):
            raise InputError(f"tune.report takes a dict of metrics, not {metrics!r:.80}")
        self._has_reported = True
        self._send(flatten_dict(metrics))

    @property
    def trial_dir(self) -> str:
        return self._folder.name

    @property
    def trial_resources(self) -> NoReturn:
        raise Unsupported("from_tune does not support tune.get_context().get_trial_resources()")

    @property
    def storage(self) -> NoReturn:
        raise Unsupported("from_tune does not support tune.get_context().get_storage()")

    def _metrics(self, output: Any) -> dict[str, Any] | None:
        """Tune's reading of what is returned or yielded, except that a lone number is the metric.

        After `tune.report`, a number is no score: `return 0` is more likely an exit code.
        """
        if isinstance(output, dict):
            return flatten_dict(output) or None
        if isinstance(output, Number) and not self._has_reported:
            return {self._metric: output}
        if isinstance(output, Number) and output:
            return {DEFAULT_METRIC: output}
        if output:
            raise InputError(
                f"a Tune function may return or yield a number or a dict, not {output!r:.80}"
            )
        return None

    def _send(self, metrics: dict[str, Any]) -> None:
        try:
            self._report(metrics)
        finally:
            self._install()  # another trial may have run in between

    def _install(self) -> None:
        session._session = self  # type: ignore[assignment]

    @cached_property
    def _folder(self) -> tempfile.TemporaryDirectory[str]:
        return tempfile.TemporaryDirectory()
