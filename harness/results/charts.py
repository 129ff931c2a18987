"""A task's own chart: data and a description, which the report draws."""

from dataclasses import dataclass
from typing import Any

from harness.errors import InputError, unknown

KINDS = ("line", "bar", "scatter")


@dataclass(frozen=True)
class Chart:
    """Draws the DataFrame's column `y` against `x`, with a trace for each value of `by`."""

    table: Any
    x: str
    y: str
    by: str | None = None
    kind: str = "line"
    log_x: bool = False
    log_y: bool = False

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise InputError(unknown("kind of chart", self.kind, KINDS))
        for column in filter(None, (self.x, self.y, self.by)):
            if column not in self.table:
                raise InputError(unknown("column", column, map(str, self.table)))
