"""A task that costs nothing, so that only the tuner is timed."""

from typing import Any

import harness


@harness.task(space={"x": harness.Float(-1, 1)}, metric="loss", mode="min")
def free(config: dict[str, Any]) -> dict[str, float]:
    return {"loss": config["x"] ** 2}
