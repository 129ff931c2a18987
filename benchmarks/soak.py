"""Kill the driver or a worker at random moments, resume each time, and check what is left."""

import contextlib
import itertools
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import pandas as pd
import psutil

import harness
from benchmarks import soak_budgets, soak_tasks

KILLS = ("SIGINT", "SIGTERM", "SIGKILL", "worker")
CASES = list(itertools.product(("plain", "packed", "folded"), ("none", "asha")))
TRIALS_PER_KILL = 9
VARYING = ["seconds", "ended_at", "node"]
LINGER_SECONDS = 10


class Soak:
    def __init__(self, folder: Path, task: str, scheduler: str, trials: int, seed: int) -> None:
        self.folder, self.out, self.trials = folder, folder / "run", trials
        self.first = ["run", f"{soak_tasks.__file__}:{task}", "--scheduler", scheduler]
        self.first += ["--trials", str(trials), "--cpus", "2"]
        self.generator, self.acknowledged = random.Random(seed), pd.DataFrame()
        self.landed: Counter[str] = Counter()
        self.slowest_stop = 0.0

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        self.workers = Path(tempfile.mkdtemp(dir=self.folder))
        if not arguments:
            is_new = not (self.out / "run.json").exists()
            arguments = (
                (*self.first, "--out", str(self.out)) if is_new else ("resume", str(self.out))
            )
        return subprocess.Popen(
            [sys.executable, "-m", "harness", *arguments, "--quiet"],
            env=os.environ | {"SOAK_WORKERS": str(self.workers)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
        )

    def interrupt(self, kill: str) -> None:
        """One in five strikes during start-up. A worker's death is followed by the driver's."""
        driver, early = self.start(), kill != "worker" and self.generator.random() < 0.2
        while driver.poll() is None and not self._has_begun(early):
            time.sleep(0.02)
        time.sleep(self.generator.uniform(0, 2 if early else 0.4))
        if driver.poll() is not None:
            assert driver.returncode == 0, driver.communicate()[1].decode()
            return
        self.check_nothing_lost()
        self.landed[kill] += 1
        ours = psutil.Process(driver.pid).children(recursive=True)
        if kill == "worker":
            victim = int(self.generator.choice(list(self.workers.iterdir())).name)
            with contextlib.suppress(psutil.NoSuchProcess, StopIteration):
                next(process for process in ours if process.pid == victim).kill()
            time.sleep(self.generator.uniform(0.1, 0.5))
        self._stop(driver, signal.SIGTERM if kill == "worker" else signal.Signals[kill], ours)
        self.check_nothing_lost()

    def check_nothing_lost(self) -> None:
        """Every result that a reader has ever seen is still there, unchanged, its time included."""
        board = harness.leaderboard(self.out).query("status != 'interrupted'")
        board = board.set_index("trial_id")[["status", "score", "steps", "seconds"]]
        if len(self.acknowledged):
            pd.testing.assert_frame_equal(board.loc[self.acknowledged.index], self.acknowledged)
        self.acknowledged = board

    def finish(self, compare: bool) -> None:
        self._wait(self.start())
        self.check_nothing_lost()
        run = harness.Run(self.out)
        assert sorted(run.leaderboard["trial_id"]) == list(range(self.trials))
        assert set(run.leaderboard["status"]) <= {"completed", "pruned"}
        steps = run.history.groupby(["trial_id", "fold"]).size().groupby("trial_id").max()
        assert steps.to_dict() == self.acknowledged["steps"].to_dict()
        if compare:
            self._wait(self.start(*self.first, "--out", str(self.folder / "whole")))
            whole = harness.Run(self.folder / "whole")
            pd.testing.assert_frame_equal(
                *(r.leaderboard.drop(columns=VARYING) for r in (run, whole))
            )
            pd.testing.assert_frame_equal(run.history, whole.history)
            assert run.final is None or run.final.equals(whole.final)

    def _has_begun(self, early: bool) -> bool:
        return (self.out / "run.json").exists() if early else any(self.workers.iterdir())

    def _stop(
        self, driver: subprocess.Popen[bytes], number: int, ours: list[psutil.Process]
    ) -> None:
        struck = time.monotonic()
        driver.send_signal(number)
        driver.wait(timeout=120)
        if number != signal.SIGKILL:
            self.slowest_stop = max(self.slowest_stop, time.monotonic() - struck)
            assert driver.returncode in (0, -number, 128 + number), driver.communicate()[1].decode()
            left = psutil.wait_procs(ours, timeout=LINGER_SECONDS)[1]
            assert all(process.status() == psutil.STATUS_ZOMBIE for process in left), left
        for process in ours:
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()

    def _wait(self, driver: subprocess.Popen[bytes]) -> None:
        errors = driver.communicate(timeout=600)[1]
        assert driver.returncode == 0, errors.decode()


def soak(task: str, scheduler: str, kills: list[str], seed: int = 0) -> Soak:
    # A shell's background job ignores SIGINT, and its children would inherit that.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with tempfile.TemporaryDirectory() as folder:
        case = Soak(Path(folder), task, scheduler, TRIALS_PER_KILL * (len(kills) + 4), seed)
        for kill in kills:
            case.interrupt(kill)
        case.finish(compare=scheduler == "none")
    return case


def main(kills_per_case: int = 18) -> None:
    kills = list(itertools.islice(itertools.cycle(KILLS), kills_per_case))
    cases = [soak(*case, kills, seed) for seed, case in enumerate(CASES)]
    landed = sum((case.landed for case in cases), Counter[str]())
    print(f"  {landed.total()} kills {dict(landed)}: no result lost or repeated")
    print(f"  slowest stop after SIGINT or SIGTERM: {max(c.slowest_stop for c in cases):.1f} s")
    soak_budgets.main()
