"""The tasks that can be run by name, listed without importing any of them."""

import ast
import os
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import Unpack

from harness.datasets.files import DataFile, data_folder
from harness.datasets.sources import FILES
from harness.definition.command_options import ListOptions
from harness.errors import InputError
from harness.signatures import documents_options, refuse_unknown


@dataclass(frozen=True)
class TaskListing:
    """One line of `harness tasks`."""

    name: str
    summary: str
    data: str


def bundled(folder: str) -> Path:
    package = Path(__file__).parents[1]
    # A wheel carries these folders inside the package; a checkout keeps them beside it.
    return (package / "bundled" if (package / "bundled").is_dir() else package.parent) / folder


def builtin_files() -> dict[str, Path]:
    return {path.stem.replace("_", "-"): path for path in sorted(bundled("tasks").glob("*.py"))}


def find_space(name: str | os.PathLike[str]) -> Path:
    """A file, or else the built-in space of that name."""
    path = Path(name).expanduser()
    builtin = bundled("search_spaces") / f"{path.name}.yaml"
    return builtin if path.parent == Path() and not path.exists() and builtin.is_file() else path


def installed_tasks() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group="harness.tasks")}


@documents_options
def tasks(**options: Unpack[ListOptions]) -> list[TaskListing]:
    """List the built-in and installed tasks.

    Args:

    Returns:
        For each task its `name`, a `summary`, and where its `data` is or will come from.
    """
    refuse_unknown(options, ListOptions.__annotations__)
    with data_folder(options.get("data")):
        listings = [_read_listing(name, path) for name, path in builtin_files().items()]
    return listings + [
        TaskListing(name, f"Installed: {entry.value}", "its own")
        for name, entry in sorted(installed_tasks().items())
    ]


def data_files(task_file: Path) -> list[DataFile]:
    """The files of the public data sets that a task imports, or is named for."""
    imported = [
        alias.name
        for node in _parsed(task_file).body
        if isinstance(node, ast.ImportFrom) and node.module == "harness.datasets"
        for alias in node.names
    ]
    return [file for name in (task_file.stem, *imported) for file in FILES.get(name, [])]


def _read_listing(name: str, path: Path) -> TaskListing:
    places = dict.fromkeys(
        str(found.parent) if (found := file.find()) else f"downloads {file.url}"
        for file in data_files(path)
    )
    summary = (ast.get_docstring(_parsed(path)) or "").partition("\n")[0]
    return TaskListing(name, summary, "\n".join(places) or "no download")


def _parsed(file: Path) -> ast.Module:
    try:
        return ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}") from None
