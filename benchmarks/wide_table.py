"""`harness tune` on a mixed table of 100,000 x 50, under a budget of three minutes."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import time_harness

ROWS = 100_000


def mixed_table() -> pd.DataFrame:
    generator = np.random.default_rng(0)
    x = generator.normal(size=(ROWS, 35))
    table = pd.DataFrame(np.where(generator.random(x.shape) < 0.03, np.nan, x.round(4)))
    table, signal = table.add_prefix("number_"), x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + x[:, 3]
    for n, levels in enumerate([2, 2, 3, 5, 8, 12, 20, 50, 200, 1000, 5000]):
        codes = generator.zipf(1.3, ROWS) % levels
        table[f"category_{n}"] = pd.Series(codes).map("level {}".format)
        signal += generator.normal(0, 0.3, levels)[codes]
    for n in range(2):
        table[f"date_{n}"] = pd.to_datetime(generator.integers(15_000, 20_000, ROWS), unit="D")
    words = generator.zipf(1.2, (ROWS, 8)) % 3000
    table["text"] = [" ".join(f"word{word}" for word in row) for row in words]
    return table.assign(target=signal + (words == 3).any(axis=1) + generator.normal(size=ROWS))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        mixed_table().to_csv(path := Path(folder, "mixed.csv"), index=False)
        run = time_harness("tune", str(path), "--target", "target", "--time-budget", "3m")
    statuses = run.leaderboard["status"].value_counts().to_dict()
    print(f"  {run.seconds:.0f} s, trials {statuses}, best RMSE {run.leaderboard['score'][0]:.3f}")
