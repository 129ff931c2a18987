"""The 50-trial Blog sweep, as whole processes, on the same split and configurations."""

from benchmarks.timing import time_harness, time_peer


def main() -> None:
    seconds, _, board, _ = time_harness("run", "blog", "--search-only", "--gpus", "0")
    best, epochs = board["score"].min(), board["steps"].sum()
    print(f"  harness            {seconds:6.1f} s, {epochs} epochs, best RMSE {best:.4f}")
    peer_seconds, peer = time_peer("tune_blog")
    print(
        f"  Ray Tune and Keras {peer_seconds:6.1f} s, {peer['epochs']} epochs,"
        f" best RMSE {peer['best']:.4f}"
    )
    print(f"  {peer_seconds / seconds:.1f}x faster; RMSE differs by {best - peer['best']:+.4f}")
