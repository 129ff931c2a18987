"""Social posts: a cosmetics brand's on Facebook (Moro, Rita and Vala 2016; UCI), or a user's."""

from collections.abc import Sequence
from typing import Any

from harness.datasets.sources import FILES
from harness.errors import InputError
from harness.splitting.dataset import Dataset
from harness.table_reader.columns import as_numbers, name_key, select_columns
from harness.table_reader.reading import read_table

OUTCOMES = {"Lifetime Post Consumptions": "clicks", "Total Interactions": "engagements"}
# The later columns are outcomes, and would leak.
KNOWN_BEFORE_POSTING = 7
Names = str | Sequence[str]


def load(
    *,
    table: Any = None,
    inputs: Names | None = None,
    targets: Names = ("clicks", "engagements"),
    categories: Names = (),
    encoding: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
) -> Dataset:
    """Load the Facebook posts, or the user's `table`, with one output for each of `targets`.

    `inputs` defaults to every other column of `table`. `categories` names numeric columns that hold
    category codes. `encoding`, `decimal` and `dates` are as for `read_table`.
    """
    if table is None:
        posts = read_table(FILES["facebook"][0].path()).rename(columns=OUTCOMES)
        inputs = inputs or list(posts)[:KNOWN_BEFORE_POSTING]
        categories = categories or [name for name in _listed(inputs) if name == "Category"]
    else:
        used = set(map(name_key, _listed(inputs or []) + _listed(targets)))
        reading: dict[str, Any] = {"encoding": encoding, "decimal": decimal, "dates": dates}
        posts = read_table(table, keep=lambda name: not inputs or name_key(name) in used, **reading)
    y = select_columns(posts, _listed(targets)).apply(as_numbers).dropna()
    if (y < 0).any(axis=None):
        raise InputError("the targets are counts, so none can be negative")
    outcomes = set(map(name_key, y))
    names = _listed(inputs or [name for name in posts if name_key(name) not in outcomes])
    if leaked := [name for name in names if name_key(name) in outcomes]:
        raise InputError(f"{leaked[0]!r} cannot be both an input and a target")
    x = select_columns(posts, names).loc[y.index]
    coded = select_columns(x, _listed(categories))
    return Dataset(x.astype({name: "category" for name in x if name in coded}), y)


def _listed(names: Names) -> list[str]:
    return [name.strip() for name in names.split(",")] if isinstance(names, str) else list(names)
