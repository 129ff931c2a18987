"""The rows that a finalist is refitted on, and the probe that chooses them.

A refit on all training rows has no rows left to validate on, so the trainable gets a sample of its
training rows instead. That would mislead one that stops early. The probe finds such a trainable:
it trains each finalist twice on one fold, once with the fold's validation rows and once with a
sample of its training rows. If the two models differ, the refit trains on that fold.
"""

import contextlib
import json
import sqlite3
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from harness.definition.plan import Plan
from harness.execution.messages import TestRows, TrainingSpec
from harness.protocol.specs import confirm_spec
from harness.results.bootstrap import time_blocks
from harness.results.final import reruns_table
from harness.splitting.dataset import Split, count_rows, take_rows, transform
from harness.splitting.splits import make_splits, preprocessed
from harness.splitting.validation import TimeFolds
from harness.trials.records import PROBE, Status

ALL, FOLD, FOLD_WITH_SAMPLE = "all", "fold", "fold with sample"
PROBE_ROWS = (FOLD, FOLD_WITH_SAMPLE)
SAMPLE_ROWS = 256
# A target with at most this many values may be classes, and a scorer may need every one.
MAX_CLASSES = 1000

Key = tuple[Any, str]  # a way of preprocessing, and which rows


class RefitRows:
    """Builds the specs of the probe and the refit, fitting each preprocessor once."""

    def __init__(self, plan: Plan) -> None:
        assert plan.dataset is not None
        self._plan, self._data = plan, plan.dataset
        self._prepared: dict[Key, tuple[Split, Any]] = {}

    def probe_spec(self, split_keys: Collection[Any]) -> TrainingSpec:
        """Its workers report each model's predictions for some of the fold's validation rows."""
        keys = [(split_key, rows) for split_key in split_keys for rows in PROBE_ROWS]
        probed = {key: _sample(self._prepare((key[0], FOLD))[0].x_val) for key in keys}
        return replace(self._spec(keys), probe_rows=probed)

    def refit_spec(self, keys: Collection[Key]) -> TrainingSpec:
        x_test = {key: transform(self.preprocessor(key), self._data.x_test) for key in keys}
        return replace(
            self._spec(keys), test=TestRows(x_test, self._data.y_test, test_groups(self._plan))
        )

    def preprocessor(self, key: Key) -> Any:
        return self._prepare(key)[1]

    def _spec(self, keys: Collection[Key]) -> TrainingSpec:
        splits = {key: [self._prepare(key)[0]] for key in keys}
        # A refit is scored at its last step, which validation chose, and never at its best.
        return replace(
            confirm_spec(self._plan), splits=splits, patience=None, scores_last_step=True
        )

    @cached_property
    def _fold(self) -> Split:
        """The last fold, which for rows in time order is the latest and the largest."""
        plan = self._plan
        return make_splits(self._data, plan.task.validation, plan.options.seed)[-1]

    def _prepare(self, key: Key) -> tuple[Split, Any]:
        if key not in self._prepared:
            split_key, rows = key
            if rows == FOLD_WITH_SAMPLE:
                split, fitted = self._prepare((split_key, FOLD))
                self._prepared[key] = _validating_on_sample(split), fitted
            else:
                raw = self._fold if rows == FOLD else Split(self._data.x, self._data.y, None, None)
                split, fitted = preprocessed(
                    replace(raw, refit=True), self._plan.preprocessor(split_key)
                )
                self._prepared[key] = (
                    split if rows == FOLD else _validating_on_sample(split),
                    fitted,
                )
        return self._prepared[key]


def rows_to_refit_on(plan: Plan, db: sqlite3.Connection, trial_id: int) -> str:
    """`ALL` if the task says so or the probe gave equal models, and otherwise `FOLD`."""
    if plan.task.refit_on != "auto":
        return plan.task.refit_on
    probes = reruns_table(db, PROBE).query("trial_id == @trial_id")
    # After a failed scoring check, the refit repeats that check on real validation rows.
    tests = probes.loc[(probes["status"] == Status.COMPLETED) & probes["error"].isna(), "test"]
    if len(tests) < len(PROBE_ROWS):
        return FOLD
    first, second = (json.loads(test)["predictions"] for test in tests)
    return ALL if all(map(_are_equal, map(np.array, first), map(np.array, second))) else FOLD


def _are_equal(first: np.ndarray, second: np.ndarray) -> bool:
    if first.dtype.kind == second.dtype.kind == "f" and first.shape == second.shape:
        # Threads may add in any order, so equal fits can differ by rounding.
        return np.allclose(first, second, rtol=0, atol=1e-5 * first.std())
    return np.array_equal(first, second)


def test_groups(plan: Plan) -> Any:
    """What the bootstrap draws whole: groups, blocks of time, or with None single rows."""
    data = plan.dataset
    assert data is not None
    if data.groups_test is not None or not isinstance(plan.task.validation, TimeFolds):
        return data.groups_test
    return time_blocks(
        range(count_rows(data.y_test)) if data.times_test is None else data.times_test
    )


def _sample_rows(table: Any) -> np.ndarray:
    rows = count_rows(table)
    return np.arange(0, rows, max(1, rows // SAMPLE_ROWS))


def _sample(table: Any) -> Any:
    return take_rows(table, _sample_rows(table))


def _validating_on_sample(split: Split) -> Split:
    rows, y = _sample_rows(split.y_train), split.y_train
    if isinstance(y, list) or getattr(y, "ndim", None) == 1:
        with contextlib.suppress(TypeError):  # targets that cannot be hashed are no classes
            first_of_each = np.flatnonzero(~pd.Series(y).duplicated())
            if len(first_of_each) <= MAX_CLASSES:
                rows = np.union1d(rows, first_of_each)
    x_val, y_val = take_rows(split.x_train, rows), take_rows(y, rows)
    return replace(split, x_val=x_val, y_val=y_val, rows=np.array([], int), _cache={})
