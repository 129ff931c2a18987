"""Names the runs in a comparison, after their folders or else the options in which they differ."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from harness.results.digits import format_number
from harness.results.run import Run

# Folder names that say nothing of a run: the default timestamp, and run1, run2 and so on.
GENERIC_FOLDER = re.compile(r"\d{8}-\d{6}(-\d+)?|run[-_]?\d*")
# How each option reads in a name. Earlier ones are dropped first: a grid implies its trials.
PHRASES = {
    "trials": "{} trials",
    "scheduler": "scheduler {}",
    "max_steps": "{} steps",
    "repeats": "{} repeats",
    "search": "{} search",
}
Blocks = Sequence[Sequence[Run]]  # for each task, the runs that are compared
Names = list[list[str]]  # in the shape of the blocks


def entrant_names(blocks: Blocks) -> dict[Path, str]:
    """Return a name for each run's path, such that an entrant has one name in every task."""
    paths = [[run.path.resolve() for run in block] for block in blocks]
    candidates = [
        [_by_folder(own, _folders, "/") for own in paths],
        [_by_folder(own, _words, "-") for own in paths],
        _by_options(blocks),
        [[path.name for path in own] for own in paths],
        [list(map(str, own)) for own in paths],
    ]
    usable = (names for names in candidates if all(all(own) and _distinct(own) for own in names))
    chosen = max(usable, key=lambda names: len(set.intersection(*map(set, names))))
    runs = [run.path for block in blocks for run in block]
    return dict(zip(runs, (name for own in chosen for name in own), strict=True))


def _distinct(names: Sequence[Any]) -> bool:
    return len(set(names)) == len(names)


def _folders(path: Path) -> list[str]:
    return [part for part in path.parts if not GENERIC_FOLDER.fullmatch(part)]


def _words(path: Path) -> list[str]:
    """Split a path into words, so that heart-tpe and auto-tpe can both be named tpe."""
    return [word for folder in _folders(path) for word in re.split(r"[-_. ]", folder)]


def _by_folder(paths: list[Path], split: Callable[[Path], list[str]], separator: str) -> list[str]:
    """Name each path by what is left after removing the start and end that all share."""
    parts = list(map(split, paths))
    for end in (0, -1):
        while all(parts) and len({own[end] for own in parts}) == 1:
            for own in parts:
                del own[end]
    lasts = [separator.join(own[-1:]) for own in parts]
    return lasts if _distinct(lasts) else [separator.join(own) for own in parts]


def _by_options(blocks: Blocks) -> Names:
    """Name the runs by the fewest options that tell them apart."""
    options = [[_options(run.info) for run in block] for block in blocks]

    def named(keys: list[str]) -> Names:
        def name(own: dict[str, str]) -> str:
            return ", ".join(own[key] for key in keys if key in own) or "defaults"

        return [list(map(name, block)) for block in options]

    def variety(keys: list[str]) -> int:
        return sum(len(set(own)) for own in named(keys))

    keys = list(dict.fromkeys(key for block in options for own in block for key in own))
    for key in list(keys):
        if variety(fewer := [other for other in keys if other != key]) == variety(keys):
            keys = fewer
    return named(keys) if keys else [[""] * len(block) for block in blocks]


def _options(info: dict[str, Any]) -> dict[str, str]:
    request, options = info.get("request", {}), info["options"]
    space, settings = request.get("space"), request.get("set") or {}
    return {
        **{name: phrase.format(options[name]) for name, phrase in PHRASES.items() if options[name]},
        "task": info["task"],
        "space": Path(space).stem if isinstance(space, str) else "own space",
        "seed": f"seed {info['seed']}",
        **{f"set {name}": f"{name}={_setting(each)}" for name, each in settings.items()},
    }


def _setting(domain: dict[str, Any]) -> str:
    if "min" in domain:
        return f"{format_number(domain['min'])} to {format_number(domain['max'])}"
    return str(domain.get("value", domain.get("values", domain["type"])))
