"""Find a data file, or download it from its publisher."""

import hashlib
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from harness.errors import InputError

DOWNLOAD_TIMEOUT_SECONDS = 30
_chosen_folder: ContextVar[Path | None] = ContextVar("data_folder", default=None)


@dataclass(frozen=True)
class DataFile:
    """A published data file, which is found in a data folder or else downloaded.

    Args:
        name: Its path under a data folder, as "<folder>/<file>".
        url: Where to download it from.
        sha256: The hash that it must have. None checks nothing.
        member: If the file is a zip archive, the member that `sha256` is the hash of.
        extract: If the URL is a zip archive, the member that is the file.
    """

    name: str
    url: str
    sha256: str | None
    member: str | None = None
    extract: str | None = None

    def find(self) -> Path | None:
        """The first copy in `--data`, `HARNESS_DATA` or the user's cache."""
        paths = (folder / self.name for folder in _folders())
        return next((path for path in paths if path.is_file()), None)

    def path(self) -> Path:
        """A checked copy, downloaded into the user's cache if there is none."""
        found = self.find()
        if found is None:
            return self._download()
        if not self._is_intact(found):
            raise InputError(
                f"{found} is not the published file: its SHA-256 differs.\n"
                f"Replace it with {self._origin}"
            )
        return found

    @property
    def _origin(self) -> str:
        return f"{self.extract} in {self.url}" if self.extract else self.url

    def _is_intact(self, path: Path) -> bool:
        if self.sha256 is None:
            return True
        try:
            source = zipfile.Path(path, self.member) if self.member else path
            with source.open("rb") as stream:
                digest = hashlib.file_digest(stream, "sha256")  # type: ignore[call-overload]
        except (zipfile.BadZipFile, zlib.error, FileNotFoundError):
            return False
        return digest.hexdigest() == self.sha256

    def _download(self) -> Path:
        import pooch

        target = _folders()[-1] / self.name
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
                partial = Path(scratch, target.name)
                pooch.HTTPDownloader(timeout=DOWNLOAD_TIMEOUT_SECONDS)(self.url, partial, None)
                if self.extract:
                    partial.write_bytes(zipfile.Path(partial, self.extract).read_bytes())
                if self._is_intact(partial):
                    return partial.replace(target)
            cause = "wrong SHA-256"
        except (OSError, zipfile.BadZipFile) as error:  # `requests` raises OSError
            response = getattr(error, "response", None)
            cause = type(error).__name__ if response is None else f"HTTP {response.status_code}"
        raise InputError(
            f"{self.name} is missing, and downloading it failed ({cause}).\n"
            f"Get it from {self._origin} and put it at {_folders()[0] / self.name}"
        )


@contextmanager
def data_folder(folder: str | os.PathLike[str] | None) -> Iterator[None]:
    """Look in `folder` first, for the length of the block."""
    chosen = None if folder is None else Path(folder).expanduser()
    if chosen is not None and not chosen.is_dir():
        raise InputError(f"the data folder {chosen} does not exist")
    token = _chosen_folder.set(chosen)
    try:
        yield
    finally:
        _chosen_folder.reset(token)


def _folders() -> list[Path]:
    cache = platformdirs.user_cache_path("sweep-harness")
    folders = (_chosen_folder.get(), os.environ.get("HARNESS_DATA"), cache)
    return [Path(folder).expanduser() for folder in folders if folder]
