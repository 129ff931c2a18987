"""Any value as compact JSON."""

import json
import os
import re
from typing import Any


def _plain(value: Any) -> Any:
    """What stands for a value that JSON lacks: a NumPy value's own, or a name that is stable."""
    if hasattr(value, "tolist") and not isinstance(value, type):
        return value.tolist()
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return getattr(value, "__name__", None) or re.sub(r" at 0x[0-9a-f]+", "", repr(value))


to_json = json.JSONEncoder(default=_plain, separators=(",", ":"), skipkeys=True).encode
