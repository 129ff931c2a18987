"""Finds the versions of the libraries that affect results, and compares two machines' versions."""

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
    """Return the version of Python and of each of `LIBRARIES` that is installed."""
    versions = {"python": platform.python_version()}
    for library in LIBRARIES:
        with contextlib.suppress(PackageNotFoundError):
            versions[library] = version(library)
    return versions


def mismatches(theirs: Mapping[str, str], digits: int = 3) -> list[str]:
    """Describe each library whose version in `theirs` differs from the one installed here.

    Only the first `digits` parts of a version count. Libraries that one side lacks are skipped.
    """

    def release(text: str) -> list[str]:
        return text.partition("+")[0].split(".")[:digits]

    return [
        f"{name} {theirs[name]}, not {ours}"
        for name, ours in installed_versions().items()
        if name in theirs and release(theirs[name]) != release(ours)
    ]
