"""From a split's rows to the arguments of `fit`, in the form in which the user gave the data."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from harness.adapters.keras_tuner.tf_data import Pipeline
from harness.splitting.dataset import Split, count_rows
from harness.splitting.structured import from_structured, target_and_row_values

WEIGHT = "sample_weight"


@dataclass(frozen=True)
class Feed:
    """What the loader learned about the data. `arguments` are those of `fit` that hold no rows."""

    arguments: dict[str, Any] = field(default_factory=dict)
    pipeline: Pipeline | None = None
    validation_pipeline: Pipeline | None = None
    weighs_training: bool = True
    weighs_validation: bool = True

    def fit_arguments(self, split: Split, seed: int) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The positional and the keyword arguments."""
        keywords, x, y = dict(self.arguments), split.x_train, split.y_train
        if (share := keywords.pop("validation_split", None)) and not self.pipeline:
            # A custom fit may change x before Keras splits it, so Keras has to do the splitting.
            x, y = join_rows(x, split.x_val), join_rows(y, split.y_val)
            rows, training_rows = count_rows(x), count_rows(split.x_train)
            if math.floor(rows * (1.0 - share)) != training_rows:
                share = 1 - (training_rows + 0.5) / rows
            keywords["validation_split"] = share
        elif split.x_val is not None:
            held_out = from_structured(split.x_val), *self.validation_targets(split.y_val)
            pipeline = self.validation_pipeline
            keywords["validation_data"] = pipeline.serve(held_out, seed) if pipeline else held_out
        target, row_values = target_and_row_values(y)
        keywords |= {name: from_structured(values) for name, values in row_values.items()}
        if not self.weighs_training:
            keywords.pop(WEIGHT, None)
        parts = from_structured(x), from_structured(target)
        if not self.pipeline:
            return parts, keywords
        weights = [keywords.pop(WEIGHT)] if WEIGHT in keywords else []
        return (self.pipeline.serve((*parts, *weights), seed),), keywords

    def validation_targets(self, y: Any) -> tuple[Any, ...]:
        """The targets of held-out rows, and their weights if those count."""
        target, row_values = target_and_row_values(y)
        weights = [row_values[WEIGHT]] if WEIGHT in row_values and self.weighs_validation else []
        return tuple(map(from_structured, [target, *weights]))


def join_rows(first: Any, second: Any) -> Any:
    if scipy.sparse.issparse(first):
        return scipy.sparse.vstack([first, second], format="csr")
    if isinstance(first, pd.DataFrame) and not isinstance(second, pd.DataFrame):
        second = pd.DataFrame(second, columns=first.columns)
    if isinstance(first, pd.DataFrame | pd.Series) and isinstance(second, type(first)):
        # Keras reads columns by position, whatever their names.
        named = second if second.ndim == 1 else second.set_axis(first.columns, axis=1)
        return pd.concat([first, named], ignore_index=True)
    return np.concatenate([first, second])
