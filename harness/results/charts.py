"""`Chart`, with which a task adds a chart to its report."""

from dataclasses import dataclass
from typing import Any

from harness.errors import InputError, unknown

KINDS = ("line", "bar", "scatter")


@dataclass(frozen=True)
class Chart:
    """A chart for the report. Return it as a value in the dict from a task's `summarize`.

    Its key in that dict becomes its title, and its data is kept in `Run.tables`.

    Args:
        table: A DataFrame with the data to draw.
        x: The column for the horizontal axis.
        y: The column for the vertical axis.
        by: A column that splits the rows into series, one for each of its values.
        kind: "line", "bar" or "scatter".
        log_x: Whether the horizontal axis is logarithmic.
        log_y: Whether the vertical axis is logarithmic.

    Raises:
        InputError: The kind is unknown, or the table lacks one of the columns.
    """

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
