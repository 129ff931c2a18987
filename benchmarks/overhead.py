"""Trials per second when trials cost nothing, from the first one's start to the last one's end."""

from benchmarks import free_task
from benchmarks.timing import time_harness, time_peer

TRIALS, FEW_TRIALS = 5000, 100


def main() -> None:
    run = time_harness("run", free_task.__file__, "--trials", str(TRIALS))
    ours = len(run.leaderboard) / run.info["search_seconds"]
    print(f"  harness: {ours:,.0f} trials/s over {TRIALS:,}, whole process {run.seconds:.1f} s")
    for name, module in (("Ray Tune", "tune_free"), ("Optuna, journal file", "optuna_free")):
        seconds, peer = time_peer(module, str(TRIALS))
        theirs = peer["trials"] / peer["search_seconds"]
        print(f"  {name}: {theirs:,.0f} trials/s ({ours / theirs:.1f}x), whole {seconds:.1f} s")
    ours = time_harness("run", free_task.__file__, "--trials", str(FEW_TRIALS)).seconds
    theirs, _ = time_peer("optuna_free", str(FEW_TRIALS))
    print(f"  {FEW_TRIALS} trials, whole processes: harness {ours:.1f} s, Optuna {theirs:.1f} s")
