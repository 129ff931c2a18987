"""One training epoch of one network on one core, after compiling."""

import os
from typing import Any

import numpy as np

import harness
from benchmarks.timing import median_seconds
from harness.datasets import blog_feedback

CONFIG: dict[str, Any] = {
    "units": 24,
    "n_layers": 2,
    "activation": "elu",
    "learning_rate": 0.003,
    "weight_decay": 0.1,
    "dropout": 0.2,
    "decay_rate": 1.0,
}
BATCH_SIZE, MONOTONE = 256, len(blog_feedback.MONOTONE_FEATURES)
TUNED = {"jit_compile": True, "steps_per_execution": 32}
FIT_OPTIONS: list[dict[str, Any]] = [
    {"jit_compile": False},
    {"jit_compile": False, "steps_per_execution": 32},
    TUNED,
]
# Rows, columns and units of tables with no two-valued column, which would be quicker.
DENSE = [(100_000, 12, 24), (30_000, 60, 19), (20_000, 276, 24), (8000, 1000, 37)]


def pack_of(x: np.ndarray, y: np.ndarray, config: dict[str, Any], members: int = 1) -> Any:
    from harness.models import NetworkPack

    return NetworkPack(
        [harness.Config(config, number, number) for number in range(members)],
        harness.Split(x, y, x[:1], y[:1]),
        monotonicity=dict.fromkeys(range(MONOTONE), 1),
        batch_size=BATCH_SIZE,
    )


def quickest_fit_seconds(x: np.ndarray, y: np.ndarray, config: dict[str, Any]) -> float:
    from benchmarks.peers.keras_fit import fit_seconds, fused_model

    models = (fused_model(config, x.shape[1], **options) for options in FIT_OPTIONS)
    return min(fit_seconds(model, x, y, BATCH_SIZE) for model in models)


def blog() -> tuple[np.ndarray, np.ndarray]:
    table = blog_feedback.load_as_published()
    return table.x.to_numpy("float32"), table.y


def _compare(name: str, x: np.ndarray, y: np.ndarray, config: dict[str, Any]) -> float:
    ours = median_seconds(pack_of(x, y, config).train, repeats=15)
    peer = quickest_fit_seconds(x, y, config)
    print(f"  {name}: harness {ours * 1e3:.0f} ms, fit {peer * 1e3:.0f} ms, {peer / ours:.1f}x")
    return ours


def main() -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    from benchmarks.peers.keras_fit import fit_seconds, published_model

    x, y = blog()
    ours = _compare("Blog", x, y, CONFIG)
    peer = fit_seconds(published_model(CONFIG), np.hsplit(x, x.shape[1]), y, BATCH_SIZE)
    print(f"  Blog as published, with 276 inputs: fit {peer * 1e3:.0f} ms, {peer / ours:.0f}x")
    for rows, columns, units in DENSE:
        x = np.random.default_rng(0).random((rows, columns), "float32")
        name = f"dense, {rows:,} x {columns}, {units} units"
        _compare(name, x, x[:, :MONOTONE].mean(axis=1), CONFIG | {"units": units})
    os.sched_setaffinity(0, cores)
