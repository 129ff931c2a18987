"""Timing whole processes."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import harness


class Timed(NamedTuple):
    seconds: float
    leaderboard: pd.DataFrame
    info: dict[str, Any]


def time_harness(*arguments: str) -> Timed:
    with tempfile.TemporaryDirectory() as folder:
        seconds = _time("harness", *arguments, "--out", folder)
        run = harness.Run(folder)
        return Timed(seconds, run.leaderboard, run.info)


def time_peer(name: str, *arguments: str) -> tuple[float, dict[str, Any]]:
    """Run benchmarks/peers/NAME.py, which writes its results to the path that it is given."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        seconds = _time(f"benchmarks.peers.{name}", str(results), *arguments)
        return seconds, json.loads(results.read_text())


def _time(module: str, *arguments: str) -> float:
    started = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", module, *arguments], capture_output=True)
    if done.returncode:
        sys.exit(f"{module} failed:\n{done.stderr.decode()[-3000:]}")
    return time.perf_counter() - started
