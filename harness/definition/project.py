"""The folder that a task lives in, as it is sent to other machines."""

import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO

from harness.definition.task import Task
from harness.definition.task_loading import TaskReference, task_file
from harness.errors import InputError

# Ray's Jobs API takes 512 MiB.
MAX_BYTES, MAX_FILES = 500 * 2**20, 20_000
IGNORE_FILE = ".rayignore"
NEVER_SENT = (".*", "__pycache__/", "node_modules/", "*.pem", "*.key", "id_rsa*", "id_ed25519*")
# A folder that holds one of these is an environment or a run.
MARKERS = {"pyvenv.cfg", "conda-meta", "journal.sqlite"}
TABLES, SMALL_TABLE_BYTES = {".csv", ".tsv", ".parquet", ".xlsx", ".feather", ".arrow"}, 2**20


def project_of(reference: TaskReference) -> Path | None:
    """The folder to send to other nodes, or None for a built-in or installed task.

    It is the current folder, so that relative paths work, unless the task's file is outside it.
    """
    here, file = Path.cwd(), task_file(reference)
    if isinstance(reference, Task):
        return here
    return file and (here if file.is_relative_to(here) else file.parent)


def project_files(folder: Path, large_tables: bool = True) -> dict[str, Path]:
    """The files to send, by their paths relative to `folder`. Raises if there are too many."""
    files, size = {}, 0
    for path in _walk(folder):
        own = path.stat().st_size
        if large_tables or path.suffix.lower() not in TABLES or own <= SMALL_TABLE_BYTES:
            files[path.relative_to(folder).as_posix()], size = path, size + own
        if size > MAX_BYTES or len(files) > MAX_FILES:
            break
    require_small(files, f"List what the task does not need in {folder / IGNORE_FILE}.")
    return files


def require_small(files: Mapping[str, Path], remedy: str) -> None:
    sizes = {path: path.stat().st_size for path in files.values()}
    if sum(sizes.values()) > MAX_BYTES or len(sizes) > MAX_FILES:
        largest = max(sizes, key=sizes.__getitem__)
        raise InputError(
            f"more than {MAX_BYTES >> 20} MiB or {MAX_FILES:,} files would go to the cluster, "
            f"among them {largest} ({sizes[largest] >> 20} MiB). {remedy}"
        )


def write_archive(target: Path | IO[bytes], files: Mapping[str, Path]) -> None:
    with zipfile.ZipFile(
        target, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    ) as archive:
        for name, path in files.items():
            try:
                archive.write(path, name)
            except PermissionError as error:
                raise InputError(f"cannot read {error.filename}: {error.strerror}") from None


def _walk(folder: Path) -> Iterator[Path]:
    from pathspec import GitIgnoreSpec

    own = folder / IGNORE_FILE
    lines = own.read_text("utf-8-sig", "replace").splitlines() if own.is_file() else []
    ignored = GitIgnoreSpec.from_lines([*NEVER_SENT, *lines]).match_file
    for parent, folders, names in os.walk(folder, followlinks=True):
        inside = Path(parent).relative_to(folder)
        above = (folder / each for each in inside.parents)
        if inside.parts and (
            MARKERS & {*folders, *names} or any(map(Path(parent).samefile, above))
        ):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not ignored(f"{inside / name}/"))
        paths = (Path(parent, name) for name in sorted(names) if not ignored(inside / name))
        yield from filter(Path.is_file, paths)
