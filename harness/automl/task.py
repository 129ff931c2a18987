"""Build the task for a table: its model families, encoders and validation."""

from typing import Any

import numpy as np

from harness import metrics
from harness.automl.families import FAMILIES, GRACE_PERIOD, MAX_STEPS, NETWORKS, Trainer, space_of
from harness.automl.profile import Profile, profile_table
from harness.definition.task import Task, task
from harness.errors import InputError, unknown
from harness.estimators.encoding import TableEncoder
from harness.estimators.monotone import response_curves
from harness.splitting.validation import Holdout, KFold, TimeFolds, Validation
from harness.table_reader.columns import Names, split_names

HOLDOUT_ROWS = 15_000
TRIALS = 40
# One-hot columns per category: boosting also has the mean target, and needs fewer.
MAX_CATEGORIES = {"boosting": 8, "dense": 64}
TOPICS = 16


def task_and_profile(name: str, models: Names = None, **arguments: Any) -> tuple[Task, Profile]:
    """Profile a table and build its task. `arguments` are those of `profile_table`."""
    profile = profile_table(**arguments)
    target, rows = profile.target, profile.dataset.rows
    families, validation = _families(models, bool(profile.monotonicity)), _validation(profile)
    profile.decisions.append(f"Comparing {', '.join(families)} by {validation}.")

    shared: dict[str, Any] = {"kinds": profile.kinds, "mean_target": True, "words": TOPICS}
    shared["classifier"] = bool(target.classes)
    mixed = [name for name, kind in profile.kinds.items() if kind == "mixed"]
    shared["decimals"] = {name: profile.formats[name].decimal or "." for name in mixed}
    dense = TableEncoder(max_categories=MAX_CATEGORIES["dense"], **shared)
    for_trees = TableEncoder(max_categories=MAX_CATEGORIES["boosting"], scale=False, **shared)
    define = task(
        name=name,
        space=space_of(families, rows),
        metric=target.metric,
        mode=target.mode,
        data=lambda: profile.dataset,
        validation=validation,
        preprocess={family: for_trees if family == "boosting" else dense for family in FAMILIES},
        scorer=getattr(metrics, target.metric),
        extra_scorer=target.other_scores,
        refit_on="all",
        family="family",
        deterministic=["dummy", "linear"],
        max_steps=MAX_STEPS,
        grace_period=GRACE_PERIOD,
        patience=5,
        trials=TRIALS,
        seeds=3,
        finalists=2,
        pack_size=4,
        gpus=None if set(families) & set(NETWORKS) else 0,
        summarize=response_curves(list(profile.monotonicity)) if profile.monotonicity else None,
    )
    return define(Trainer(len(target.classes or []), profile.monotonicity, rows).train), profile


def _families(models: Names, constrained: bool) -> list[str]:
    excluded = "mlp" if constrained else "monotone"
    chosen = split_names(models) or [family for family in FAMILIES if family != excluded]
    if strange := [family for family in chosen if family not in FAMILIES]:
        raise InputError(unknown("model", strange[0], FAMILIES))
    if excluded in chosen:
        cause = "cannot obey" if constrained else "needs"
        raise InputError(f"{excluded} {cause} --increasing or --decreasing")
    return list(dict.fromkeys(chosen))


def _validation(profile: Profile) -> Validation:
    data, stratify = profile.dataset, bool(profile.target.classes)
    if data.times is not None:
        return TimeFolds(3 if data.rows < HOLDOUT_ROWS else 2)
    if data.rows >= HOLDOUT_ROWS:
        return Holdout(0.2, stratify)
    scarcest = np.bincount(data.y).min() if stratify else data.rows
    return KFold(int(np.clip(scarcest * 0.8 - 0.5, 2, 5)), stratify)
