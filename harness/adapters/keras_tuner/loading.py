"""From the data that KerasTuner's `search` takes to a `Dataset`, whose rows can be split."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
from keras import tree
from keras_tuner import HyperParameters

from harness.adapters.keras_tuner.feed import WEIGHT, Feed, join_rows
from harness.adapters.keras_tuner.scorers import CompiledScorer
from harness.adapters.keras_tuner.tf_data import Pipeline, is_tf_dataset, read_rows
from harness.adapters.keras_tuner.trainable import Trainable
from harness.adapters.keras_tuner.validation import GivenRows, LastRows
from harness.errors import InputError
from harness.models.files import crossentropy_kind, output_losses
from harness.splitting.dataset import Dataset, count_rows
from harness.splitting.structured import (
    from_structured,
    is_structured,
    target_and_row_values,
    to_structured,
    with_row_values,
)


def validation_options(fit: Mapping[str, Any], options: Mapping[str, Any]) -> dict[str, Any]:
    """The task options that `validation_data` or `validation_split` in `fit` stand for."""
    chosen: dict[str, Any] = {}
    if fit.get("validation_data") is not None:
        # As in KerasTuner, no model trains on validation_data.
        chosen = {"validation": GivenRows(), "refit_on": options.get("refit_on", "fold")}
    elif fit.get("validation_split"):
        chosen = {"validation": LastRows(fit["validation_split"])}
    if chosen and "validation" in options:
        raise InputError("validation= cannot be combined with validation_data or validation_split")
    return chosen


def loader(
    data: Callable[..., Any],
    fit: Mapping[str, Any],
    trainable: Trainable,
    options: Mapping[str, Any],
) -> Any:
    """The task's loader, which also tells the trainable how to pass the rows to `fit`."""

    @functools.wraps(data)
    def load(**settings: Any) -> Dataset:
        dataset, trainable.feed = _prepare(data(**settings), dict(fit))
        if is_structured(dataset.x) and options.get("preprocess") is not None:
            raise InputError("preprocess= is not supported for a model with several inputs")
        if is_structured(dataset.target) and getattr(options.get("validation"), "stratify", False):
            raise InputError("stratify is not supported for a model with several outputs")
        if isinstance(trainable.scorer, CompiledScorer):
            trainable.scorer.feed = trainable.feed
            return replace(dataset, classes=dataset.classes or _classes(trainable, dataset))
        return dataset

    return load


def _prepare(loaded: Any, fit: dict[str, Any]) -> tuple[Dataset, Feed]:
    dataset, pipeline = _as_dataset(loaded, "data")
    given = fit.pop("validation_data", None)
    target, row_values = target_and_row_values(dataset.y)
    for name in list(fit):
        if fit[name] is not None and (name == WEIGHT or _has_rows(fit[name], dataset.rows)):
            if name in row_values:
                raise InputError(f"{name} is both in the data and in fit=; give it once")
            row_values[name] = _as_table(fit.pop(name), name)
            if (rows := count_rows(row_values[name])) != dataset.rows:
                raise InputError(f"x has {dataset.rows} rows, but {name} has {rows}")
    y_test = dataset.y_test
    if y_test is not None:
        y_test = _with_defaults(y_test, row_values)
    dataset = replace(dataset, y=with_row_values(target, row_values), y_test=y_test)
    if given is None:
        return dataset, Feed(fit, pipeline, pipeline and Pipeline(pipeline.batch_size))
    fit.pop("validation_split", None)  # Keras too lets validation_data win
    held_out, held_out_pipeline = _as_dataset(given, "validation_data")
    weighed = WEIGHT in row_values, WEIGHT in target_and_row_values(held_out.y)[1]
    return _with_validation_rows(dataset, held_out), Feed(
        fit, pipeline, held_out_pipeline, *weighed
    )


def _as_dataset(given: Any, label: str) -> tuple[Dataset, Pipeline | None]:
    given, pipeline = read_rows(given) if is_tf_dataset(given) else (given, None)
    if isinstance(given, Dataset):
        tables = {name: getattr(given, name) for name in ("x", "y", "x_test", "y_test")}
        return replace(
            given, **{name: _as_table(each, name) for name, each in tables.items()}
        ), None
    if not isinstance(given, tuple | list) or len(given) not in (2, 3) or given[1] is None:
        raise InputError(
            f"{label} must be (x, y), (x, y, sample_weight), a Dataset or a tf.data.Dataset; "
            f"a {type(given).__name__} is not supported"
        )
    x, y, *weights = (_as_table(part, label) for part in given if part is not None)
    dataset = Dataset(x, y)
    return replace(dataset, y=with_row_values(y, {WEIGHT: weights[0]} if weights else {})), pipeline


def _as_table(table: Any, label: str) -> Any:
    if is_tf_dataset(table):
        raise InputError(
            f"{label} cannot hold a tf.data.Dataset beside other things. Return it alone, and "
            "pass one for validation as fit={'validation_data': ...}"
        )
    is_ready = isinstance(table, pd.DataFrame | pd.Series) or scipy.sparse.issparse(table)
    return table if table is None or is_ready else np.asarray(to_structured(table))


def _has_rows(value: Any, rows: int) -> bool:
    """Whether an argument of `fit` is an array with a value for each row."""
    return tuple(getattr(value, "shape", ()))[:1] == (rows,)


def _with_defaults(y: Any, row_values: Mapping[str, Any]) -> Any:
    """`y` with ones for each of `row_values` that it lacks."""
    target, own = target_and_row_values(y)

    def ones(values: Any) -> np.ndarray:
        values = np.asarray(values)
        return np.ones((count_rows(target), *values.shape[1:]), values.dtype)

    return with_row_values(target, {name: ones(each) for name, each in row_values.items()} | own)


def _with_validation_rows(dataset: Dataset, held_out: Dataset) -> Dataset:
    if dataset.folds is not None or dataset.times is not None:
        raise InputError("validation_data cannot be combined with a Dataset's folds or times")
    row_values = target_and_row_values(held_out.y)[1] | target_and_row_values(dataset.y)[1]
    groups = None
    if dataset.groups is not None:
        numbers = pd.factorize(np.asarray(dataset.groups), use_na_sentinel=False)[0]
        groups = np.r_[numbers, dataset.rows + np.arange(held_out.rows)]
    try:
        x = join_rows(dataset.x, held_out.x)
        y = join_rows(*(_with_defaults(each.y, row_values) for each in (dataset, held_out)))
    except (TypeError, ValueError) as error:
        raise InputError(f"validation_data is not shaped like the data ({error})") from None
    folds = np.repeat([-1, 0], [dataset.rows, held_out.rows])
    return replace(dataset, x=x, y=y, groups=groups, folds=folds)


def _classes(trainable: Trainable, dataset: Dataset) -> list[int] | None:
    """The class numbers, if the model has one output and picks one class for each row."""
    target = dataset.target
    # A model that cannot be built is reported by the search for its space.
    with contextlib.suppress(Exception):
        model = trainable.build(HyperParameters())
        shapes = tree.map_structure(
            lambda part: (None, *part.shape[1:]), from_structured(dataset.x[:1])
        )
        _, width = model.output_shape if model.built else model.compute_output_shape(shapes)
        kind = None if is_structured(target) else crossentropy_kind(output_losses(model, width)[0])
        if kind == "binary" and width == 1 and np.isin(target, (0, 1)).all():
            return [0, 1]
        if kind == "categorical":
            return list(range(width))
    return None
