"""Loading and applying saved Keras models."""

from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import ops

from harness.models.tensors import as_matrix

BATCH = 4096


def load_keras_model(path: Path) -> keras.Model:
    """Safe mode refuses a file that holds code."""
    return keras.saving.load_model(path, compile=False, safe_mode=True)


def keras_outputs(model: keras.Model, x: Any) -> np.ndarray:
    """As `predict` gives them, without its cost of tracing each new model."""
    rows = x if isinstance(x, np.ndarray) and x.ndim > 2 else as_matrix(x)
    batches = (rows[start : start + BATCH] for start in range(0, len(rows), BATCH))
    return np.concatenate([ops.convert_to_numpy(model(batch, training=False)) for batch in batches])
