"""A Ray Tune function trainable, unchanged."""

import inspect
from collections import Counter
from collections.abc import Callable, Generator, Mapping
from pathlib import Path
from typing import Any, Unpack

from harness.adapters.callbacks import as_steps
from harness.adapters.shared_files import TrialFiles
from harness.definition.config import Config
from harness.definition.task import SpaceSource, Task, task
from harness.definition.task_options import (
    TaskOptions,
)
from harness.errors import InputError, Unsupported
from harness.signatures import documents_options


@documents_options
def from_tune(
    function: Callable[[Any], Any],
    *,
    space: SpaceSource,
    metric: str,
    mode: str,
    **options: Unpack[TaskOptions],
) -> Task:
    """Make a task from a Ray Tune function trainable. Each `tune.report` is a step.

    Args:
        function: The trainable, which takes the config alone. Bind other arguments with
            `tune.with_parameters`.
        space: The search space, as Tune's `param_space`.
        metric: The name of the reported metric that trials are ranked by.
        mode: "min" or "max".

    Class trainables, `tune.with_resources` and `num_samples` are refused. Pass `cpus`, `gpus` and
    `trials` instead of the last two.
    """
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

        # Checked outside the function, so that it cannot catch the error.
        steps: Any = as_steps(call)
        try:
            while True:
                yield checked(next(steps))
        except StopIteration as end:
            return checked(end.value)
        finally:
            steps.close()

    defaults: TaskOptions = {"name": getattr(function, "__name__", None), "source": function}
    return task(space=space, metric=metric, mode=mode, **defaults | options)(trainable)


def _check_supported(function: Any, options: Mapping[str, Any]) -> None:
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
