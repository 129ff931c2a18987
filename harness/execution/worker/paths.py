"""Making relative paths and imports mean in a worker what they mean in the driver."""

import io
import os
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import ray

from harness.execution.messages import Setup


def adopt_driver_paths(setup: Setup, scratch: Path) -> None:
    """On another node, paths in the project lead to a copy of it that is unpacked in `scratch`."""
    project, archive = setup.project, setup.project_archive
    copy = scratch / f"project-{archive.hex()}" if archive else None
    if copy and not copy.exists():
        _unpack(ray.get(archive), copy)

    def here(path: str) -> str:
        if copy and project and Path(path).is_relative_to(project):
            return str(copy / Path(path).relative_to(project))
        return path

    paths = [here(path) for path in setup.import_path if Path(here(path)).exists()]
    sys.path[:] = dict.fromkeys([*paths, *sys.path])
    if Path(folder := here(setup.working_folder)).is_dir():
        os.chdir(folder)


def _unpack(archive: bytes, target: Path) -> None:
    """Of the node's workers that race to do this, the first to finish wins."""
    partial = Path(tempfile.mkdtemp(dir=target.parent))
    zipfile.ZipFile(io.BytesIO(archive)).extractall(partial)
    (partial / ".unpacked").touch()
    try:
        partial.rename(target)
    except OSError:
        shutil.rmtree(partial)
