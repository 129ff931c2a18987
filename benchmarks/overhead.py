"""Trials per second when trials cost nothing, from the first one's start to the last one's end."""

from benchmarks import free_task
from benchmarks.timing import time_harness, time_peer

TRIALS = 5000


def main() -> None:
    *_, board, info = time_harness("run", free_task.__file__, "--trials", str(TRIALS))
    ours = len(board) / info["search_seconds"]
    print(f"  harness  {ours:8.0f} trials/s over {len(board)} trials")
    _, peer = time_peer("tune_free", str(TRIALS))
    theirs = peer["trials"] / peer["search_seconds"]
    print(f"  Ray Tune {theirs:8.0f} trials/s over {peer['trials']} trials")
    print(f"  {ours / theirs:.0f}x faster")
