"""Packs a call of `run` or `tune`, with the files that it needs, into a zip file for the head."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from harness.cluster.job_io import CALL, DATA, FILES, PROJECT, SENDER
from harness.cluster.jobs_api import dumps
from harness.datasets.files import data_folder
from harness.definition.catalog import builtin_files, data_files
from harness.definition.project import project_files, project_of, require_small, write_archive
from harness.definition.task import Task
from harness.definition.task_loading import split_reference, task_file
from harness.errors import InputError, one_line
from harness.space.domains import Choice
from harness.space.from_python import to_parameter
from harness.versions import installed_versions


class Bundle:
    """A call and its files. Paths in the arguments are rewritten to where the head will find them.

    Args:
        command: "run" or "tune".
        arguments: The keyword arguments of `harness.run` or `harness.tune`.
    """

    def __init__(self, command: str, arguments: dict[str, Any]) -> None:
        self.files: dict[str, Path] = {}
        self._command, self._arguments = command, dict(arguments)
        self._project: Path | None = None
        if command == "run":
            self._add_task(arguments["task"], arguments.get("data"))
        for name in ("space", *(["data", "test"] if command == "tune" else [])):
            if isinstance(value := arguments.get(name), str | os.PathLike):
                if name != "space" and not Path(value).expanduser().is_file():
                    raise InputError(f"{value}: no such file")
                self._arguments[name] = self._add_file(value)
        if settings := arguments.get("set"):
            self._arguments["set"] = {name: self._add_setting(v) for name, v in settings.items()}
        require_small(self.files, "Keep large data on the head, and have the task read it there.")

    def write(self, folder: Path) -> Path:
        """Write the zip file into `folder`, and return its path."""
        try:
            (folder / CALL).write_bytes(dumps((self._command, self._arguments)))
        except Exception as error:
            raise InputError(f"the task cannot be sent to a cluster ({one_line(error)})") from error
        inside = (self._in_project(Path(entry).resolve()) for entry in sys.path)
        sender = {
            "versions": installed_versions(),
            "has_code": isinstance(self._arguments.get("task"), Task),
            "import_path": list(filter(None, inside)),
        }
        (folder / SENDER).write_text(json.dumps(sender))
        own = {name: folder / name for name in (CALL, SENDER)}
        write_archive(folder / "bundle.zip", self.files | own)
        return folder / "bundle.zip"

    def _add_task(self, task: Any, data: Any) -> None:
        """Add the task's project and data files."""
        if not isinstance(task, Task | str | os.PathLike):
            raise InputError(f"{task!r} is not a task; decorate it with @harness.task(...)")
        if (file := task_file(task)) and not file.is_file():
            raise InputError(f"{file}: no such file")
        self._project = project_of(task)
        if self._project:
            self._add_folder(PROJECT, self._project)
        if file:
            self.files[f"{PROJECT}/{self._in_project(file)}"] = file
            parts = [f"./{self._in_project(file)}", split_reference(str(task))[1]]
            self._arguments["task"] = ":".join(filter(None, parts))
        source = file or (None if isinstance(task, Task) else builtin_files().get(str(task)))
        with data_folder(data):
            found = {each.name: each.find() for each in (data_files(source) if source else [])}
        self.files |= {f"{DATA}/{name}": path for name, path in found.items() if path}
        if data and self._project:
            folder = Path(data).expanduser().resolve()
            if inside := self._in_project(folder):
                self._arguments["data"] = inside
                return
            self._add_folder(DATA, folder)
        self._arguments["data"] = f"../{DATA}"

    def _add_folder(self, name: str, folder: Path) -> None:
        self.files |= {f"{name}/{inner}": path for inner, path in project_files(folder).items()}

    def _add_file(self, value: Any) -> str:
        """Add a file, and return its path on the head.

        A value that names no file is returned unchanged, since it may be a built-in name.
        """
        path = Path(value).expanduser()
        if not path.is_file():
            return os.fspath(value)
        name = f"{FILES}/{len(self.files)}/{path.name}"
        self.files[name] = path
        return f"../{name}"

    def _add_setting(self, value: Any) -> Any:
        """Add the file that a `--set` value names, unless there is a project to carry it."""
        domain = to_parameter(value).domain
        one = domain.values[0] if isinstance(domain, Choice) and domain.size == 1 else None
        names_file = isinstance(one, str | os.PathLike) and os.path.isfile(one)  # noqa: PTH113
        return self._add_file(one) if names_file and not self._project else value

    def _in_project(self, path: Path) -> str | None:
        """Return the path relative to the project, or None if it is outside."""
        if self._project is None or not path.is_relative_to(self._project):
            return None
        return path.relative_to(self._project).as_posix()
