"""Timing whole processes."""

import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import psutil

import harness


class Timed(NamedTuple):
    seconds: float
    peak_mib: int
    leaderboard: pd.DataFrame
    info: dict[str, Any]


def time_harness(*arguments: str) -> Timed:
    with tempfile.TemporaryDirectory() as folder:
        seconds, peak_mib = time_module("harness", *arguments, "--out", folder)
        run = harness.Run(folder)
        return Timed(seconds, peak_mib, run.leaderboard, run.info)


def time_peer(name: str, *arguments: str) -> tuple[float, dict[str, Any]]:
    """Run benchmarks/peers/NAME.py, which writes its results to the path that it is given."""
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder, "results.json")
        seconds, _ = time_module(f"benchmarks.peers.{name}", str(results), *arguments)
        return seconds, json.loads(results.read_text())


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """The median time of `work`, after one untimed call that may compile."""
    work()
    return statistics.median(timeit.repeat(work, number=1, repeat=repeats))


def time_module(module: str, *arguments: str) -> tuple[float, int]:
    """Run `python -m module`, and return its seconds and its own peak memory in MiB."""
    with tempfile.TemporaryFile() as output:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, "-m", module, *arguments], stdout=output, stderr=subprocess.STDOUT
        )
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        if process.returncode:
            output.seek(0)
            sys.exit(f"{module} failed:\n{output.read().decode()[-3000:]}")
        return time.perf_counter() - started, peak >> 20
