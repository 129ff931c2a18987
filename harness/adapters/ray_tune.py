"""A Ray Tune function trainable, unchanged."""

from collections.abc import Callable, Iterator
from numbers import Real
from typing import Any

from harness.adapters.callbacks import as_steps
from harness.definition.config import Config
from harness.definition.task import Task, task


def from_tune(function: Callable[[Any], Any], *, metric: str, **options: Any) -> Task:
    """A task in which each `tune.report` is a step. `options` are those of `harness.task`."""

    def trainable(config: Config) -> Iterator[Any]:
        from harness.execution.worker.tune_session import TuneSession

        def call(report: Callable[[Any], None]) -> Any:
            TuneSession(config.trial_id, report).install()
            result = function(config)
            if isinstance(result, Iterator):
                for metrics in result:
                    report(metrics)
                return None
            return {metric: result} if isinstance(result, Real) else result

        return as_steps(call)

    defaults: dict[str, Any] = {"name": getattr(function, "__name__", None), "source": function}
    return task(metric=metric, **defaults | options)(trainable)
