"""Time and memory as a run grows: the driver's over many trials, and a Keras worker's."""

import os
from collections.abc import Iterator
from typing import Any

import psutil

import harness
from benchmarks.timing import time_harness


@harness.task(space={"x": harness.Float(-1, 1)}, metric="loss", mode="min", max_steps=9)
def bowl(config: harness.Config) -> Iterator[Any]:
    for step in range(1, 10):
        yield {"loss": config["x"] ** 2 + 1 / step}


@harness.task(space={"x": harness.Float(0.001, 0.1)}, metric="loss", mode="min")
def keras_fit(config: harness.Config) -> dict[str, Any]:
    import keras

    model = keras.Sequential([keras.layers.Dense(1)])
    model.compile(keras.optimizers.SGD(config["x"]), "mse")
    rows = keras.ops.ones((32, 4))
    loss = model.fit(rows, rows[:, 0], verbose=0).history["loss"][0]
    return {"loss": loss, "mib": psutil.Process().memory_info().rss >> 20, "pid": os.getpid()}


def main() -> None:
    for trials in (10_000, 100_000):
        run = time_harness("run", f"{__file__}:bowl", "--trials", str(trials))
        print(
            f"  {trials:,} trials with ASHA: search {run.info['search_seconds']:.1f} s,"
            f" whole process {run.seconds:.1f} s, driver's peak {run.peak_mib} MiB"
        )
    board = time_harness("run", f"{__file__}:keras_fit", "--trials", "500").leaderboard
    print(
        f"  {len(board)} Keras trials: a worker held {board['mib'].min()} to {board['mib'].max()}"
        f" MiB, and {board['pid'].nunique()} workers were used"
    )
