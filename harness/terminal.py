"""What is safe, and what is worth, showing in a terminal."""

import contextlib
import os
import re
from collections.abc import Iterator

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out the control characters, other than tab and newline, that a terminal would obey."""
    return CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


@contextlib.contextmanager
def native_stderr_hidden() -> Iterator[None]:
    kept, nowhere = os.dup(2), os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
        os.close(nowhere)
