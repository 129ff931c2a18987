"""Where a worker finds a task's files: as the driver does, or on another node in a copy."""

import io
import os
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

from harness.execution.messages import DriverPaths


def adopt_paths(where: DriverPaths, copy: Path | None) -> None:
    """Let relative paths and imports mean what they do on the driver."""

    def here(path: str) -> str:
        if copy and where.project and Path(path).is_relative_to(where.project):
            return str(copy / Path(path).relative_to(where.project))
        return path

    paths = [here(path) for path in where.import_path if Path(here(path)).exists()]
    sys.path[:] = dict.fromkeys([*paths, *sys.path])
    if Path(folder := here(where.folder)).is_dir():
        os.chdir(folder)


def unpacked(target: Path, fetch: Callable[[], bytes]) -> Path:
    """The node's one copy. Of workers that race to make it, the first to finish wins."""
    if not target.exists():
        partial = Path(tempfile.mkdtemp(dir=target.parent))
        zipfile.ZipFile(io.BytesIO(fetch())).extractall(partial)
        (partial / ".unpacked").touch()
        try:
            partial.rename(target)
        except OSError:
            shutil.rmtree(partial)
    return target
