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


def builtin_files() -> dict[str, Path]:
    package = Path(__file__).parents[1]
    # A wheel carries tasks/ inside the package; a checkout keeps it beside the package.
    root = package / "bundled" if (package / "bundled").is_dir() else package.parent
    return {path.stem.replace("_", "-"): path for path in sorted(root.glob("tasks/*.py"))}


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
    """A task's summary is its file's docstring, and its data the data sets that it imports."""
    module = ast.parse(path.read_bytes())
    places = [
        str(file.find() or f"downloads {file.url}")
        for node in module.body
        if isinstance(node, ast.ImportFrom) and node.module == "harness.datasets"
        for imported in node.names
        for file in FILES[imported.name]
    ]
    summary = (ast.get_docstring(module) or "").partition("\n")[0]
    return TaskListing(name, summary, "\n".join(places) or "no download")
