"""Held-out SMAPE of the `posts` winner and its baseline, over 20 fixed splits."""

import tempfile

import pandas as pd

import harness

SPLITS = 20
COLUMNS = ["test_smape_clicks", "test_smape_engagements"]


def main() -> None:
    winners, baselines = [], []
    with harness.session():
        for seed in range(SPLITS):
            with tempfile.TemporaryDirectory() as folder:
                final = harness.run("posts", seed=seed, out=folder, quiet=True).final
            assert final is not None
            winners.append(final[COLUMNS].iloc[0])
            baselines.append(final.loc[final["param_family"] == "median", COLUMNS].iloc[0])
    winner, baseline = pd.DataFrame(winners).mean(), pd.DataFrame(baselines).mean()
    for column in COLUMNS:
        gain = baseline[column] - winner[column]
        print(f"  {column}: {winner[column]:.4f}, median {baseline[column]:.4f}, gain {gain:+.4f}")
