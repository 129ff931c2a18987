"""A run in a few lines for the terminal."""

import pandas as pd

from harness.results.run import Run
from harness.results.tables import PARAM_PREFIX
from harness.results.text import to_terminal
from harness.terminal import printable

TEST_WARNING = "This protocol selects on test data, so its scores are optimistic."
MAX_CAUSES = 5


def summarize(run: Run, top: int) -> str:
    board, info = run.leaderboard, run.info
    fixed = [name for name, domain in info["space"].items() if domain["type"] == "fixed"]
    hidden = ["node", "error", *(PARAM_PREFIX + name for name in fixed)]
    shown = board.head(top).drop(columns=hidden)
    counts = board["status"].value_counts(sort=False)
    direction = "lower" if info["mode"] == "min" else "higher"
    lines = [
        f"{info['task']}: score is {info['metric']}, and {direction} is better",
        to_terminal(shown).rstrip("\n"),
        f"{len(shown)} of {len(board)} trials shown"
        + "".join(f", {count} {status}" for status, count in counts.items()),
        *failure_lines(board),
        *(
            f"{name}: {value:.6g}" if isinstance(value, float) else f"{name}: {value}"
            for name, value in info.get("summary", {}).items()
        ),
        *([TEST_WARNING] if info["selected_on_test"] else []),
        f"Run folder: {run.path}",
    ]
    return printable("\n".join(lines))


def failure_lines(board: pd.DataFrame) -> list[str]:
    """Each distinct error once, the most common first."""
    causes = board.groupby(["status", "error"])["trial_id"].agg(["size", "min"])
    causes = causes.sort_values(["size", "min"], ascending=[False, True])
    lines = [
        f"{size} {status} (first: trial {first}): {error:.300}"
        for (status, error), size, first in causes.head(MAX_CAUSES).itertuples()
    ]
    if len(causes) > MAX_CAUSES:
        lines.append(f"and {len(causes) - MAX_CAUSES} other errors, in the error column")
    return lines
