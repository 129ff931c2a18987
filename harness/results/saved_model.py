"""Loads a run's winning model with its preprocessing, to predict without Ray."""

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
    """A run's winning model with its preprocessing. `harness.load_model` returns one.

    Args:
        folder: The `model` folder of a run.
        trust: As for `load_model`.

    Attributes:
        model: The fitted scikit-learn estimator or Keras model.
        preprocess: The fitted transformer that is applied before the model, or None.
        card: The contents of model.json, such as the task, config, test score and features.
    """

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
        """Read a table in the way that the training rows were read.

        Args:
            source: A file or a DataFrame.
            copied: Columns to return unparsed as well, such as ids.
            **reading: How to read a file: `encoding`, `decimal`, `dates` and `sheet`.

        Returns:
            The features, ready for `apply`, and the `copied` columns.
        """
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
        """Find the categories that did not occur in training.

        Args:
            x: Features from `read`.

        Returns:
            For each one-hot encoded column that has any, the cells that hold them.
        """
        known = _categories(self.preprocess)
        labels = self.preprocess.simplified(x) if _is_table_encoder(self.preprocess) else x
        unseen = {
            name: x[name][x[name].notna() & ~labels[name].isin(categories)]
            for name, categories in known.items()
        }
        return {name: values for name, values in unseen.items() if len(values)}

    def predict(self, x: Any) -> np.ndarray:
        """Predict a value or a class label for each row.

        Args:
            x: A DataFrame, whose columns are matched by name, or an array with the columns in
                training order. A model that was trained on an array knows no names, and takes
                every table's columns in that order. The saved preprocessing is applied.

        Raises:
            InputError: The rows do not fit the model, or the model failed its scoring check.
        """
        return self._labels(self.outputs(x))

    def predict_table(self, x: Any) -> pd.DataFrame:
        """Predict for each row, and return a table as `harness predict` writes it.

        Args:
            x: As for `predict`.

        Returns:
            The column `prediction`, or `prediction_<target>` for each of several targets. A
            classifier adds `probability_<class>` for each class.
        """
        return self.tabulate(self.outputs(x))

    def tabulate(self, outputs: np.ndarray) -> pd.DataFrame:
        """Turn raw outputs into the table that `predict_table` returns.

        Args:
            outputs: What `outputs` or `apply` returned.
        """
        classes = self.card["classes"]
        if classes:
            shares = np.c_[1 - outputs, outputs] if outputs.ndim == 1 else outputs
            table = pd.DataFrame(shares, columns=[f"probability_{name}" for name in classes])
            return pd.concat([pd.Series(self._labels(outputs), name="prediction"), table], axis=1)
        if outputs.ndim == 1:
            return pd.DataFrame({"prediction": outputs})
        return pd.DataFrame(outputs, columns=self.card["targets"]).add_prefix("prediction_")

    def outputs(self, x: Any) -> np.ndarray:
        """Return the raw outputs: values, or probabilities if the data set named its classes.

        For two classes, there is one probability per row, that of the second class.

        Args:
            x: As for `predict`.
        """
        features = self.card["features"]
        if features is not None:
            with _as_input_error():
                table = x if isinstance(x, pd.DataFrame) else pd.DataFrame(x, columns=[*features])
            x, _ = self.read(table)
        return self.apply(x)

    def apply(self, x: Any) -> np.ndarray:
        """Return the raw outputs, as `outputs` does, for rows that have already been read.

        Args:
            x: Features from `read`.
        """
        if mismatch := self.card.get("scoring_mismatch"):
            raise InputError(
                f"this model's predictions may be wrong: {mismatch}. "
                "The fitted model itself is harness.load_model(run).model."
            )
        if self.card["features"] is None and isinstance(x, pd.DataFrame):
            x = x.to_numpy()
        with _as_input_error():
            x = transform(self.preprocess, x)
            return predictions(self.model, x, probabilities=bool(self.card["classes"]))

    def _labels(self, outputs: np.ndarray) -> np.ndarray:
        if not self.card["classes"]:
            return outputs
        codes = (outputs > 0.5).astype(int) if outputs.ndim == 1 else outputs.argmax(axis=1)
        return np.array(self.card["classes"])[codes]


def upgrade_format_1_card(card: dict[str, Any], preprocess: Any) -> dict[str, Any]:
    """Add the `formats` that a card of format 1 lacks, inferring them from its features' types.

    Format 1 did not record decimal marks or date orders, so those are detected in each new file. It
    read times as UTC, and every marker such as NA as a missing value.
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
    """Return the categories that each column's encoder was fitted on."""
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
def _as_input_error() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"the model cannot take this data: {one_line(error)}") from error


def load_model(run: Any, *, trust: Collection[str] = ()) -> SavedModel:
    """Load a run's winning model, with its preprocessing. This does not start Ray.

    Args:
        run: A `Run`, a run folder, or a copy of its `model` folder.
        trust: The full names of further types that the model's files may load, such as
            "mypackage.MyEncoder". Loading one runs its code, so others are refused.

    Returns:
        The model, ready to `predict`.

    Raises:
        InputError: The run has no saved model, or the model needs a type that is not trusted.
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
    """Return whether the run's folder holds a saved model."""
    return (run.path / "model" / CARD).is_file()
