"""Finding the file that a task object came from, so that `harness resume` can load it again."""

import ast
import inspect
import sys
from collections.abc import Iterable
from pathlib import Path

from harness.definition.task import Task

MAIN_GUARD = "__name__ == '__main__'"


def reference_to(task: Task) -> str | None:
    """FILE.py:name, if loading that file gives this task and starts no run. Otherwise None."""
    if (file := task.source_file) is None:
        return None
    function = inspect.unwrap(task.source or task.trainable)
    namespace = getattr(function, "__globals__", {})
    names = [name for name, value in namespace.items() if value is task]
    # A module of a package may use relative imports, which fail when it is loaded as a file.
    if not names or namespace.get("__package__"):
        return None
    body = ast.parse(file.read_bytes()).body
    guards = [s for s in body if isinstance(s, ast.If) and ast.unparse(s.test) == MAIN_GUARD]
    loaded = [statement for statement in body if statement not in guards]
    if namespace["__name__"] == "__main__":
        has_arguments = len(sys.argv) > 1
        needs_the_guard = _names(guards, ast.Store) & (_names(loaded, ast.Load) | {names[0]})
        if has_arguments or needs_the_guard:
            return None
    line = _running_line(namespace)
    if line is not None and not any(g.lineno <= line <= (g.end_lineno or 0) for g in guards):
        return None
    return f"{Path(file).resolve()}:{names[0]}"


def _names(statements: Iterable[ast.stmt], use: type) -> set[str]:
    nodes = (node for statement in statements for node in ast.walk(statement))
    return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, use)}


def _running_line(namespace: object) -> int | None:
    """The top-level line that the module is running now, if it has not finished loading."""
    frames = (each.frame for each in inspect.stack(context=0) if each.function == "<module>")
    return next((frame.f_lineno for frame in frames if frame.f_globals is namespace), None)
