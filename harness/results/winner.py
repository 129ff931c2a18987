"""Which trial won, and why it need not be the leaderboard's first."""

import pandas as pd

from harness.results.digits import format_numbers
from harness.results.run import Run


def winner_id(run: Run) -> int | None:
    """The final stage's winner, or with no final stage the trial that ranks first."""
    final = run.final
    if final is None:
        first = run.leaderboard.dropna(subset="rank")
    else:
        first = final[final["verdict"] == "winner"]
    return int(first["trial_id"].iloc[0]) if len(first) else None


def why_not_first(run: Run) -> str | None:
    """A sentence on why the leaderboard's first trial did not win. None if it did."""
    board, final, winner = run.leaderboard, run.final, winner_id(run)
    if final is None or winner is None or (first := board["trial_id"][0]) == winner:
        return None
    opening = f"Trial {first} leads the leaderboard, but trial {winner} is the winner"
    finalists = final.set_index("trial_id")
    if first not in finalists.index:
        return f"{opening}: it was chosen before trial {first} had its score."
    theirs, ours = finalists["validation_mean"][[first, winner]]
    is_behind = theirs > ours if run.info["mode"] == "min" else theirs < ours
    if pd.isna(theirs) and pd.notna(error := finalists["error"][first]):
        return f"{opening}: trial {first} has no score on fresh seeds ({error:.200})."
    if not is_behind:
        return f"{opening}: trial {first} did not finish its reruns on fresh seeds."
    worse, better = format_numbers([theirs, ours], 4)
    return (
        f"{opening}. A search score can be lucky, so the finalists' reruns decide, and there "
        f"trial {winner} has a mean validation {run.info['metric']} of {better} against {worse}."
    )
