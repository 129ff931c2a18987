"""The three Pitchfork commands, against the same study in plain scikit-learn."""

from benchmarks.timing import time_harness, time_peer


def main() -> None:
    runs = [time_harness("run", f"pitchfork-{name}") for name in ("subsets", "lasso", "cv")]
    ours = sum(run.seconds for run in runs)
    peer_seconds, peer = time_peer("sklearn_pitchfork")
    print(f"  whole processes: harness {ours:.1f} s, scikit-learn {peer_seconds:.1f} s")
    print(f"  {peer_seconds / ours:.1f}x faster")

    runs[-1] = time_harness("run", "pitchfork-cv", "--set", "criterion=squared_error")
    ours = sum(run.info["search_seconds"] for run in runs)
    theirs = peer_seconds - peer["absolute_error_seconds"]
    print(f"  without absolute-error trees: search_seconds {ours:.1f}, scikit-learn {theirs:.1f} s")
    print(f"  {theirs / ours:.1f}x faster")
