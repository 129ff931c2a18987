"""Calling a task's data loader."""

import inspect
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from harness.datasets.files import data_folder
from harness.definition.options import Options
from harness.definition.task import Task
from harness.definition.task_loading import blame_user_code
from harness.errors import InputError
from harness.space.domains import Choice
from harness.space.space import Parameter

if TYPE_CHECKING:
    from harness.splitting.dataset import Dataset


def loader_options(task: Task) -> list[str]:
    """The loader's keyword-only arguments, which `--set` can fill."""
    arguments = inspect.signature(task.data).parameters.values() if task.data else ()
    return [argument.name for argument in arguments if argument.kind == argument.KEYWORD_ONLY]


def load_data(task: Task, options: Options, settings: Mapping[str, Parameter]) -> "Dataset | None":
    with data_folder(options.data):
        if task.data is None:
            return None
        # Imported here so that a task without data never pays for scikit-learn.
        from harness.splitting.dataset import Dataset
        from harness.splitting.splits import seal_test_rows

        with blame_user_code(f"data of {task.name}", task.source_file):
            loaded = task.data(**{name: _plain(name, value) for name, value in settings.items()})
            if isinstance(loaded, tuple) and len(loaded) == 2:
                loaded = Dataset(*loaded)
            if not isinstance(loaded, Dataset):
                kind = type(loaded).__name__
                raise InputError(f"the loader must return (x, y) or a Dataset, not a {kind}")
            if getattr(task.scorer, "__module__", None) == "harness.metrics" and hasattr(
                task.scorer, "needs_probabilities"
            ):
                loaded = loaded.with_numbered_classes()
            return seal_test_rows(loaded, task.validation, task.test_size, options.seed)


def _plain(name: str, setting: Parameter) -> Any:
    if not isinstance(setting.domain, Choice):
        raise InputError(f"{name} is an option of the data, so it cannot be searched")
    values = setting.domain.values
    return values[0] if len(values) == 1 else list(values)
