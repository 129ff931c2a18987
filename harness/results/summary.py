"""Formats a run for the terminal: its best trials, its failures and its verdict."""

from pathlib import Path
from typing import Any

import pandas as pd

from harness.results.leaderboard import PARAM_PREFIX, failure_causes
from harness.results.text import to_terminal
from harness.results.verdict import Results, verdict_lines, why_not_first
from harness.terminal import printable

MAX_CAUSES = 5
MAX_METRICS = 4
FINAL_COLUMNS = ["validation_mean", "test_mean", "test_low", "test_high", "seeds", "verdict"]


def summary_text(results: Results, folder: Path, top: int) -> str:
    """Return the text that printing a run shows, with at most `top` rows in each table."""
    board, info, final = results.leaderboard, results.info, results.final
    fixed = [name for name, domain in info["space"].items() if domain["type"] == "fixed"]
    shown = board.head(top).drop(
        columns=["ended_at", "node", "error", *(PARAM_PREFIX + n for n in fixed)]
    )
    shown = shown.dropna(axis=1, how="all")
    metrics = [name for name in shown.columns[7:] if not name.startswith(PARAM_PREFIX)]
    counts = board["status"].value_counts(sort=False)
    lines = [
        f"{info['task']}: score is {describe_score(info)}",
        to_terminal(shown.drop(columns=metrics[MAX_METRICS:])).rstrip("\n"),
        f"{len(shown)} of {len(board)} trials shown"
        + "".join(f", {count} {status}" for status, count in counts.items()),
        *failure_lines(board),
        "",
    ]
    if final is not None:
        family = [PARAM_PREFIX + info["family"]] if info["family"] else []
        lines.append(to_terminal(final.head(top)[["trial_id", *family, *FINAL_COLUMNS]]))
    lines += filter(None, [*verdict_lines(results), why_not_first(results)])
    return printable("\n".join([*lines, f"Run folder: {folder}"]))


def describe_score(info: dict[str, Any]) -> str:
    """Say what the score is, as in "loss, and lower is better"."""
    direction = "lower" if info["mode"] == "min" else "higher"
    ties = f"; ties go to the lower {name}" if (name := info.get("tie_break")) else ""
    return f"{info['metric']}, and {direction} is better{ties}"


def failure_lines(board: pd.DataFrame) -> list[str]:
    """Return a line for each of the most common errors in a leaderboard."""
    causes = failure_causes(board)
    lines = [
        f"{trials} {status} (first: trial {first}): {error:.300}"
        for _, status, error, trials, first in causes.head(MAX_CAUSES).itertuples()
    ]
    if len(causes) > MAX_CAUSES:
        lines.append(f"and {len(causes) - MAX_CAUSES} other errors, in the error column")
    return lines
