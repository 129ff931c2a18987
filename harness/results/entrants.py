"""Names for the runs of a comparison: their folders', or else what sets them apart."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from harness.results.digits import format_number
from harness.results.run import Run

# Folder names that say nothing of a run: the default timestamp, and run1, run2 and so on.
UNTELLING = re.compile(r"\d{8}-\d{6}(-\d+)?|run[-_]?\d*")
# How each option reads in a name. Those that often follow from another come first.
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
    """A name for each run's path, chosen so that an entrant has one name in every task."""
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
    return [part for part in path.parts if not UNTELLING.fullmatch(part)]


def _words(path: Path) -> list[str]:
    """So that heart-tpe and auto-tpe can be one entrant."""
    return [word for folder in _folders(path) for word in re.split(r"[-_. ]", folder)]


def _by_folder(paths: list[Path], split: Callable[[Path], list[str]], joint: str) -> list[str]:
    """Each path without the start and the end that all of them share."""
    parts = list(map(split, paths))
    for end in (0, -1):
        while all(parts) and len({own[end] for own in parts}) == 1:
            for own in parts:
                del own[end]
    lasts = [joint.join(own[-1:]) for own in parts]
    return lasts if _distinct(lasts) else [joint.join(own) for own in parts]


def _by_options(blocks: Blocks) -> Names:
    """The fewest options that tell the runs apart: a grid's size is no part of its name."""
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
