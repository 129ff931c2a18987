"""Encode a table of numbers, dates, categories and free text as a numeric matrix."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler, TargetEncoder

from harness.estimators.words import word_features
from harness.table_reader.cells import as_arrow
from harness.table_reader.columns import as_dates, as_labels, as_numbers, kind_of
from harness.table_reader.numerals import read_numbers

DAY = pd.Timedelta(days=1)
DATE_PARTS = {"month": "month", "weekday": "day_of_week", "hour": "hour"}
RANGE = "^(.*?[0-9][^ ]*?) ?(?:-|\N{EN DASH}|to) ?([^ ]*[0-9].*)$"
FEW_CODES = 30


class TableEncoder(TransformerMixin, BaseEstimator):
    """Encodes each column of a DataFrame by its kind, which `kinds` gives or `fit` works out.

    - A number keeps its name. With `scale`, gaps are filled and flagged, and it is standardised.
    - A date gives the days since 1970, and its month, weekday and hour.
    - A category is coded 1-of-C, or 1-of-(C-1) with `drop_first`; one never seen is all zeros.
      Past `max_categories`, the rarest share a column, and `mean_target` adds each one's mean.
    - A text gives its length and whether it holds a link, and `words` topics from its words.
    - A mixed column gives its numbers, read with its mark in `decimals`, and a category of its
      other cells. If its numbers could be codes, they are part of the category too.
    """

    # For an encoder that was saved before it had this parameter.
    decimals: dict[str, str] | None = None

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
        decimals: dict[str, str] | None = None,
    ) -> None:
        self.kinds, self.scale, self.drop_first = kinds, scale, drop_first
        self.max_categories, self.mean_target = max_categories, mean_target
        self.words, self.classifier, self.decimals = words, classifier, decimals

    def fit(self, x: pd.DataFrame, y: Any = None) -> "TableEncoder":
        self.fit_transform(x, y)
        return self

    def fit_transform(self, x: pd.DataFrame, y: Any = None, **options: Any) -> np.ndarray:
        self.kinds_ = self.kinds or {name: kind_of(x[name]) for name in x}
        self.coded_ = [name for name in self._named("mixed") if self._holds_codes(x[name])]
        table = self.simplified(x)
        self.columns_ = ColumnTransformer(self._steps(table), sparse_threshold=0)
        return self.columns_.fit_transform(table, y).astype("float32")

    def transform(self, x: pd.DataFrame) -> np.ndarray:
        return self.columns_.transform(self.simplified(x)).astype("float32")

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        names = self.columns_.get_feature_names_out()
        return np.array([name.removeprefix("numbers__") for name in names], dtype=object)

    def simplified(self, x: pd.DataFrame) -> pd.DataFrame:
        """Convert numbers and dates to float columns, and categories and texts to strings."""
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
            elif kind == "mixed":
                numbers, middles = self._numbers_in(x[name])
                columns[f"{name}: number"] = as_numbers(numbers.fillna(middles))
                labels = as_labels(x[name])
                codes = as_labels(labels.str.replace(",", ".")) if name in self.coded_ else ""
                columns[name] = labels.mask(numbers.notna(), codes)
            else:
                text = x[name].astype("str").fillna("").str.normalize("NFC")
                columns[name] = text = text.str.replace("\r\n", "\n")
                columns[f"{name}: length"] = text.str.len().astype(float)
                columns[f"{name}: link"] = text.str.contains("(?i)https?://").astype(float)
        return pd.DataFrame(columns)

    def _named(self, *kinds: str) -> list[str]:
        return [name for name, kind in self.kinds_.items() if kind in kinds]

    def _numbers_in(self, column: pd.Series) -> tuple[pd.Series, pd.Series]:
        """The number in each cell that is one, and the middle of each that is a range."""
        decimal, text = (self.decimals or {}).get(str(column.name), "."), column.astype("str")
        ends = (text.str.replace(RANGE, end, regex=True) for end in (r"\1", r"\2"))
        numbers, low, high = (read_numbers(as_arrow(each), decimal) for each in (text, *ends))
        middles = np.where(low <= high, (low + high) / 2, np.nan)
        return pd.Series(numbers, column.index), pd.Series(middles, column.index)

    def _holds_codes(self, column: pd.Series) -> bool:
        """Whether the numbers are few, or two such as 4.1 and 4.10 differ only in spelling."""
        numbers, _ = self._numbers_in(column)
        spellings = as_labels(column)[numbers.notna()].nunique()
        return spellings <= FEW_CODES or spellings > numbers.nunique()

    def _steps(self, table: pd.DataFrame) -> list[tuple[str, Any, Any]]:
        categories = self._named("category", "mixed")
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
        varied = [name for name in categories if table[name].nunique() > limit]
        means = TargetEncoder(
            target_type="auto" if self.classifier else "continuous",
            cv=KFold(5, shuffle=True, random_state=0),
        )
        texts = enumerate(self._named("text") if self.words else [])
        return [
            ("numbers", numbers, list(table.select_dtypes("number"))),
            ("is", one_hot, categories),
            ("mean", make_pipeline(means, StandardScaler()), varied if self.mean_target else []),
            *((f"words{n}", word_features(table[name], self.words), name) for n, name in texts),
        ]
