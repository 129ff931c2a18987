"""One training epoch of one Blog network on one core, after compiling."""

import os
import statistics
import time
from collections.abc import Callable
from functools import partial

import numpy as np

import harness
from harness.datasets import blog_feedback

CONFIG = {
    "units": 24,
    "n_layers": 2,
    "activation": "elu",
    "learning_rate": 0.003,
    "weight_decay": 0.1,
    "dropout": 0.2,
    "decay_rate": 1.0,
}
BATCH_SIZE = 256


def median_seconds(epoch: Callable[[], object], repeats: int) -> float:
    epoch()
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        epoch()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def main() -> None:
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    from benchmarks.peers.keras_fit import fused_model, published_model
    from harness.models import NetworkPack

    table = blog_feedback.load_as_published()
    x, y = table.x.to_numpy("float32"), table.y
    pack = NetworkPack(
        [harness.Config(CONFIG)],
        harness.Split(x, y, x[:1], y[:1]),
        monotonicity=dict.fromkeys(range(len(blog_feedback.MONOTONE_FEATURES)), 1),
        batch_size=BATCH_SIZE,
    )
    ours = median_seconds(pack.train, repeats=15)
    print(f"  {'harness':38}{ours * 1000:8.0f} ms")
    peers = {
        "fused, fit": (fused_model(CONFIG), x),
        "fused, fit, jit_compile": (fused_model(CONFIG, jit_compile=True), x),
        "fused, fit, jit_compile, 32 steps": (
            fused_model(CONFIG, jit_compile=True, steps_per_execution=32),
            x,
        ),
        "published, 276 inputs, fit": (published_model(CONFIG), np.hsplit(x, x.shape[1])),
    }
    for name, (model, inputs) in peers.items():
        seconds = median_seconds(partial(model.fit, inputs, y, BATCH_SIZE, verbose=0), repeats=3)
        print(f"  {name:38}{seconds * 1000:8.0f} ms, {seconds / ours:.1f}x ours")
    os.sched_setaffinity(0, cores)
