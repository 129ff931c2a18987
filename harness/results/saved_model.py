"""The winner with its preprocessing, ready to predict without Ray."""

import json
import os
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from harness.data.columns import as_numbers, select_columns
from harness.data.dataset import transform
from harness.errors import InputError, one_line
from harness.results.model_files import from_skops, model_from_files, predictions

CARD, PREPROCESS_FILE = "model.json", "preprocess.skops"


class SavedModel:
    """`card` says what it is. `preprocess` and `model` are the fitted objects themselves."""

    def __init__(self, folder: Path, trust: Collection[str] = ()) -> None:
        self.card: dict[str, Any] = json.loads((folder / CARD).read_bytes())
        has_preprocess = (folder / PREPROCESS_FILE).exists()
        self.preprocess: Any = (
            from_skops(folder / PREPROCESS_FILE, trust) if has_preprocess else None
        )
        self.model = model_from_files(folder, trust)

    def predict(self, x: Any) -> np.ndarray:
        """Values, or class labels. A DataFrame's columns are matched by name."""
        return self._labels(self.outputs(x))

    def predict_table(self, x: Any) -> pd.DataFrame:
        """`prediction`, one per target if there are several, and each class's probability."""
        outputs, classes = self.outputs(x), self.card["classes"]
        if classes:
            shares = np.c_[1 - outputs, outputs] if outputs.ndim == 1 else outputs
            table = pd.DataFrame(shares, columns=[f"probability_{name}" for name in classes])
            return pd.concat([pd.Series(self._labels(outputs), name="prediction"), table], axis=1)
        if outputs.ndim == 1:
            return pd.DataFrame({"prediction": outputs})
        return pd.DataFrame(outputs, columns=self.card["targets"]).add_prefix("prediction_")

    def outputs(self, x: Any) -> np.ndarray:
        """Values, or probabilities if the data set named its classes."""
        try:
            x = transform(self.preprocess, self._as_trained(x))
            return predictions(self.model, x, probabilities=bool(self.card["classes"]))
        except InputError:
            raise
        except (ValueError, TypeError) as error:
            raise InputError(f"the model cannot take this data: {one_line(error)}") from error

    def _as_trained(self, x: Any) -> Any:
        features = self.card["features"]
        if features is None:
            return x.to_numpy() if isinstance(x, pd.DataFrame) else x
        table = x if isinstance(x, pd.DataFrame) else pd.DataFrame(x, columns=list(features))
        table = select_columns(table, list(features))
        numeric = {
            name: as_numbers(table[name]).astype(dtype)
            for name, dtype in features.items()
            if dtype.startswith("float")
        }
        return pd.DataFrame({name: numeric.get(name, table[name]) for name in table})

    def _labels(self, outputs: np.ndarray) -> np.ndarray:
        if not self.card["classes"]:
            return outputs
        codes = (outputs > 0.5).astype(int) if outputs.ndim == 1 else outputs.argmax(axis=1)
        return np.array(self.card["classes"])[codes]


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
