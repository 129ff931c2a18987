"""Read the table, and decide what each of its columns is for."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from harness.automl.column_checks import leaks_target, reason_to_drop
from harness.automl.duplicates import MOSTLY_DISTINCT, group_duplicates, row_codes
from harness.automl.target import MIN_CLASS_ROWS, Target
from harness.errors import InputError
from harness.splitting.dataset import Dataset, take_rows
from harness.table_reader.columns import (
    Names,
    as_labels,
    find_column,
    find_columns,
    kind_of,
    name_key,
    possible_keys,
    split_names,
)
from harness.table_reader.formats import Formats, attach_formats, attached_formats
from harness.table_reader.reading import read_like_training, read_table

MIN_ROWS = 10


@dataclass
class Profile:
    """A table made ready for training, with the `decisions` and `warnings` to show the user."""

    dataset: Dataset
    target: Target
    kinds: dict[str, str]
    formats: Formats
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
    kinds: Mapping[str, str] | None = None,
    **reading: Any,
) -> Profile:
    """Read a table, and choose its features, its kind of problem and how its rows are grouped.

    The arguments are the options of `harness tune`. `reading` holds those of `read_table`.
    """
    header: list[str] = []
    unwanted = possible_keys(drop)

    def keep(name: str) -> bool:
        header.append(name)
        return name_key(name) not in unwanted

    used = [target, group, time, *split_names(increasing), *split_names(decreasing), *(kinds or {})]
    if both := [name for name in used if name and name_key(name) in unwanted]:
        raise InputError(f"{both[0]!r} is both dropped and used by another option")
    table = read_table(data, keep=keep, kinds=kinds, target=target, **reading)
    find_columns(drop, header)
    formats = attached_formats(table)
    declared = {find_column(name, table): kind for name, kind in (kinds or {}).items()}
    target = find_column(target, table)
    target_info = Target.of(table[target], metric, declared.get(target))
    group, time = (name and find_column(name, table) for name in (group, time))
    is_labelled, y, decisions = _labelled(table, target_info)
    if len(y) < MIN_ROWS:
        raise InputError(f"{len(y)} rows are too few to fill the folds; {MIN_ROWS} are needed")
    table = table[is_labelled].reset_index(drop=True)

    features = [name for name in table if name not in (target_info.name, group)]
    kinds = {name: declared.get(name) or _kind(table[name], formats) for name in features}
    monotonicity = _monotonicity(increasing, decreasing, kinds, target_info)
    wanted = {*monotonicity, *declared, time}
    reasons = {n: reason_to_drop(table[n], kind, n in wanted) for n, kind in kinds.items()}
    reasons = {name: why for name, why in reasons.items() if why and name not in monotonicity}
    decisions += [f"Left out {name!r}: {why}." for name, why in reasons.items()]
    kinds = {name: kind for name, kind in kinds.items() if name not in reasons}
    if not kinds:
        raise InputError(f"no column is left to predict from. {' '.join(decisions)}")
    decisions += [_describe_mixed(name) for name, kind in kinds.items() if kind == "mixed"]
    warnings = [
        f"{name!r} alone predicts the target almost perfectly. "
        f"If it is a leak, add --drop {name!r}."
        for name, kind in kinds.items()
        if leaks_target(table[name], kind, y, bool(target_info.classes))
    ]

    x = table[list(kinds)].copy()  # in one block, from which rows are quick to take
    attach_formats(x, {name: formats[name] for name in kinds if name in formats})
    dataset = Dataset(x, y, classes=target_info.classes)
    if group and time:
        raise InputError("--group and --time cannot be combined; choose one")
    if group:
        decisions.append(f"Left out {group!r}: it names the groups.")
        dataset = replace(dataset, groups=pd.factorize(as_labels(table[group]))[0])
    elif time:
        if kind_of(times := table[time]) not in ("date", "number"):
            raise InputError(f"--time needs dates or numbers, and {time!r} holds text")
        if formats[time].offsets:
            times = _instants(data, time, formats, reading)[is_labelled].reset_index(drop=True)
        dataset = replace(dataset, times=times)
    elif (copies := group_duplicates(x, y, kinds)) is not None:
        repeats = len(y) - copies.max() - 1
        decisions.append(f"Duplicate rows, kept on the same side of every split: {repeats}.")
        dataset = replace(dataset, groups=copies)
    profile = Profile(dataset, target_info, kinds, formats, monotonicity, decisions, warnings)
    if test is not None:
        _add_test_rows(profile, test, table[group] if group else None, reading)
    profile.decisions = [
        target_info.describe(y),
        _describe_columns(kinds, len(y)),
        *decisions,
        *warnings,
    ]
    return profile


def _kind(column: pd.Series, formats: Formats) -> str:
    as_read = formats.get(str(column.name))
    return "mixed" if as_read and as_read.kind == "mixed" else kind_of(column)


def _labelled(table: pd.DataFrame, target: Target) -> tuple[pd.Series, np.ndarray, list[str]]:
    """Return which rows have a usable target, those targets, and notes on the rows left out."""
    y = target.encode(table[target.name])
    missing = int(table[target.name].isna().sum())
    counts = {
        "for having no target": missing,
        f"for a class with under {MIN_CLASS_ROWS} training rows"
        if target.classes
        else "for an infinite target": (y.isna().sum() - missing),
    }
    notes = [f"Rows left out {why}: {count}." for why, count in counts.items() if count]
    return y.notna(), y.dropna().to_numpy(int if target.classes else float), notes


def _instants(source: Any, name: str, formats: Formats, reading: dict[str, Any]) -> pd.Series:
    """Read a time column again in UTC, since local times do not put the rows in order."""
    in_utc = {name: replace(formats[name], zone="UTC")}
    return read_like_training(source, in_utc, [name], every_record=False, **reading)[0][name]


def _add_test_rows(
    profile: Profile, source: Any, groups: pd.Series | None, reading: dict[str, Any]
) -> None:
    """Add the test file to the profile, and keep its rows and groups out of the training rows."""
    data, target, features = profile.dataset, profile.target, list(profile.kinds)
    names = [*features, target.name, *([] if groups is None else [groups.name])]
    try:
        table, _ = read_like_training(source, profile.formats, names, every_record=False, **reading)
    except InputError as error:
        raise InputError(f"--test: {error}") from None
    is_labelled, y, notes = _labelled(table, target)
    table = table[is_labelled].reset_index(drop=True)
    x, test_groups = table[features].copy(), None
    if groups is not None:
        labels = as_labels(table[groups.name])
        if shared := set(labels) & set(as_labels(groups)):
            raise InputError(
                f"--test: the {groups.name} {min(shared)!r} is among the training rows too"
            )
        test_groups = pd.factorize(labels)[0]

    seen, new = np.split(row_codes(pd.concat([data.x, x]), profile.kinds), [data.rows])
    are_copies_grouped = groups is None and np.array_equal(data.groups, seen)
    if are_copies_grouped or seen.max() + 1 > MOSTLY_DISTINCT * len(seen):
        if (is_seen := np.isin(new, seen)).mean() > MOSTLY_DISTINCT:
            raise InputError(f"--test: {is_seen.sum()} of its {len(new)} rows are training rows")
        is_copy = pd.MultiIndex.from_arrays([seen, data.y]).isin([*zip(new, y, strict=True)])
        if is_copy.any():
            profile.decisions.append(f"Rows left out as copies of a test row: {is_copy.sum()}.")
            kept = np.flatnonzero(~is_copy)
            rows = {n: take_rows(getattr(data, n), kept) for n in ("x", "y", "groups", "times")}
            data = replace(data, **rows)
    times = None if data.times is None else table.get(data.times.name)
    profile.dataset = replace(data, x_test=x, y_test=y, groups_test=test_groups, times_test=times)
    profile.decisions += [f"In the test file: {note}" for note in notes]


def _monotonicity(
    increasing: Names, decreasing: Names, kinds: dict[str, str], target: Target
) -> dict[str, int]:
    up, down = (find_columns(names, list(kinds)) for names in (increasing, decreasing))
    if both := set(up) & set(down):
        raise InputError(f"{both.pop()!r} cannot be both increasing and decreasing")
    if wrong := [name for name in up + down if kinds[name] != "number"]:
        raise InputError(
            f"{wrong[0]!r} does not hold numbers, so it cannot be increasing or decreasing"
        )
    if (up or down) and len(target.classes or []) > 2:
        raise InputError("--increasing and --decreasing need a numeric target or two classes")
    return dict.fromkeys(up, 1) | dict.fromkeys(down, -1)


def _describe_mixed(name: str) -> str:
    return (
        f"{name!r} holds numbers and text: the numbers are one feature, in which a range counts "
        "as its middle, and the text is a category beside it."
    )


def _describe_columns(kinds: dict[str, str], rows: int) -> str:
    def listed(kind: str, count: int) -> str:
        names = [name for name in kinds if kinds[name] == kind]
        return f"{count} {kind} ({', '.join(names[:6])}{', ...' * (count > 6)})"

    parts = (listed(kind, count) for kind, count in Counter(kinds.values()).items())
    return f"{rows:,} rows. Columns: {'; '.join(parts)}."
