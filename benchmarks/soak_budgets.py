"""Cut a run by its time budget, and interrupt its extension, in each stage. Then resume it."""

import io
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import harness
from benchmarks import free_task, soak_tasks

BUDGET_SECONDS = 30
# How often each stage calls the trainable: 4 trials at a time, and 3 finalists on 3 seeds.
CALLS = {"search": 4, "confirm": 9, "probe": 6, "refit": 9}
SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGKILL)


class Sweep:
    """A run of `soak_tasks.modelled`, whose trainable hangs from a chosen call on."""

    def __init__(self, folder: Path, seed: int) -> None:
        self.out, self.calls, self.generator = folder / "run", folder / "calls", random.Random(seed)
        self.shown: bytes | None = None

    def first_call_to_hang(self, stage: str) -> int:
        """The first call of the search is spared, since a run needs one completed trial."""
        before = sum(list(CALLS.values())[: list(CALLS).index(stage)])
        return before + self.generator.randint(1 + (stage == "search"), CALLS[stage])

    def start(self, *arguments: object, hang_from: int = 10**9) -> subprocess.Popen[bytes]:
        self.calls.write_text("")
        command = [sys.executable, "-m", "harness", *map(str, arguments), "--cpus", "2", "--quiet"]
        hang = {"SOAK_CALLS": str(self.calls), "SOAK_HANG_FROM": str(hang_from)}
        return subprocess.Popen(
            command, env=os.environ | hang, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
        )

    def watch(self, driver: subprocess.Popen[bytes], until_call: int = 10**9) -> None:
        """Check that a folder that has shown a result holds one at every moment."""
        while driver.poll() is None and self.calls.stat().st_size < until_call:
            if self.shown:
                assert len(pd.read_parquet(self.out / "final.parquet")) == 3
                assert harness.Run(self.out).final is not None
                assert json.loads((self.out / "model/model.json").read_bytes())["test_score"]
            time.sleep(0.05)

    def cut_by_budget(self, stage: str) -> float:
        """Returns the seconds by which the whole process overran its budget."""
        began, task = time.monotonic(), f"{soak_tasks.__file__}:modelled"
        arguments = ("run", task, "--out", self.out, "--time-budget", BUDGET_SECONDS)
        driver = self.start(*arguments, hang_from=self.first_call_to_hang(stage))
        errors = driver.communicate()[1].decode()
        overrun = time.monotonic() - began - BUDGET_SECONDS
        has_model = (self.out / "model/model.json").exists()
        assert driver.returncode == (0 if has_model else 1), errors
        assert has_model or f"harness resume {self.out}" in errors
        self.shown = (self.out / "final.parquet").read_bytes() if has_model else None
        return overrun

    def interrupt_extension(self, stage: str, number: int) -> None:
        assert self.shown
        total, call = len(harness.leaderboard(self.out)) + 4, self.first_call_to_hang(stage)
        model = (self.out / "model/model.skops").read_bytes()
        driver = self.start("resume", self.out, "--trials", total, hang_from=call)
        self.watch(driver, until_call=call)
        ours = psutil.Process(driver.pid).children(recursive=True)
        driver.send_signal(number)
        driver.wait(timeout=120)
        for process in psutil.wait_procs(ours, timeout=1)[1]:
            process.kill()
        run, shown = harness.Run(self.out), pd.read_parquet(io.BytesIO(self.shown))
        pd.testing.assert_frame_equal(run.final, shown)
        pd.testing.assert_frame_equal(pd.read_parquet(self.out / "final.parquet"), shown)
        assert (self.out / "model/model.skops").read_bytes() == model
        assert "from an earlier final stage" in (self.out / "report.html").read_text()

    def finish(self) -> None:
        self.watch(driver := self.start("resume", self.out))
        assert driver.returncode == 0, driver.communicate()[1].decode()
        run, model = harness.Run(self.out), harness.load_model(self.out)
        assert run.final is not None and (run.final[["seeds", "fresh_seeds"]] == 3).all(axis=None)
        assert run.count("completed") == run.info["options"]["trials"]
        assert model.card["trial_id"] == run.final["trial_id"][0]
        assert np.isfinite(model.predict(soak_tasks.rows()[0])).all()
        self.shown = (self.out / "final.parquet").read_bytes()


def soak_stage(stage: str, signals: tuple[int, ...] = SIGNALS, seed: int = 0) -> float:
    """Cut a run in this stage and interrupt extensions there. Returns the budget's overrun."""
    # A shell's background job ignores SIGINT, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        sweep = Sweep(Path(folder), seed)
        overrun = sweep.cut_by_budget(stage)
        sweep.finish()
        for number in signals:
            sweep.interrupt_extension(stage, number)
            sweep.finish()
    return overrun


def overrun_of(*arguments: object) -> float:
    with tempfile.TemporaryDirectory() as folder:
        budget = ["--time-budget", str(BUDGET_SECONDS), "--out", f"{folder}/run", "--quiet"]
        began = time.monotonic()
        command = [sys.executable, "-m", "harness", *map(str, arguments), *budget]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return time.monotonic() - began - BUDGET_SECONDS


def main() -> None:
    overruns = {f"cut in {stage}": soak_stage(stage, seed=n) for n, stage in enumerate(CALLS)}
    print(f"  {len(CALLS)} budget cuts, {len(CALLS) * len(SIGNALS)} interrupted extensions:")
    print("  the last result was kept, and each resume ended with a model")
    overruns["free trials"] = overrun_of("run", free_task.__file__, "--trials", 10**6)
    with tempfile.TemporaryDirectory() as folder:
        table = pd.DataFrame(np.random.default_rng(0).normal(size=(200_000, 20))).add_prefix("x")
        table.assign(y=table["x0"] * table["x1"]).to_csv(path := f"{folder}/wide.csv", index=False)
        overruns["tune on 200,000 rows"] = overrun_of("tune", path, "--target", "y")
    for name, seconds in overruns.items():
        print(f"  a budget of {BUDGET_SECONDS} s, {name}: overrun by {seconds:+.1f} s")
