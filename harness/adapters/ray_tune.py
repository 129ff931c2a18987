"""A Ray Tune function trainable, unchanged."""

import inspect
from collections import Counter
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

from harness.adapters.callbacks import as_steps
from harness.adapters.shared_files import TrialFiles
from harness.definition.config import Config
from harness.definition.task import Task, task
from harness.errors import InputError, Unsupported


def from_tune(function: Callable[[Any], Any], *, metric: str, **options: Any) -> Task:
    """A task in which each `tune.report` is a step. `options` are those of `harness.task`."""
    _check_supported(function, options)
    writers = Counter[Path]()

    def trainable(config: Config) -> Generator[Any, None, Any]:
        from harness.adapters.tune_session import TuneSession

        files = TrialFiles(writers)

        def checked(metrics: Any) -> Any:
            if files.shared:
                raise Unsupported(
                    f"several trials write and read back {str(files.shared)!r}, and from_tune has "
                    "no working directory per trial; put it in tune.get_context().get_trial_dir()"
                )
            return metrics

        def call(report: Callable[[Any], None]) -> Any:
            files.watch()
            return TuneSession(config.trial_id, metric, report).run(function, config)

        # Checked out here, where the function cannot catch the refusal.
        steps: Any = as_steps(call)
        try:
            while True:
                yield checked(next(steps))
        except StopIteration as end:
            return checked(end.value)
        finally:
            steps.close()

    defaults: dict[str, Any] = {"name": getattr(function, "__name__", None), "source": function}
    return task(metric=metric, **defaults | options)(trainable)


def _check_supported(function: Any, options: dict[str, Any]) -> None:
    if inspect.isclass(function):
        raise Unsupported("from_tune takes a function; class Trainables are not supported")
    if not callable(function):
        raise InputError(f"from_tune takes a function, not {function!r:.80}")
    if getattr(function, "_resources", None) is not None:
        raise Unsupported(
            "tune.with_resources is not supported; pass cpus= and gpus= to from_tune instead"
        )
    if "num_samples" in options:
        raise Unsupported(
            "num_samples is not supported; pass trials=, which is num_samples times the grid's size"
        )
    try:
        inspect.signature(function).bind({})
    except TypeError as error:
        raise InputError(
            f"a Tune function takes the config alone ({error}); bind other arguments with "
            "tune.with_parameters"
        ) from None
