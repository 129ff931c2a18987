"""A task's own code: which files it is in, and what it imports."""

import ast
import hashlib
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from harness.definition.task import Task


@dataclass(frozen=True)
class Code:
    """A hash of a task's source, and the modules that it imports.

    `digest` is None if the source is not available, as in an interactive shell.
    """

    digest: str | None
    imports: frozenset[str]

    @classmethod
    def of(cls, task: Task, named_file: Path | None) -> "Code":
        """The task's files with the neighbours that they import, or its function in a notebook."""
        files = list(dict.fromkeys(filter(None, [task.source_file, named_file])))
        if not files:
            return cls._of_function(inspect.unwrap(task.source or task.trainable))
        folders, imports = {file.parent for file in files}, set[str]()
        for file in files:
            for module in _imports(file):
                imports.add(module)
                for found in _files_of(module, folders):
                    if found not in files:
                        files.append(found)
        digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
        return cls(digest, frozenset(imports))

    @classmethod
    def _of_function(cls, function: Callable[..., Any]) -> "Code":
        try:
            digest = hashlib.sha256(inspect.getsource(function).encode()).hexdigest()
        except (OSError, TypeError):
            digest = None
        namespace = [function, *getattr(function, "__globals__", {}).values()]
        return cls(digest, frozenset(name for each in namespace for name in _modules_behind(each)))

    def imports_any(self, *packages: str) -> bool:
        prefixes = tuple(f"{package}." for package in packages)
        return any(f"{module}.".startswith(prefixes) for module in self.imports)


def _imports(file: Path) -> Iterator[str]:
    """`from a import b` gives a and a.b, since b may be a module."""
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            base = getattr(node, "module", None) or ""
            yield from filter(None, [base, *(f"{base}.{n.name}".lstrip(".") for n in node.names)])


def _files_of(module: str, folders: set[Path]) -> list[Path]:
    stems = [folder / module.replace(".", "/") for folder in sorted(folders)]
    candidates = (path for stem in stems for path in (Path(f"{stem}.py"), stem / "__init__.py"))
    return [path for path in candidates if path.is_file()]


def _modules_behind(value: Any) -> list[str]:
    """The modules that a global value comes from or, for a notebook's function, may import."""
    if inspect.ismodule(value):
        return [value.__name__]
    if inspect.isfunction(value) and value.__module__ == "__main__":
        return list(value.__code__.co_names)
    return [str(value.__module__)] if inspect.isclass(value) or inspect.isfunction(value) else []
