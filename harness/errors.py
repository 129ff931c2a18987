"""The ways a command can end badly, each with its exit code."""

import difflib
import signal
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """The task, space, data or options are wrong."""

    exit_code = 2


class Unsupported(InputError):
    """An adapter cannot do what its original would. Raised in a trial, it ends the run."""


class RunFailed(RuntimeError):
    """No trial completed, the run could not go on, or it ended without its model."""

    exit_code = 1

    def __init__(self, message: str = "", run: Any = None) -> None:
        super().__init__(message)
        self.run = run


class Unreachable(RunFailed):
    """A cluster does not answer."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run, and its results so far are saved."""

    def __init__(self, message: str, signal_number: int | None, run: Any = None) -> None:
        super().__init__(message)
        self.signal_number, self.run = signal_number or signal.SIGINT, run
        self.exit_code = 128 + self.signal_number


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Say that `name` is not among `known`, and suggest the nearest."""
    names = list(known)
    by_lower = {each.lower(): each for each in names}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower, n=1)
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    hint = f"did you mean {by_lower[nearest[0]]!r}?" if nearest else f"expected {listed or 'none'}"
    return f"unknown {kind} {name!r}; {hint}"


def require_whole(name: str, value: object, minimum: int = 1) -> None:
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


def one_line(error: BaseException) -> str:
    """The exception's type and the first line of its message."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0]}" if lines else type(error).__name__
