"""The winner with its preprocessing, ready to predict without Ray."""

import contextlib
import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.errors import InputError, one_line
from harness.results.model_files import from_skops, model_from_files, predictions
from harness.results.publishing import CARD
from harness.splitting.dataset import transform
from harness.table_reader.columns import Names, as_numbers, select_columns
from harness.table_reader.formats import ColumnFormat, describe_formats, format_of, formats_from
from harness.table_reader.reading import TableSource, read_like_training

PREPROCESS_FILE = "preprocess.skops"


class SavedModel:
    """`card` says what it is. `preprocess` and `model` are the fitted objects themselves."""

    def __init__(self, folder: Path, trust: Collection[str] = ()) -> None:
        has_preprocess = (folder / PREPROCESS_FILE).exists()
        self.preprocess: Any = (
            from_skops(folder / PREPROCESS_FILE, trust) if has_preprocess else None
        )
        self.model = model_from_files(folder, trust)
        self.card = upgrade_format_1_card(json.loads((folder / CARD).read_bytes()), self.preprocess)

    def read(
        self, source: TableSource, copied: Names = None, **reading: Any
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The features, read as the training rows were, and the `copied` columns as written."""
        features, formats = self.card["features"], formats_from(self.card["formats"])
        table, copies = read_like_training(source, formats, features, copied=copied, **reading)
        if features is None:
            return table, copies
        columns = dict(table.items())
        if isinstance(source, pd.DataFrame):  # values that no file holds, such as lists
            as_given = select_columns(source, [name for name in features if name not in formats])
            columns |= dict(as_given.reset_index(drop=True).items())
        return pd.DataFrame(
            {n: _as_type(columns[n], dtype) for n, dtype in features.items()}
        ), copies

    def unseen_categories(self, x: pd.DataFrame) -> dict[str, pd.Series]:
        """For each one-hot column of rows from `read`, the values that training did not have."""
        known = _categories(self.preprocess)
        labels = self.preprocess.simplified(x) if _is_table_encoder(self.preprocess) else x
        unseen = {
            name: x[name][x[name].notna() & ~labels[name].isin(categories)]
            for name, categories in known.items()
        }
        return {name: values for name, values in unseen.items() if len(values)}

    def predict(self, x: Any) -> np.ndarray:
        """Values, or class labels. A DataFrame's columns are matched by name."""
        return self._labels(self.outputs(x))

    def predict_table(self, x: Any) -> pd.DataFrame:
        """`prediction`, one per target if there are several, and each class's probability."""
        return self.tabulate(self.outputs(x))

    def tabulate(self, outputs: np.ndarray) -> pd.DataFrame:
        classes = self.card["classes"]
        if classes:
            shares = np.c_[1 - outputs, outputs] if outputs.ndim == 1 else outputs
            table = pd.DataFrame(shares, columns=[f"probability_{name}" for name in classes])
            return pd.concat([pd.Series(self._labels(outputs), name="prediction"), table], axis=1)
        if outputs.ndim == 1:
            return pd.DataFrame({"prediction": outputs})
        return pd.DataFrame(outputs, columns=self.card["targets"]).add_prefix("prediction_")

    def outputs(self, x: Any) -> np.ndarray:
        """Values, or probabilities if the data set named its classes."""
        features = self.card["features"]
        if features is not None:
            with _blaming_the_data():
                table = x if isinstance(x, pd.DataFrame) else pd.DataFrame(x, columns=[*features])
            x, _ = self.read(table)
        return self.apply(x)

    def apply(self, x: Any) -> np.ndarray:
        """`outputs` for rows that come from `read`."""
        if mismatch := self.card.get("scoring_mismatch"):
            raise InputError(
                f"this model's predictions may be wrong: {mismatch}. "
                "The fitted model itself is harness.load_model(run).model."
            )
        if self.card["features"] is None and isinstance(x, pd.DataFrame):
            x = x.to_numpy()
        with _blaming_the_data():
            x = transform(self.preprocess, x)
            return predictions(self.model, x, probabilities=bool(self.card["classes"]))

    def _labels(self, outputs: np.ndarray) -> np.ndarray:
        if not self.card["classes"]:
            return outputs
        codes = (outputs > 0.5).astype(int) if outputs.ndim == 1 else outputs.argmax(axis=1)
        return np.array(self.card["classes"])[codes]


def upgrade_format_1_card(card: dict[str, Any], preprocess: Any) -> dict[str, Any]:
    """Add the `formats` that a card of format 1 lacks, as far as its features' types show them.

    Its decimal marks and date orders are lost, so each new file has to show its own. It took
    times in UTC, and every mark such as NA for a missing value.
    """
    if "formats" in card:
        return card
    formats, categories = {}, {} if _is_table_encoder(preprocess) else _categories(preprocess)
    for name, dtype in (card["features"] or {}).items():
        if dtype.startswith("float"):
            formats[name] = ColumnFormat("number")
        elif dtype.startswith("datetime"):
            keeps_zone = "," in dtype and not _is_table_encoder(preprocess)
            formats[name] = ColumnFormat("date", zone=None if keeps_zone else "UTC")
        elif dtype.startswith("bool"):
            formats[name] = ColumnFormat("boolean")
        elif name in categories and (implied := format_of(pd.Series(categories[name].tolist()))):
            formats[name] = implied
        elif dtype.startswith("str") or _is_table_encoder(preprocess):
            formats[name] = ColumnFormat("text", names=())
    return card | {"formats": describe_formats(formats)}


def _is_table_encoder(preprocess: Any) -> bool:
    return hasattr(preprocess, "simplified")


def _categories(preprocess: Any) -> dict[str, np.ndarray]:
    """The categories that an encoder, or the encoders in a `ColumnTransformer`, were fitted on."""
    steps = preprocess.columns_ if _is_table_encoder(preprocess) else preprocess
    return {
        name: categories
        for step in getattr(steps, "named_transformers_", {None: steps}).values()
        if hasattr(step, "categories_") and hasattr(step, "feature_names_in_")
        for name, categories in zip(step.feature_names_in_, step.categories_, strict=True)
    }


def _as_type(column: pd.Series, dtype: str) -> pd.Series:
    if dtype.startswith("float"):
        return as_numbers(column).astype(dtype)
    if dtype.startswith("datetime") and "," not in dtype:  # it had no time zone
        return column.dt.tz_localize(None)
    return column.astype("category") if dtype == "category" else column


@contextlib.contextmanager
def _blaming_the_data() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"the model cannot take this data: {one_line(error)}") from error


def load_model(run: Any, *, trust: Collection[str] = ()) -> SavedModel:
    """The winner of a run, from the run, its folder, or a copy of its model folder.

    `trust` names the classes of your own that a skops file may load.
    """
    path = Path(run if isinstance(run, str | os.PathLike) else run.path).expanduser()
    for folder in (path / "model", path):
        if (folder / CARD).is_file():
            return SavedModel(folder, trust)
    raise InputError(
        f"{path} has no saved model. If it was interrupted, finish it with `harness resume`. "
        "A task of your own saves one only if it has scorer=."
    )


def has_model(run: Any) -> bool:
    return (run.path / "model" / CARD).is_file()
