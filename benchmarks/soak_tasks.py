"""Slow, seeded tasks for the soak to interrupt: plain, packed and cross-validated."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import harness

STEP_SECONDS = 0.02
OPTIONS: dict[str, Any] = {"space": {"x": harness.Float(-1, 1)}, "metric": "loss", "mode": "min"}


def loss(config: harness.Config, step: int) -> dict[str, float]:
    return {"loss": config["x"] ** 2 + np.random.default_rng([config.seed, step]).random() / step}


def pause() -> None:
    """Also tells the soak which process is a worker."""
    Path(os.environ["SOAK_WORKERS"], str(os.getpid())).touch()
    time.sleep(STEP_SECONDS)


@harness.task(max_steps=5, **OPTIONS)
def plain(config: harness.Config) -> Iterator[Any]:
    for step in range(1, 6):
        pause()
        yield loss(config, step)


@harness.task(max_steps=20, pack_size=4, **OPTIONS)
def packed(configs: list[harness.Config]) -> Iterator[Any]:
    for step in range(1, 21):
        pause()
        yield [loss(config, step) for config in configs]


@harness.task(
    max_steps=1,
    data=lambda: (np.arange(100.0)[:, None], np.arange(100.0)),
    validation=harness.KFold(5),
    finalists=4,
    **OPTIONS,
)
def folded(config: harness.Config, split: harness.Split) -> dict[str, float]:
    pause()
    return {"loss": loss(config, 1)["loss"] + split.y_val.mean()}


def rows() -> tuple[np.ndarray, np.ndarray]:
    x = np.random.default_rng(0).normal(size=(100, 2))
    return x, x[:, 0] + np.arange(100) % 3


@harness.task(data=rows, scorer=harness.metrics.mse, trials=4, seeds=3, **OPTIONS)
def modelled(config: harness.Config, split: harness.Split) -> dict[str, Any]:
    """Counts its calls in a file, and hangs from the call that the soak names."""
    from sklearn.linear_model import SGDRegressor

    with Path(os.environ["SOAK_CALLS"]).open("a") as calls:
        calls.write(".")
        calls.flush()
        hangs = calls.tell() >= int(os.environ["SOAK_HANG_FROM"])
    time.sleep(600 if hangs else 3 * STEP_SECONDS)
    model = SGDRegressor(alpha=abs(config["x"]), random_state=config.seed)
    return {"model": model.fit(split.x_train, split.y_train)}
