"""Notice Ray Tune functions that count on a working directory of their own.

Trials here share one, so a trial that saves to a relative path may read back another's file.
"""

import functools
import os
import sys
from collections import Counter
from contextvars import ContextVar
from pathlib import Path
from typing import Any

_watched: ContextVar["TrialFiles | None"] = ContextVar("watched", default=None)


class TrialFiles:
    """The relative paths that one trial opens. `writers` counts the trials that wrote each."""

    def __init__(self, writers: Counter[Path]) -> None:
        self._writers = writers
        self._written: set[Path] = set()
        self.shared: Path | None = None  # one that it wrote and read back, and another wrote too

    def watch(self) -> None:
        """Follow what the calling greenlet opens from here on."""
        _add_hook()
        _watched.set(self)

    def opened(self, path: Path, flags: int) -> None:
        place = path.absolute()
        if flags & (os.O_WRONLY | os.O_RDWR):
            self._writers[place] += place not in self._written
            self._written.add(place)
        elif place in self._written and self._writers[place] > 1:
            self.shared = path


@functools.cache
def _add_hook() -> None:
    sys.addaudithook(_on_event)


def _on_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and (files := _watched.get()) and not isinstance(arguments[0], int):
        path = Path(os.fsdecode(arguments[0]))
        if not path.is_absolute():
            files.opened(path, arguments[2])
