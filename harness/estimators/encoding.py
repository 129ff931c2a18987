"""A table of numbers, dates, categories and free text, as a matrix."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

from harness.data.columns import as_dates, as_labels, as_numbers, kind_of
from harness.estimators.words import word_features

DAY = pd.Timedelta(days=1)
DATE_PARTS = {"month": "month", "weekday": "day_of_week", "hour": "hour"}


class TableEncoder(TransformerMixin, BaseEstimator):
    """Each column is encoded by its kind, which `kinds` gives or `fit` works out.

    - A number keeps its name. With `scale`, gaps are filled and flagged, and it is standardised.
    - A date gives the days since 1970, and its month, weekday and hour.
    - A category is coded 1-of-C, or 1-of-(C-1) with `drop_first`; one never seen is all zeros.
      Past `max_categories`, the rarest share a column, and `mean_target` adds each one's mean.
    - A text gives its length and whether it holds a link, and `words` topics from its words.
    """

    def __init__(
        self,
        *,
        kinds: dict[str, str] | None = None,
        scale: bool = True,
        drop_first: bool = False,
        max_categories: int | None = None,
        mean_target: bool = False,
        words: int = 0,
        classifier: bool = False,
    ) -> None:
        self.kinds, self.scale, self.drop_first = kinds, scale, drop_first
        self.max_categories, self.mean_target = max_categories, mean_target
        self.words, self.classifier = words, classifier

    def fit(self, x: pd.DataFrame, y: Any = None) -> "TableEncoder":
        self.fit_transform(x, y)
        return self

    def fit_transform(self, x: pd.DataFrame, y: Any = None, **options: Any) -> np.ndarray:
        self.kinds_ = self.kinds or {name: kind_of(x[name]) for name in x}
        table = self._simplified(x)
        self.columns_ = ColumnTransformer(self._steps(table), sparse_threshold=0)
        return self.columns_.fit_transform(table, y).astype("float32")

    def transform(self, x: pd.DataFrame) -> np.ndarray:
        return self.columns_.transform(self._simplified(x)).astype("float32")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        names = self.columns_.get_feature_names_out()
        return np.array([name.removeprefix("numbers__") for name in names], dtype=object)

    def _simplified(self, x: pd.DataFrame) -> pd.DataFrame:
        """Numbers as floats, and categories and texts as strings."""
        columns = {}
        for name, kind in self.kinds_.items():
            if kind == "number":
                columns[name] = as_numbers(x[name])
            elif kind == "date":
                dates = as_dates(x[name])
                columns[f"{name}: day"] = (dates - pd.Timestamp(0)) / DAY
                for part, field in DATE_PARTS.items():
                    columns[f"{name}: {part}"] = getattr(dates.dt, field).astype(float)
            elif kind == "category":
                columns[name] = as_labels(x[name])
            else:
                columns[name] = text = x[name].astype("str").fillna("")
                columns[f"{name}: length"] = text.str.len().astype(float)
                columns[f"{name}: link"] = text.str.contains("(?i)https?://").astype(float)
        return pd.DataFrame(columns)

    def _steps(self, table: pd.DataFrame) -> list[tuple[str, Any, Any]]:
        def named(kind: str) -> list[str]:
            return [name for name, its_kind in self.kinds_.items() if its_kind == kind]

        fill = SimpleImputer(strategy="median", add_indicator=True, keep_empty_features=True)
        numbers = make_pipeline(fill, StandardScaler()) if self.scale else "passthrough"
        one_hot = OneHotEncoder(
            drop="first" if self.drop_first else None,
            handle_unknown="ignore",
            max_categories=self.max_categories,
            sparse_output=False,
            dtype="float32",
        )
        limit = self.max_categories or len(table)
        varied = [name for name in named("category") if table[name].nunique() > limit]
        means = TargetEncoder(
            target_type="auto" if self.classifier else "continuous",
            cv=KFold(5, shuffle=True, random_state=0),
        )
        texts = enumerate(named("text") if self.words else [])
        return [
            ("numbers", numbers, list(table.select_dtypes("number"))),
            ("is", one_hot, named("category")),
            ("mean", make_pipeline(means, StandardScaler()), varied if self.mean_target else []),
            *((f"words{n}", word_features(table[name], self.words), name) for n, name in texts),
        ]
