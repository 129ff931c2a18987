"""Unpacks a fetched run into a local folder, without overwriting other results."""

import hashlib
import shutil
import tempfile
import zipfile
from pathlib import Path
from typing import IO

from harness.errors import InputError
from harness.results.journal import JOURNAL

# Records which run a folder is a copy of, and its state when it was fetched.
RECEIPT = ".fetched"


def require_replaceable(folder: Path, run_id: str) -> None:
    """Raise unless the folder is new, empty, or an unchanged copy of this run."""
    try:
        if not folder.exists() or not any(folder.iterdir()):
            return
        receipt = folder / RECEIPT
        if not receipt.is_file() or receipt.read_text().split()[:1] != [run_id]:
            raise InputError(f"{folder} already exists and is not empty; choose another --out")
        if receipt.read_text() != _receipt(folder, run_id):
            raise InputError(f"{folder} has changed since it was fetched; choose another --out")
    except OSError as error:
        raise InputError(f"cannot use {error.filename}: {error.strerror}") from None


def unpack(archive: IO[bytes], folder: Path, run_id: str) -> None:
    """Unpack a run, replacing each file atomically. Files that the user added are kept."""
    require_replaceable(folder, run_id)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".fetching-") as scratch:
        zipfile.ZipFile(archive).extractall(scratch)
        Path(scratch, RECEIPT).write_text(_receipt(Path(scratch), run_id))
        for file in [path for path in Path(scratch).rglob("*") if path.is_file()]:
            target = folder / file.relative_to(scratch)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(file, target)


def _receipt(folder: Path, run_id: str) -> str:
    """Return the run's id and its journal's hash, which changes if it is resumed locally."""
    with (folder / JOURNAL).open("rb") as journal:
        return f"{run_id} {hashlib.file_digest(journal, 'sha256').hexdigest()}\n"
