"""On a GPU: a Blog model-epoch, a sweep of 1,000 trials, and its scores beside the CPU's."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

from benchmarks import epoch
from benchmarks.timing import median_seconds, time_harness, time_peer
from harness.execution.runtime.gpus import count_gpus


def model_epoch(members: int) -> tuple[float, float]:
    x, y = epoch.blog()
    pack = epoch.pack_of(x, y, epoch.CONFIG, members)
    ours = median_seconds(pack.train, repeats=5) / members
    return ours, epoch.quickest_fit_seconds(x, y, epoch.CONFIG)


def main(trials: int = 1000, compared: int = 12) -> None:
    if not count_gpus():
        sys.exit("  this needs an NVIDIA GPU")
    # In a process of its own, which gives the card's memory back.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        ours, peer = process.submit(model_epoch, trials).result()
    print(
        f"  model-epoch: harness {ours * 1e3:.2f} ms, fit {peer * 1e3:.0f} ms, {peer / ours:.0f}x"
    )

    sweep = "run", "blog", "--search-only"
    same = *sweep, *f"--trials {compared} --scheduler none --repeats 2".split()
    on_gpu, on_cpu = (
        time_harness(*same, *where).leaderboard.set_index("trial_id")
        for where in (["--gpus", "1", "--cpus", "1"], ["--gpus", "0"])
    )
    gap, noise = (on_gpu["score"] - on_cpu["score"]).abs().mean(), on_cpu["score_std"].mean()
    print(f"  GPU and CPU scores differ by {gap:.5f} on average, and seeds by {noise:.5f}")

    run = time_harness(*sweep, "--trials", str(trials), "--gpus", "1")
    seconds, found = time_peer("tune_blog", str(trials), "gpu")
    print(
        f"  {trials:,} trials: harness {run.seconds:.0f} s, best {run.leaderboard['score'][0]:.4f};"
        f" Ray Tune {seconds:.0f} s, best {found['best']:.4f}; {seconds / run.seconds:.1f}x"
    )
