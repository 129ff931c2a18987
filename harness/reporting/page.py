"""Renders an HTML page that embeds its scripts, styles and data."""

import math
from typing import Any

import jinja2
import pandas as pd
from plotly.offline import get_plotlyjs

from harness.results.leaderboard import PARAM_PREFIX
from harness.results.text import column_text

MAX_ROWS = 20_000
TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("harness.reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


def render(template: str, **context: Any) -> bytes:
    page = TEMPLATES.get_template(template).render(plotly=get_plotlyjs(), **context)
    return page.encode(errors="backslashreplace")


def table_data(table: pd.DataFrame) -> dict[str, Any]:
    """Convert a table for the page's script, which sorts and pages it. Cells become text."""
    shown = table.dropna(axis=1, how="all").head(MAX_ROWS)
    return {
        "columns": [str(name).removeprefix(PARAM_PREFIX) for name in shown],
        "numeric": [dtype.kind in "iuf" for dtype in shown.dtypes],
        "rows": list(zip(*(column_text(column) for _, column in shown.items()), strict=True)),
        "total": len(table),
    }


def plain(values: Any) -> list[Any]:
    """Convert values to types that JSON has. Missing and infinite values become None."""

    def one(value: Any) -> Any:
        if isinstance(value, float):
            return value if math.isfinite(value) else None
        if isinstance(value, bool | int | str):
            return value
        return (
            None if pd.isna(value) else one(value.item()) if hasattr(value, "item") else str(value)
        )

    return list(map(one, values))
