"""The published Blog Feedback experiment, repeated exactly. It selects on test data."""

from collections.abc import Iterator
from typing import Any

import harness
from harness.datasets import blog_feedback

# The authors' notebook constrains these positions, which hold other attributes than it meant.
INCREASING = dict.fromkeys([50, 51, 52, 53, 55, 56, 57, 58], 1)
KEPT_RUNS = 5


def best_runs(run: harness.Run, dataset: harness.Dataset) -> dict[str, Any]:
    ranked = run.leaderboard.dropna(subset="rank")
    kept = ranked["score"].head(KEPT_RUNS)
    return {
        "parameters": int(ranked["parameters"].iloc[0]),
        f"mean of the best {len(kept)} runs": kept.mean(),
        "their std": kept.std(),
        "their min": kept.min(),
        "their max": kept.max(),
        f"mean of all {len(ranked)} runs": ranked["score"].mean(),
    }


@harness.task(
    name="blog-paper",
    space="../search_spaces/blog-paper.yaml",
    metric="rmse",
    mode="min",
    data=blog_feedback.load_as_published,
    validation=harness.ValidateOnTest(),
    scorer=harness.metrics.rmse,
    max_steps=30,
    patience=10,
    search="grid",
    scheduler="none",
    pack_size=1,
    summarize=best_runs,
)
def blog_paper(configs: list[harness.Config], split: harness.Split) -> Iterator[Any]:
    from harness.models import train_networks

    # The published runs are independent, so each shuffles its own way.
    configs[0].batch_seed = configs[0].seed
    yield from train_networks(configs, split, monotonicity=INCREASING, batch_size=256)
