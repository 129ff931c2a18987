"""Saves, loads and applies fitted models. Files are `.keras` or skops, and never pickles."""

import os
import sys
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np

from harness.errors import InputError
from harness.terminal import native_stderr_hidden

KERAS_FILE, SKOPS_FILE = "model.keras", "model.skops"
# Beyond what skops trusts by itself: the plain containers that common models are made of.
TRUSTED = (
    "numpy.dtype",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    "sklearn.model_selection._split.KFold",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.tree._tree.Tree",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "harness.estimators.trees.Tree",
    "harness.estimators.encoding.TableEncoder",
)


def predictions(model: Any, x: Any, probabilities: bool = False) -> np.ndarray:
    """Return a model's predictions for `x`, as a flat array if it has one output.

    With `probabilities` and two classes, return the probability of the second.
    """
    if _is_keras(model):
        from harness.models.files import keras_outputs

        outputs = keras_outputs(model, x, probabilities)
    elif probabilities and hasattr(model, "predict_proba"):
        outputs = np.asarray(model.predict_proba(x))
        outputs = outputs[:, 1] if outputs.shape[1] == 2 else outputs
    elif probabilities and hasattr(model, "decision_function"):
        # Not calibrated, but in the right order, which is all that accuracy and AUC need.
        from scipy.special import expit, softmax

        margins = np.asarray(model.decision_function(x))
        outputs = expit(margins) if margins.ndim == 1 else softmax(margins, axis=1)
    else:
        outputs = np.asarray(model.predict(x))
    return outputs[:, 0] if outputs.shape[1:] == (1,) else outputs


def model_to_files(model: Any) -> dict[str, bytes]:
    """Serialize a model, and return its files by name."""
    if not _is_keras(model):
        return {SKOPS_FILE: to_skops(model)}
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, KERAS_FILE))
        return {KERAS_FILE: Path(folder, KERAS_FILE).read_bytes()}


def model_from_files(folder: Path, trust: Collection[str]) -> Any:
    if not (folder / KERAS_FILE).exists():
        return from_skops(folder / SKOPS_FILE, trust)
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")  # hides TensorFlow's hardware notices
    with native_stderr_hidden():  # some notices are printed at import, whatever the level
        from harness.models.files import load_keras_model

    return load_keras_model(folder / KERAS_FILE)


def to_skops(estimator: Any) -> bytes:
    import skops.io

    return skops.io.dumps(estimator)


def from_skops(path: Path, trust: Collection[str]) -> Any:
    """Load a skops file, refusing any type that is not in `TRUSTED` or `trust`."""
    import skops.io

    types = skops.io.get_untrusted_types(file=path)
    if foreign := [name for name in types if name not in (*TRUSTED, *trust)]:
        raise InputError(
            f"{path} would run code from {', '.join(foreign)}. "
            f"If you trust where it came from, pass --trust {' --trust '.join(foreign)}, "
            f"or from Python trust={foreign}."
        )
    return skops.io.load(path, trusted=types)


def _is_keras(model: Any) -> bool:
    return "keras" in sys.modules and isinstance(model, sys.modules["keras"].Model)
