"""Which search a run uses, and how many trials it has."""

from collections.abc import Mapping, Sequence
from typing import Any

from harness.definition.options import Options
from harness.definition.task import Task
from harness.errors import InputError, unknown
from harness.search import SEARCHERS
from harness.search.grid import NotFinite, count_configurations
from harness.search.sampled_grid import SAMPLED_GRID, grid_of
from harness.search.searcher import Searcher
from harness.space.domains import Grid
from harness.space.space import Space

DEFAULT_TRIALS = 50
MAX_TRIALS = 1_000_000
LISTED = "listed"  # the search of a task that has `configs`


def choose_search(task: Task, space: Space, grid: list[str]) -> tuple[str, list[str]]:
    """The search's name, and for a sampled grid the parameters of its grid."""
    is_own = isinstance(task.search, type) and issubclass(task.search, Searcher)
    if task.search is not None and not is_own and task.search not in list(SEARCHERS):
        raise InputError(unknown("search", task.search, SEARCHERS))
    if task.configs is not None:
        if task.search:
            raise InputError(
                f"{task.name} lists its configurations (configs=, or a list of grids), so there is "
                f"nothing for search={task.search!r} to propose; give one or the other"
            )
        return LISTED, []
    name_given = getattr(task.search, "__name__", None) or task.search
    if not grid:
        return str(name_given or "random"), []
    for name in grid:
        domain = space.parameters[name].domain
        if isinstance(domain, Grid) and domain.size < len(domain.values):
            raise InputError(
                f"the grid_search of {name} lists a value twice; to train a configuration "
                "several times, use repeats="
            )
    sampled = [n for n, each in space.parameters.items() if n not in grid and each.domain.size != 1]
    if not sampled or task.search == "grid":
        return str(name_given or "grid"), []
    if task.search not in (None, "random"):
        raise InputError(
            f"search={task.search!r} would not try every value in the grid_search of {grid[0]}; "
            "make it a tune.choice, or leave the search out"
        )
    return SAMPLED_GRID, grid


def resumed_search(
    task: Task, grid: list[str], options: Options, resumed: Mapping[str, Any] | None
) -> tuple[str, list[str]] | None:
    """The search that a resumed run began with, if `choose_search` might now choose another.

    run.json records a grid_search as a choice, and earlier versions searched it as one.
    """
    if (
        not resumed
        or isinstance(task.search, type)
        or options.search != resumed["request"].get("search")
    ):
        return None
    search = resumed["options"]["search"]
    if (search == LISTED) != (task.configs is not None):
        return None
    may_differ = task.search is None or search in (LISTED, SAMPLED_GRID) or grid
    return (search, resumed.get("grid", [])) if may_differ else None


def count_trials(space: Space, search: str, grid: Sequence[str], asked: int | None) -> int:
    """The number of trials: as asked, or as many as a smaller space holds."""
    if asked is not None and asked > MAX_TRIALS:
        raise InputError(f"a run holds at most {MAX_TRIALS:,} trials, not {asked:,}")
    if grid:
        points = grid_of(space, grid)
        return asked or count_trials(points, "grid", [], None)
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
