"""The exceptions that harness raises, each with its exit code, and helpers for their messages."""

import difflib
import signal
from collections.abc import Iterable
from typing import Any


class InputError(ValueError):
    """The task, space, data or options are wrong. The command line exits with code 2."""

    exit_code = 2


class Unsupported(InputError):
    """An adapter was given something that its library supports and harness does not.

    Raised in a trial, it ends the whole run.
    """


class RunFailed(RuntimeError):
    """No trial completed, the run could not continue, or it ended without its model.

    The command line exits with code 1.

    Attributes:
        run: The `Run`, if it has results to show, and otherwise None.
    """

    exit_code = 1

    def __init__(self, message: str = "", run: Any = None) -> None:
        super().__init__(message)
        self.run = run


class Unreachable(RunFailed):
    """A cluster does not answer."""


class Interrupted(KeyboardInterrupt):
    """A signal stopped the run. Its results so far are saved, and it can be resumed.

    Attributes:
        run: The `Run`, or None if there is no local run folder to show.
        signal_number: The signal, such as SIGINT for Ctrl-C.
        exit_code: 128 plus the signal's number.
    """

    def __init__(self, message: str, signal_number: int | None, run: Any = None) -> None:
        super().__init__(message)
        self.signal_number, self.run = signal_number or signal.SIGINT, run
        self.exit_code = 128 + self.signal_number


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """Return a message that `name` is not among `known`, with the nearest match if any."""
    names = list(known)
    by_lower = {each.lower(): each for each in names}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower, n=1)
    listed = ", ".join(names[:20]) + (", ..." if len(names) > 20 else "")
    hint = f"did you mean {by_lower[nearest[0]]!r}?" if nearest else f"expected {listed or 'none'}"
    return f"unknown {kind} {name!r}; {hint}"


def require_whole(name: str, value: object, minimum: int = 1) -> None:
    """Raise `InputError` unless `value` is an integer of at least `minimum`."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value.__index__() < minimum:
        raise InputError(f"{name} must be a whole number of at least {minimum}, not {value!r}")


def one_line(error: BaseException) -> str:
    """Return the exception's type and the first line of its message."""
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0]}" if lines else type(error).__name__
