"""Time for an unchanged build_model(hp) to reach the score of KerasTuner's 50 random trials."""

import math
import statistics
from pathlib import Path

from benchmarks.timing import time_harness, time_peer

SEEDS = 3
TASK = str(Path(__file__).with_name("keras_model.py"))


def main() -> None:
    shares = []
    for seed in map(str, range(SEEDS)):
        peer_seconds, peer = time_peer("keras_tuner_random", seed)
        limits = ["--trials", "1000", "--time-budget", f"{peer_seconds / 2:.0f}s", "--search-only"]
        run = time_harness("run", TASK, "--seed", seed, *limits)
        reached = run.leaderboard.loc[run.leaderboard["score"] <= peer["best"], "ended_at"]
        # Starting and stopping count, as they do for the peer.
        overhead = run.seconds - run.info["search_seconds"]
        seconds = reached.min() + overhead if len(reached) else math.inf
        shares.append(seconds / peer_seconds)
        print(
            f"  seed {seed}: KerasTuner {peer['best']:.4f} in {peer_seconds:.0f} s;"
            f" harness in {seconds:.0f} s, and at best {run.leaderboard['score'].min():.4f}"
        )
    print(f"  median share of KerasTuner's time: {statistics.median(shares):.2f}")
