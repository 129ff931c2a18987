"""Keeps control characters and native libraries' messages out of the terminal."""

import contextlib
import os
import re
from collections.abc import Iterator

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Escape the control characters in `text`, other than tab and newline."""
    return CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


@contextlib.contextmanager
def native_stderr_hidden() -> Iterator[None]:
    """Discard all that is written to stderr in the block, also by C and C++ libraries."""
    kept, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(nowhere)
