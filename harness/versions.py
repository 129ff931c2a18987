"""The versions of what decides a result, and where two machines differ in them."""

import contextlib
import functools
import platform
from collections.abc import Mapping
from importlib.metadata import PackageNotFoundError, version

OURS = "sweep-harness"
LIBRARIES = (
    *(OURS, "ray", "keras", "tensorflow", "jax", "torch"),
    *("scikit-learn", "scipy", "numpy", "pandas", "pyarrow"),
)


@functools.cache
def installed_versions() -> Mapping[str, str]:
    versions = {"python": platform.python_version()}
    for library in LIBRARIES:
        with contextlib.suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions


def mismatches(theirs: Mapping[str, str], digits: int = 3) -> list[str]:
    """What both have, in versions that differ within their first `digits` numbers."""

    def release(text: str) -> list[str]:
        return text.partition("+")[0].split(".")[:digits]

    return [
        f"{name} {theirs[name]}, not {ours}"
        for name, ours in installed_versions().items()
        if name in theirs and release(theirs[name]) != release(ours)
    ]
