"""Text that is safe to show in a terminal."""

import re

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """Spell out the control characters, other than tab and newline, that a terminal would obey."""
    return CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
