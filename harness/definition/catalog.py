"""The tasks that can be run by name, listed without importing any of them."""

import ast
import os
from dataclasses import dataclass
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from harness.data.files import data_folder
from harness.datasets import FILES


@dataclass(frozen=True)
class TaskListing:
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


def tasks(*, data: str | os.PathLike[str] | None = None) -> list[TaskListing]:
    """The built-in and installed tasks, with where each one's data is or will come from."""
    with data_folder(data):
        listings = [_read_listing(name, path) for name, path in builtin_files().items()]
    return listings + [
        TaskListing(name, f"Installed: {entry.value}", "its own")
        for name, entry in sorted(installed_tasks().items())
    ]


def _read_listing(name: str, path: Path) -> TaskListing:
    """The summary is the file's docstring. The data is what it imports, or is named for."""
    module = ast.parse(path.read_bytes())
    imported = [
        alias.name
        for node in module.body
        if isinstance(node, ast.ImportFrom) and node.module == "harness.datasets"
        for alias in node.names
    ]
    places = dict.fromkeys(
        str(found.parent) if (found := file.find()) else f"downloads {file.url}"
        for dataset in (name, *imported)
        for file in FILES.get(dataset, [])
    )
    summary = (ast.get_docstring(module) or "").partition("\n")[0]
    return TaskListing(name, summary, "\n".join(places) or "no download")
