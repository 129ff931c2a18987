"""The options of one run, checked and with their defaults filled in."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from harness.errors import InputError, require_whole
from harness.search.searcher import Searcher
from harness.signatures import StrPath, refuse_unknown

SECONDS_PER_UNIT = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
ADDRESS = r"auto|[^/\s]+:\d+|https?://\S+"
# The options that replace the task's field of the same name.
TASK_FIELDS = (
    "trials",
    "search",
    "scheduler",
    "max_steps",
    "grace_period",
    "repeats",
    "seeds",
    "finalists",
)


@dataclass(frozen=True, kw_only=True)
class Options:
    """The values of `RunOptions`, which describes each. None leaves the choice to the task."""

    trials: int | None = None
    seed: int = 0
    out: StrPath | None = None
    space: Mapping[str, Any] | StrPath | None = None
    set: Mapping[str, Any] | None = None
    data: StrPath | None = None
    search: str | type[Searcher] | None = None
    scheduler: str | None = None
    search_only: bool = False
    max_steps: int | None = None
    grace_period: int | None = None
    repeats: int | None = None
    seeds: int | None = None
    finalists: int | Literal["all"] | None = None
    cpus: int | None = None
    gpus: int | None = None
    address: str | None = None
    time_budget: float | str | None = None
    trial_timeout: float | str | None = None
    quiet: bool = False

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        refuse_unknown(given, (field.name for field in fields(cls)))
        return cls(**given)

    def __post_init__(self) -> None:
        require_whole("seed", self.seed, minimum=0)
        if self.cpus is not None:
            require_whole("cpus", self.cpus)
        if self.gpus is not None:
            require_whole("gpus", self.gpus, minimum=0)
        if self.address is not None and not re.fullmatch(ADDRESS, str(self.address)):
            raise InputError(
                f"{self.address!r} is not an address; write auto, the head's HOST:PORT, "
                "or the dashboard's http://HOST:PORT"
            )
        to_seconds(self.time_budget)
        to_seconds(self.trial_timeout)

    def task_fields(self) -> dict[str, Any]:
        return {name: value for name in TASK_FIELDS if (value := getattr(self, name)) is not None}


def is_dashboard(address: object) -> bool:
    """Whether it is a Ray dashboard's address. If so, the driver runs on the head as a Ray job."""
    return str(address).startswith(("http://", "https://"))


def to_seconds(duration: float | str | None) -> float | None:
    if duration is None:
        return None
    text, part = str(duration).strip().lower(), r"(\d+(?:\.\d*)?)\s*([smhd]|$)\s*"
    parts = re.findall(part, text) if re.fullmatch(f"(?:{part})+", text) else []
    seconds = sum(float(number) * SECONDS_PER_UNIT[unit or "s"] for number, unit in parts)
    if not seconds > 0:
        raise InputError(f"{duration!r} is not a duration; write it like 90s, 10m or 1h30m")
    return seconds
