"""What kind of problem a target column poses, and how it is scored."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from harness import metrics
from harness.errors import InputError, unknown
from harness.table_reader.cells import MISSING, NAMES
from harness.table_reader.columns import as_labels, as_numbers, kind_of

REGRESSION = ("rmse", "mae", "mse", "r2", "smape")
CLASSIFICATION = ("log_loss", "accuracy", "balanced_accuracy", "auc")
FEW_VALUES = 10
MAX_CLASSES = 100
# One to test on, and three so that every fold of two or more trains on the class.
MIN_CLASS_ROWS = 4
IMBALANCED_SHARE = 0.1


@dataclass(frozen=True)
class Target:
    """The column to predict, and its metric. `classes` is None for regression."""

    name: str
    metric: str
    classes: list[Any] | None

    @classmethod
    def of(cls, column: pd.Series, metric: str | None, declared: str | None = None) -> "Target":
        """Choose regression or classification. `declared` is the column's kind, if given."""
        name, kind, present = str(column.name), kind_of(column), column.dropna()
        if metric not in (None, *REGRESSION, *CLASSIFICATION):
            raise InputError(unknown("metric", metric, REGRESSION + CLASSIFICATION))
        if kind == "date":
            raise InputError(f"the target {name!r} holds dates; it must be numbers or classes")
        distinct = present.nunique() if kind == "number" else as_labels(present).nunique()
        if distinct < 2:
            only = f"is always {present.iloc[0]}" if distinct else "is empty"
            cause = "a constant" if kind == "number" else "a single class"
            raise InputError(f"the target {name!r} {only}: {cause} leaves nothing to predict")
        if metric in REGRESSION and kind != "number":
            raise InputError(f"{metric} needs a target of numbers, and {name!r} holds text")
        is_quantity = kind == "number" and (distinct > 2 or declared == "number")
        if metric in REGRESSION or (metric is None and is_quantity):
            return cls(name, metric or "rmse", None)
        if distinct > MAX_CLASSES:
            raise InputError(f"{name!r} has {distinct:,} classes, over the limit of {MAX_CLASSES}")
        return cls(name, metric or "log_loss", _classes(present))

    @property
    def mode(self) -> str:
        return getattr(metrics, self.metric).mode

    def encode(self, column: pd.Series) -> pd.Series:
        """Convert to numbers or class indices, with NaN for a missing value or unknown class."""
        if self.classes is None:
            return as_numbers(column)
        codes = {label: code for code, label in enumerate(as_labels(pd.Series(self.classes)))}
        return as_labels(column).map(codes).astype(float)

    def other_scores(self, actual: Any, predicted: Any) -> dict[str, float]:
        names = ("rmse", "mae", "r2") if self.classes is None else CLASSIFICATION
        return {name: getattr(metrics, name)(actual, predicted) for name in names}

    def describe(self, y: np.ndarray) -> str:
        """One line for the user on the kind of problem and its metric."""
        if self.classes is None:
            line, values = f"Regression on {self.name!r}, scored by {self.metric}.", len(set(y))
            hint = f" If its {values} values are classes, pass --metric log_loss."
            return line + hint if values <= FEW_VALUES else line
        count, rarest = len(self.classes), np.bincount(y).min() / len(y)
        kind = "Binary" if count == 2 else f"Multi-class ({count} classes)"
        line = f"{kind} classification of {self.name!r}, scored by {self.metric}."
        rare = f" The rarest class is {rarest:.1%} of the rows."
        if marks := [each for each in self.classes if str(each).lower() in MISSING + NAMES]:
            line += f" {marks[0]!r} is a class; if it means missing, leave those cells empty."
        return line + rare if rarest < IMBALANCED_SHARE else line


def _classes(column: pd.Series) -> list[Any]:
    """Each class that has enough rows, in its most common spelling, in order."""
    spellings = column.astype(object).groupby(as_labels(column).to_numpy())
    sizes = spellings.size()
    classes = spellings.agg(lambda rows: rows.mode().iloc[0])[sizes >= MIN_CLASS_ROWS].tolist()
    if len(classes) < 2:
        raise InputError(
            f"{column.name!r} needs two classes with at least {MIN_CLASS_ROWS} rows each, "
            "to fill the folds"
        )
    classes = [int(each) if isinstance(each, float) and each % 1 == 0 else each for each in classes]
    return sorted(classes, key=lambda each: each.casefold() if isinstance(each, str) else each)
