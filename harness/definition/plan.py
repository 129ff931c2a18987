"""A task with a run's options applied and checked, and its data loaded."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.data.files import data_folder
from harness.definition.loading import TaskReference, blame_user_code, load_task
from harness.definition.task import Task
from harness.errors import InputError, require_whole, unknown
from harness.search import SEARCHERS
from harness.search.grid import NotFinite, count_configurations
from harness.space.from_python import asks_for_grid, build_space, to_parameter
from harness.space.from_yaml import read_space
from harness.space.space import Space, Values

if TYPE_CHECKING:
    from harness.data.dataset import Dataset, Split

DEFAULT_TRIALS = 50
MAX_TRIALS = 1_000_000
StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Plan:
    task: Task
    space: Space
    search: str
    trials: int
    seed: int
    rungs: frozenset[int]
    dataset: "Dataset | None" = None
    splits: "list[Split]" = field(default_factory=list)

    def proposals(self) -> Iterator[Values]:
        return islice(SEARCHERS[self.search](self.space, self.seed), self.trials)


def make_plan(
    reference: TaskReference,
    *,
    seed: int = 0,
    space: Mapping[str, Any] | StrPath | None = None,
    settings: Mapping[str, Any] | None = None,
    data: StrPath | None = None,
    **overrides: Any,
) -> Plan:
    """`overrides` replace the task's fields of the same name, unless they are None."""
    require_whole("seed", seed, minimum=0)
    given = {name: value for name, value in overrides.items() if value is not None}
    task = replace(load_task(reference), **given)

    final_space = _space(task, space).overridden(
        {name: to_parameter(value) for name, value in (settings or {}).items()}
    )
    source = task.space if space is None else space
    wants_grid = isinstance(source, Mapping) and asks_for_grid(source)
    search = task.search or ("grid" if wants_grid and not final_space.continuous() else "random")
    if search not in SEARCHERS:
        raise InputError(unknown("search", search, SEARCHERS))
    # A task's own trial count is meant for its own search, and must not cut a grid short.
    asked = given.get("trials") if given.get("search") == "grid" else task.trials
    plan = Plan(task, final_space, search, _trials(final_space, search, asked), seed, _rungs(task))
    with data_folder(data):
        return plan if task.data is None else _with_data(plan, task.data)


def _space(task: Task, replacement: Mapping[str, Any] | StrPath | None) -> Space:
    folder = task.source_file.parent if task.source_file else Path()
    own = _read(task.space, folder)
    if replacement is None:
        return own
    new = _read(replacement, Path())
    needed = [name for name, parameter in own.parameters.items() if not parameter.when]
    if missing := [name for name in needed if name not in new.parameters]:
        label = "space" if isinstance(replacement, Mapping) else replacement
        extra = [name for name in new.parameters if name not in own.parameters]
        cause = unknown("parameter", extra[0], missing) if extra else f"lacks {', '.join(missing)}"
        raise InputError(f"{label}: {cause} ({task.name} needs a value or a range for each)")
    return Space(new.parameters, own.paths | new.paths)


def _read(source: Mapping[str, Any] | StrPath, folder: Path) -> Space:
    if isinstance(source, Mapping):
        return build_space(source)
    return read_space(folder / Path(source).expanduser())


def _trials(space: Space, search: str, asked: int | None) -> int:
    """The number of trials: as asked, or as many as a smaller space holds."""
    if asked is not None and asked > MAX_TRIALS:
        raise InputError(f"a run holds at most {MAX_TRIALS:,} trials, not {asked:,}")
    limit = asked or (MAX_TRIALS + 1 if search == "grid" else DEFAULT_TRIALS)
    try:
        trials = count_configurations(space, limit)
    except NotFinite:
        if search == "grid":
            raise
        return limit
    if trials > MAX_TRIALS:
        raise InputError(f"the grid has over {MAX_TRIALS:,} points; narrow it or pass --trials")
    return trials


def _rungs(task: Task) -> frozenset[int]:
    """The steps at which ASHA may stop a trial. Never the last: that trial is complete."""
    if task.max_steps is None and task.scheduler == "asha":
        raise InputError("ASHA needs max_steps: set it on the task, or pass --max-steps")
    if task.max_steps is None or task.scheduler == "none":
        return frozenset()
    powers = range(int(task.max_steps).bit_length())
    steps = (task.grace_period * task.reduction_factor**power for power in powers)
    return frozenset(step for step in steps if step < task.max_steps)


def _with_data(plan: Plan, load: Any) -> Plan:
    # Imported here so that a task without data never pays for scikit-learn.
    from harness.data.dataset import Dataset
    from harness.data.splits import make_splits, seal_test_rows

    task = plan.task
    with blame_user_code(f"data of {task.name}", task.source_file):
        loaded = load()
        if isinstance(loaded, tuple) and len(loaded) == 2:
            loaded = Dataset(*loaded)
        if not isinstance(loaded, Dataset):
            kind = type(loaded).__name__
            raise InputError(f"the loader must return (x, y) or a harness.Dataset, not a {kind}")
        dataset = seal_test_rows(loaded, task.test_size, plan.seed)
        splits = make_splits(dataset, task.validation, task.preprocess, plan.seed)
    return replace(plan, dataset=dataset, splits=splits)
