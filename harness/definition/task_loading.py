"""From a name on the command line to a task."""

import os
import runpy
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness.definition.catalog import builtin_files, installed_tasks
from harness.definition.task import Task
from harness.errors import InputError, one_line, unknown

TaskReference = Task | str | os.PathLike[str]


def load_task(reference: TaskReference) -> Task:
    """Accept a task, a built-in or installed name, FILE.py or FILE.py:name."""
    if isinstance(reference, Task):
        return reference
    if not isinstance(reference, str | os.PathLike):
        raise InputError(f"{reference!r} is not a task; decorate it with @harness.task(...)")
    text = os.fspath(reference)
    file, name = split_reference(text)
    if file:
        path = Path(file).expanduser()
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        # As for a script, the file may import its neighbours.
        if (folder := str(path.resolve().parent)) not in sys.path:
            sys.path.insert(0, folder)
        return _from_file(path, name)
    if text in builtin_files():
        return _from_file(builtin_files()[text], None)
    if text in installed_tasks():
        with blame_user_code(text):
            loaded = installed_tasks()[text].load()
        if not isinstance(loaded, Task):
            raise InputError(f"the entry point {text} is not a task")
        return loaded
    raise InputError(unknown("task", text, [*builtin_files(), *installed_tasks(), "FILE.py"]))


def task_file(reference: TaskReference) -> Path | None:
    """The file that the reference names, if it names one."""
    file = None if isinstance(reference, Task) else split_reference(reference)[0]
    return Path(file).expanduser().resolve() if file else None


def split_reference(reference: str | os.PathLike[str]) -> tuple[str | None, str | None]:
    """The file and the name, either of which may be absent."""
    text = os.fspath(reference)
    file, name = (text, None) if text.endswith(".py") else text.rpartition(":")[::2]
    return (file, name) if file.endswith(".py") else (None, text)


@contextmanager
def blame_user_code(label: str, file: Path | None = None) -> Iterator[None]:
    """Report an exception as bad input, with the last line of `file` that it passed through."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(file)]
        where = f"{label}, line {lines[-1]}" if lines else label
        cause = str(error) if isinstance(error, InputError) else one_line(error)
        raise InputError(f"{where}: {cause}") from error


def _from_file(path: Path, name: str | None) -> Task:
    # The module cannot be imported by this name, so Ray ships its code to workers by value.
    with blame_user_code(str(path), path.resolve()):
        namespace = runpy.run_path(str(path.resolve()), run_name="harness_task_file")
    found = {key: value for key, value in namespace.items() if isinstance(value, Task)}
    if not found:
        raise InputError(f"{path} defines no task; decorate a function with @harness.task(...)")
    if name:
        found |= {task.name: task for task in found.values()}
        if name not in found:
            raise InputError(f"{path}: {unknown('task', name, found)}")
        return found[name]
    if len(set(map(id, found.values()))) > 1:
        raise InputError(f"{path} defines {', '.join(found)}; choose one as {path}:NAME")
    return next(iter(found.values()))
