"""Words a run's verdict, for the terminal and the report: who won, and how sure that is."""

import math
from typing import Any, NamedTuple

import pandas as pd

from harness.results.digits import format_number, format_numbers
from harness.results.leaderboard import PARAM_PREFIX
from harness.results.publishing import shown_final, shown_prefix
from harness.trials.records import BUDGET_CUT, Status

TEST_WARNING = "This protocol selects on test data, so its scores are optimistic."
# A value this near the end of its range, on the scale it is sampled on, is at the bound.
BOUND_SHARE = 0.02


class Results(NamedTuple):
    """What a verdict is made from. The fields are the properties of `Run` with the same names."""

    info: dict[str, Any]
    leaderboard: pd.DataFrame
    final: pd.DataFrame | None
    best_params: dict[str, Any]  # empty if no trial has a rank


def verdict_lines(results: Results) -> list[str]:
    """Return the verdict's sentences: the winner, its scores, and then any warnings."""
    info, board, final, params = results
    if board["rank"].isna().all():
        return ["No trial has a rank."]
    searched = {k: v for k, v in params.items() if info["space"][k]["type"] != "fixed"}
    config = ", ".join(f"{name}={format_number(value)}" for name, value in searched.items())
    config = f" ({config})" if config else ""
    if final is None:
        score = format_numbers(board["score"].head(2))[0]
        lines = [f"Best trial: {board['trial_id'][0]}{config}, {info['metric']} {score}."]
    elif pd.isna(final["validation_mean"][0]):
        lines = [f"No winner: every finalist failed when rerun ({final['error'][0]})."]
    else:
        lines = [f"Winner: trial {final['trial_id'][0]}{config}.", *_final_lines(final, info)]
    lines = [*_earlier_lines(info), *lines, *_unfinished_lines(board, info)]
    if len(board) > 1 and (bounds := _at_bounds(searched, info["space"])):
        lines.append(f"At a bound of the space, so try a wider one: {', '.join(bounds)}.")
    if scorings := info.get("earlier_test_scorings"):
        times = "once" if scorings == 1 else f"{scorings} times"
        lines.append(f"The test rows had been scored {times} before, in an earlier final stage.")
    for change in info.get("code_changes", []):
        lines.append(
            f"{change['trials_kept']:,} trials ended before the task's code was changed, and keep "
            "the old code's scores in the leaderboard."
        )
    if problem := info.get("model_not_saved"):
        lines.append(f"The model could not be saved: {problem}")
    lines += [f"{name}: {format_number(value)}" for name, value in info.get("summary", {}).items()]
    return lines + info.get("warnings", []) + [TEST_WARNING] * info["selected_on_test"]


def winner_id(results: Results) -> int | None:
    """Return the id of the final stage's winner, or without one of the top-ranked trial."""
    final = results.final
    if final is None:
        first = results.leaderboard.dropna(subset="rank")
    else:
        first = final[final["verdict"] == "winner"]
    return int(first["trial_id"].iloc[0]) if len(first) else None


def why_not_first(results: Results) -> str | None:
    """Explain why the leaderboard's first trial did not win, or return None if it did."""
    board, final, winner = results.leaderboard, results.final, winner_id(results)
    if final is None or winner is None or (first := board["trial_id"][0]) == winner:
        return None
    opening = f"Trial {first} leads the leaderboard, but trial {winner} is the winner"
    finalists = final.set_index("trial_id")
    if first not in finalists.index:
        return f"{opening}: it was chosen before trial {first} had its score."
    first_mean, winner_mean = finalists["validation_mean"][[first, winner]]
    is_behind = (
        first_mean > winner_mean if results.info["mode"] == "min" else first_mean < winner_mean
    )
    if pd.isna(first_mean) and pd.notna(error := finalists["error"][first]):
        return f"{opening}: trial {first} has no score on fresh seeds ({error:.200})."
    if not is_behind:
        return f"{opening}: trial {first} did not finish its reruns on fresh seeds."
    metric = results.info["metric"]
    worse, better = format_numbers([first_mean, winner_mean], 4)
    return (
        f"{opening}. A search score can be lucky, so reruns on fresh seeds decide. In those, "
        f"trial {winner} has a mean validation {metric} of {better} against {worse}."
    )


def _earlier_lines(info: dict[str, Any]) -> list[str]:
    if not shown_prefix(info):
        return []
    return [
        "The winner, its test score and the saved model are from an earlier final stage. "
        "They stay until the run has finished a new one."
    ]


def _unfinished_lines(board: pd.DataFrame, info: dict[str, Any]) -> list[str]:
    is_open = (board["status"] == Status.INTERRUPTED) | (board["error"] == BUDGET_CUT)
    ended, total = (~is_open).sum(), info["options"]["trials"]
    lines = [f"Only {ended:,} of its {total:,} trials have ended without being cut off."] * int(
        ended < total
    )
    if (shown_final(info) or {}).get("cut"):
        lines.append("The time budget cut the final stage short. Resuming the run finishes it.")
    return lines


def trial_names(table: pd.DataFrame, family: str | None) -> list[str]:
    """Name each row, as in "trial 3", or "trial 3 (forest)" if the task has families."""
    kinds = [f" ({kind})" for kind in table[PARAM_PREFIX + family]] if family else [""] * len(table)
    return [f"trial {n}{kind}" for n, kind in zip(table["trial_id"], kinds, strict=True)]


def _final_lines(final: pd.DataFrame, info: dict[str, Any]) -> list[str]:
    """Describe the winner's test and validation scores."""
    winner, metric, stage = final.iloc[0], info["metric"], shown_final(info) or {}
    seeds = f"mean of {winner['seeds']} seeds" if winner["seeds"] > 1 else "one seed"
    mean, low, high = format_numbers(winner[["test_mean", "test_low", "test_high"]], 4)
    if pd.isna(winner["test_mean"]):
        lines = [f"No test score: {_why_untested(winner, stage)}."]
    elif pd.isna(winner["test_low"]):
        lines = [f"Test {metric}: {mean} ({seeds}), with no interval."]
        if "compared_on" not in stage and stage["test_units"] > 1:  # format 1, with no scorer
            lines.append("The trainable was given the test rows, so this score may be too good.")
    else:
        lines = [f"Test {metric}: {mean}, 95% interval {low} to {high} ({seeds})."]
        lines += _other_finalist_lines(final, info["family"])
    if stage.get("refit_on") == "fold":
        lines.append(
            "The winner was refitted on one fold and not on all training rows, in case it "
            "uses its validation rows to stop early."
        )
    return [*lines, _validation_line(winner, info, stage)]


def _why_untested(winner: pd.Series, stage: dict[str, Any]) -> str:
    if pd.notna(winner["error"]):
        return winner["error"]
    if stage.get("has_scorer") is False:
        return (
            "a trainable never sees the test rows, so the harness has to score its model. "
            "Give the task a scorer=, and report the fitted model as 'model'"
        )
    had_test_rows = stage.get("test_units") or stage.get("cut")
    return "its refit did not finish" if had_test_rows else "no test rows"


def _other_finalist_lines(final: pd.DataFrame, family: str | None) -> list[str]:
    """Say how the other finalists compare with the winner on the test rows."""

    def named(verdict: str) -> str:
        names = trial_names(final[final["verdict"] == verdict], family)
        return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")

    if len(final) == 1:
        return []
    lines = [f"Tied with it on test: {named('tied') or 'none of the other finalists'}."]
    if (final["verdict"] == "better").any():
        lines.append(
            f"Better on test: {named('better')}. The winner stays, because only "
            "validation scores choose it."
        )
    if untested := trial_names(final[final["test_mean"].isna()], family):
        lines.append(f"Without a test score: {', '.join(untested)}.")
    return lines


def _validation_line(winner: pd.Series, info: dict[str, Any], stage: dict[str, Any]) -> str:
    """Compare the winner's score in the search with its score on fresh seeds."""
    searched, rerun, seeds = winner[["search_score", "validation_mean", "fresh_seeds"]]
    before, after = format_numbers([searched, rerun], 4)
    planned = {each["trial_id"]: each["reruns"] for each in stage["finalists"]}
    if (stage.get("seeded") and not stage["compared_on"]) or (
        planned[winner["trial_id"]] and not seeds
    ):
        return (
            "The time budget ran out before every finalist was rerun, so they are ranked by their "
            f"search scores. The winner's, {before}, may be partly luck."
        )
    if not seeds:
        return f"The winner's validation score, {before}, does not depend on the seed."
    luck = (rerun - searched) * (1 if info["mode"] == "min" else -1)
    outcome = f", so the gap of {format_number(luck, 3)} was luck" if luck > 0 else ""
    fresh = "one fresh seed" if seeds == 1 else f"{seeds} fresh seeds"
    return f"On validation it scored {before} in the search and {after} on {fresh}{outcome}."


def _at_bounds(params: dict[str, Any], space: dict[str, Any]) -> list[str]:
    """Name the parameters whose values are at an end of their range."""
    found = []
    for name, value in params.items():
        position = _position(value, space[name])
        if position is not None and not BOUND_SHARE < position < 1 - BOUND_SHARE:
            found.append(f"{name} ({'lower' if position < 0.5 else 'upper'})")
    return found


def _position(value: Any, domain: dict[str, Any]) -> float | None:
    """Return where a value lies in its range, from 0 to 1, or None if it has no range."""
    options = domain.get("values", [])
    if len(options) > 2 and all(type(option) in (int, float) for option in options):
        return sorted(options).index(value) / (len(options) - 1)
    low, high = domain.get("min"), domain.get("max")
    if low is None or high is None or high - low <= (domain["type"] == "int"):
        return None
    if domain["sampling"] == "log":
        return math.log(value / low) / math.log(high / low)
    return (value - low) / (high - low)
