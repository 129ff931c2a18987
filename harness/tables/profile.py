"""Read the table, and decide what each of its columns is for."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from harness.data.columns import as_labels, find_column, kind_of, name_key, select_columns
from harness.data.dataset import Dataset
from harness.data.reading import read_table
from harness.errors import InputError
from harness.tables.suspects import leaks, useless
from harness.tables.target import MIN_CLASS_ROWS, Target

MIN_ROWS = 10
# Among rows that are mostly distinct, equal ones are copies. Otherwise they are just alike.
MOSTLY_DISTINCT = 0.7
Names = str | Sequence[str] | None


@dataclass
class Profile:
    dataset: Dataset
    target: Target
    kinds: dict[str, str]
    monotonicity: dict[str, int]
    decisions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def profile_table(
    data: Any,
    target: str,
    *,
    test: Any = None,
    metric: str | None = None,
    increasing: Names = None,
    decreasing: Names = None,
    group: str | None = None,
    time: str | None = None,
    drop: Names = None,
    **reading: Any,
) -> Profile:
    header: list[str] = []
    unwanted = {name_key(name) for name in (*_each(drop), *split_names(drop))}

    def keep(name: str) -> bool:
        header.append(name)
        return name_key(name) not in unwanted

    table = read_table(data, keep=keep, **reading)
    _columns(drop, header)
    for name in filter(
        None, [target, group, time, *split_names(increasing), *split_names(decreasing)]
    ):
        if name_key(name) in unwanted:
            raise InputError(f"{name!r} is both dropped and used by another option")
    goal = Target.of(table[find_column(target, table)], metric)
    group, time = (name and find_column(name, table) for name in (group, time))
    table, y, decisions = _labelled(table, goal)
    if len(y) < MIN_ROWS:
        raise InputError(f"{len(y)} rows are too few to fill the folds; {MIN_ROWS} are needed")

    kinds = {name: kind_of(table[name]) for name in table if name not in (goal.name, group)}
    monotonicity = _monotonicity(increasing, decreasing, kinds, goal)
    reasons = {n: useless(table[n], kind) for n, kind in kinds.items() if n not in monotonicity}
    decisions += [f"Left out {name!r}: {why}." for name, why in reasons.items() if why]
    kinds = {name: kind for name, kind in kinds.items() if not reasons.get(name)}
    if not kinds:
        raise InputError("no column is left to predict from")
    warnings = [
        f"{name!r} alone all but gives the target. If it is a leak, add --drop {name!r}."
        for name, kind in kinds.items()
        if leaks(table[name], kind, y, bool(goal.classes))
    ]

    x = table[list(kinds)]
    rows = {"classes": goal.classes, **_grouping(table, x, group, time, decisions)}
    if test is not None:
        held_out, y_test, notes = _test_rows(test, table, list(kinds), goal, group, reading)
        rows |= {"x_test": held_out[list(kinds)], "y_test": y_test}
        rows["groups_test"] = group and pd.factorize(as_labels(held_out[group]))[0]
        decisions += [f"In the test file: {note}" for note in notes]
    decisions = [goal.describe(y), _describe_columns(kinds, len(y)), *decisions, *warnings]
    return Profile(Dataset(x, y, **rows), goal, kinds, monotonicity, decisions, warnings)


def split_names(names: Names) -> list[str]:
    return [part.strip() for name in _each(names) for part in name.split(",") if part.strip()]


def _each(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else list(map(str, names or []))


def _columns(names: Names, columns: Sequence[str]) -> list[str]:
    """Commas separate names, unless the whole is a column's name."""
    known = set(map(name_key, columns))
    parts = ([name] if name_key(name) in known else split_names(name) for name in _each(names))
    return [find_column(name, columns) for part in parts for name in part]


def _labelled(table: pd.DataFrame, goal: Target) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    y = goal.encode(table[goal.name])
    missing = int(table[goal.name].isna().sum())
    counts = {
        "for having no target": missing,
        f"for a class with under {MIN_CLASS_ROWS} training rows"
        if goal.classes
        else "for an infinite target": (y.isna().sum() - missing),
    }
    notes = [f"Rows left out {why}: {count}." for why, count in counts.items() if count]
    labels = y.dropna().to_numpy(int if goal.classes else float)
    return table[y.notna()].reset_index(drop=True), labels, notes


def _test_rows(
    source: Any,
    training: pd.DataFrame,
    features: list[str],
    goal: Target,
    group: str | None,
    reading: dict[str, Any],
) -> tuple[pd.DataFrame, np.ndarray, list[str]]:
    """Refuses rows that would flatter every model."""
    names = [*features, goal.name, *filter(None, [group])]
    wanted = set(map(name_key, names))
    table = read_table(source, keep=lambda name: name_key(name) in wanted, **reading)
    try:
        table = select_columns(table, names)
    except InputError as error:
        raise InputError(f"--test: {error}") from None
    if group and (shared := set(as_labels(table[group])) & set(as_labels(training[group]))):
        raise InputError(f"--test: the {group} {min(shared)!r} is among the training rows too")
    seen, new = (pd.util.hash_pandas_object(t[features], index=False) for t in (training, table))
    if seen.nunique() > MOSTLY_DISTINCT * len(seen) and new.isin(seen).mean() > MOSTLY_DISTINCT:
        raise InputError(f"--test: {new.isin(seen).sum()} of its {len(new)} rows are training rows")
    return _labelled(table, goal)


def _monotonicity(
    increasing: Names, decreasing: Names, kinds: dict[str, str], goal: Target
) -> dict[str, int]:
    up, down = (_columns(names, list(kinds)) for names in (increasing, decreasing))
    if both := set(up) & set(down):
        raise InputError(f"{both.pop()!r} cannot be both increasing and decreasing")
    if wrong := [name for name in up + down if kinds[name] != "number"]:
        raise InputError(f"{wrong[0]!r} does not hold numbers, so it has no direction")
    if (up or down) and len(goal.classes or []) > 2:
        raise InputError("a prediction among three or more classes has no direction")
    return dict.fromkeys(up, 1) | dict.fromkeys(down, -1)


def _grouping(
    table: pd.DataFrame, x: pd.DataFrame, group: str | None, time: str | None, notes: list[str]
) -> dict[str, Any]:
    if time and kind_of(table[time]) not in ("date", "number"):
        raise InputError(f"--time needs dates or numbers, and {time!r} holds text")
    if group and time:
        raise InputError("--group and --time cannot be combined; choose one")
    if group:
        notes.append(f"Left out {group!r}: it names the groups.")
    if group or time:
        groups = group and pd.factorize(as_labels(table[group]))[0]
        return {"groups": groups, "times": table[time] if time else None}
    rows, distinct = pd.factorize(pd.util.hash_pandas_object(x, index=False))
    if not MOSTLY_DISTINCT * len(x) < len(distinct) < len(x):
        return {}
    notes.append(f"Copies of another row, which stay with it: {len(x) - len(distinct)}.")
    return {"groups": rows}


def _describe_columns(kinds: dict[str, str], rows: int) -> str:
    def listed(kind: str, count: int) -> str:
        names = [name for name in kinds if kinds[name] == kind]
        return f"{count} {kind} ({', '.join(names[:6])}{', ...' * (count > 6)})"

    parts = (listed(kind, count) for kind, count in Counter(kinds.values()).items())
    return f"{rows:,} rows. Columns: {'; '.join(parts)}."
