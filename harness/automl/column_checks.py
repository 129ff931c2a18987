"""Columns that a model should not learn from: constants, ids, and leaks of the target."""

import re

import numpy as np
import pandas as pd

from harness.table_reader.columns import as_labels

ID_NAME = re.compile(
    r"(?i:^(column_1|unnamed: 0|index|key|row)$|(^|[\W_])(id|uuid|no\.?)$)|[a-z]I[dD]$"
)
# A column that goes up by one with each row is no id if it counts time.
TIME_NAME = re.compile(
    r"(?i)(^|[\W_])(year|yr|quarter|month|week|day|date|hour|minute|second|time|t|period|step|"
    r"epoch|season|age)s?($|[\W_])|(?-i:[a-z](Year|Month|Week|Day|Hour|Time))"
)
YEARS = (1500, 2200)
NEARLY_ALL = 0.98
MIN_ROWS = 20
# One column that correlates this strongly with the target is more likely a leak than a feature.
LEAK_STRENGTH = 0.97


def reason_to_drop(column: pd.Series, kind: str, is_wanted: bool = False) -> str | None:
    """Why a column should be left out, or None. One that the user named never counts as an id."""
    if column.nunique(dropna=False) < 2:
        return "constant"
    present = column.dropna()
    if is_wanted or len(present) < MIN_ROWS or present.nunique() < NEARLY_ALL * len(present):
        return None
    if kind == "category":
        return "looks like an id"
    if kind != "number" or (present % 1 != 0).any():
        return None
    counts_rows = present.is_monotonic_increasing and np.ptp(present) < 1.1 * len(present)
    counts_time = TIME_NAME.search(str(column.name)) or present.between(*YEARS).all()
    is_id = ID_NAME.search(str(column.name)) or (counts_rows and not counts_time)
    return "looks like an id" if is_id else None


def leaks_target(column: pd.Series, kind: str, y: np.ndarray, classifier: bool) -> bool:
    """Whether this column alone predicts the target almost perfectly."""
    if kind == "text" or len(y) < MIN_ROWS:
        return False
    target = pd.Series(y, column.index)
    is_ordered = kind in ("number", "date")
    if is_ordered and not classifier:
        ranks = pd.DataFrame({"column": column, "target": target}).dropna().rank()
        return len(ranks) > len(y) / 2 and abs(ranks.corr().iloc[0, 1]) > LEAK_STRENGTH
    if not is_ordered:
        cells = as_labels(column)
    else:
        cells = (column.rank(pct=True) * min(100, len(y) // 5)).round().fillna(-1)
    if cells.nunique() > len(y) / 4:
        return False
    values = pd.get_dummies(target, dtype=float) if classifier else target.to_frame()
    unexplained = (values - values.groupby(cells).transform("mean")).var().sum()
    return bool(unexplained < (1 - LEAK_STRENGTH**2) * values.var().sum())
