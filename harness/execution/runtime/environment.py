"""Changes to this process that last only as long as a run."""

import contextlib
import io
import logging
import os
import signal
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

# A cluster does not inherit the user's environment, and these decide results.
PASSED_ON = ("KERAS_BACKEND",)


def passed_on() -> dict[str, str]:
    return {name: os.environ[name] for name in PASSED_ON if name in os.environ}


@contextlib.contextmanager
def environment(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextlib.contextmanager
def replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


class _Log(io.FileIO):
    """A log file that ignores a full disk, which the journal reports."""

    def write(self, data: Any, /) -> int:
        with contextlib.suppress(OSError):
            super().write(data)
        return len(data)


@contextlib.contextmanager
def ray_output_to(path: Path) -> Iterator[None]:
    """Send Ray's logs to a file, and also the news of dead workers that it prints to stdout."""
    with (
        io.TextIOWrapper(_Log(path, "a"), "utf-8", "replace", write_through=True) as file,
        replaced(logging.getLogger("ray"), "handlers", [logging.StreamHandler(file)]),
        contextlib.redirect_stdout(file),
    ):
        yield


@contextlib.contextmanager
def deferred_signals() -> Iterator[list[int]]:
    """Collect SIGINT and SIGTERM in a list, so that a run stops between commits."""
    received: list[int] = []
    numbers = (signal.SIGINT, signal.SIGTERM)
    if threading.current_thread() is not threading.main_thread():
        yield received
        return
    before = [signal.signal(n, lambda number, _: received.append(number)) for n in numbers]
    try:
        yield received
    finally:
        for number, handler in zip(numbers, before, strict=True):
            signal.signal(number, handler)
