"""A task with a run's options applied and checked, and its data loaded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.definition.catalog import find_space
from harness.definition.code import Code
from harness.definition.data_loading import load_data, loader_options
from harness.definition.options import Options, StrPath
from harness.definition.project import project_of
from harness.definition.search_choice import MAX_TRIALS, choose_search, count_trials, resumed_search
from harness.definition.task import FromData, SpaceSource, Task
from harness.definition.task_loading import TaskReference, blame_user_code, load_task, task_file
from harness.errors import InputError, unknown
from harness.search import SEARCHERS
from harness.search.asha import Asha
from harness.search.sampled_grid import grid_names, sampled_grid_search
from harness.search.scheduler import Scheduler
from harness.search.searcher import Searcher, SequenceSearcher
from harness.space.codec import ValueCodec
from harness.space.domains import Choice
from harness.space.from_python import build_space, to_parameter
from harness.space.from_yaml import read_space
from harness.space.space import Parameter, Space, Values
from harness.splitting.validation import ValidateOnTest

if TYPE_CHECKING:
    from harness.splitting.dataset import Dataset, Split

# The parameter that picks from a dict of preprocessors. Without it, the family picks.
PREPROCESS = "preprocess"
Splits = dict[Any, list["Split"]]  # the folds, for each way of preprocessing them


@dataclass(frozen=True)
class Plan:
    task: Task
    options: Options
    space: Space
    search: str
    trials: int
    dataset: "Dataset | None"
    splits: Splits
    code: Code
    project: Path | None  # the user's folder, which other nodes need a copy of
    grid: Sequence[str] = ()  # the parameters that a sampled grid goes through in full

    @property
    def folds(self) -> int:
        return len(next(iter(self.splits.values()), [None]))

    @property
    def selects_on_test(self) -> bool:
        return self.dataset is not None and isinstance(self.task.validation, ValidateOnTest)

    @property
    def has_final_stage(self) -> bool:
        validated = self.dataset is not None and self.task.validation is not None
        return validated and not self.options.search_only and not self.selects_on_test

    @property
    def saves_model(self) -> bool:
        """Whether the finalists are refitted and tested, which takes a scorer and test rows."""
        has_test_rows = self.dataset is not None and self.dataset.x_test is not None
        return self.has_final_stage and has_test_rows and self.task.scorer is not None

    def searcher(self) -> Searcher:
        """Make the run's searcher. It suggests each family once before any of them twice."""
        if self.task.configs is not None:
            return SequenceSearcher(iter(self.task.configs))
        if self.grid:
            return SequenceSearcher(sampled_grid_search(self.space, self.grid, self.options.seed))
        families = _choices(self.space, self.task.family) if self.task.family else []
        first = [{self.task.family or "": family} for family in families] * (len(families) > 1)
        make = self.task.search if isinstance(self.task.search, type) else SEARCHERS[self.search]
        return make(self.space, self.options.seed, self.task.mode, first)

    def check_suggestion(self, values: Any) -> None:
        """Refuse values from a user's searcher that are not a config of the space."""
        if not isinstance(self.task.search, type):
            return
        source = f"{self.search}.suggest"
        if not isinstance(values, dict):
            raise InputError(f"{source} must return a dict of values, not {values!r:.80}")
        active = [name for name, each in self.space.parameters.items() if each.is_active(values)]
        if strange := [name for name in values if name not in active]:
            raise InputError(f"{source}: {unknown('active parameter', strange[0], active)}")
        if missing := [name for name in active if name not in values]:
            raise InputError(f"{source} gave no value for {missing[0]}")

    def scheduler(self) -> Scheduler:
        task = self.task
        if task.max_steps is None or task.scheduler == "none":
            return Scheduler()
        return Asha(task.mode, int(task.max_steps), task.grace_period, task.reduction_factor)

    @property
    def rungs(self) -> frozenset[int]:
        return self.scheduler().rungs

    @cached_property
    def codec(self) -> ValueCodec:
        return ValueCodec(self.space)

    def recorded_values(self, trial_id: int, params: Values, indices: Any) -> Values:
        """A trial's values as the searcher gave them, from what the journal holds."""
        if self.task.configs is not None:
            return self.task.configs[trial_id]
        # Format 1 kept no indices for a search whose values are fixed in advance.
        values = self.codec.decode(params, indices)
        return next(islice(self.proposals(), trial_id, None)) if values is None else values

    def proposals(self) -> Iterator[Values]:
        """The values that the searcher would suggest if it were told no results."""
        searcher = self.searcher()
        return (searcher.suggest(trial_id) for trial_id in range(self.trials))

    def split_key(self, values: Values, rows: str | None = None) -> Any:
        """The key of the splits that these values train on. In a refit, it includes the `rows`."""
        key = None
        if isinstance(preprocess := self.task.preprocess, Mapping):
            chosen = preprocess[values[_picker(self.task, self.space)]]
            key = next(name for name, each in preprocess.items() if each is chosen)
        return (key, rows) if rows else key

    def preprocessor(self, split_key: Any) -> Any:
        preprocess = self.task.preprocess
        return preprocess[split_key] if isinstance(preprocess, Mapping) else preprocess


def make_plan(
    reference: TaskReference,
    options: Options | None = None,
    resumed: Mapping[str, Any] | None = None,
) -> Plan:
    """Check the options against the task. `resumed` is the run.json of a run being resumed."""
    options = options or Options()
    task = replace(load_task(reference), **options.task_fields())
    settings = {name: to_parameter(value) for name, value in (options.set or {}).items()}
    for_loader = {name: settings.pop(name) for name in loader_options(task) if name in settings}

    # Check the space before the slow loading of data, unless the space is made from the data.
    from_data = isinstance(task.space, FromData)
    dataset = load_data(task, options, for_loader) if from_data else None
    space, grid = _space(task, options.space, settings, dataset)
    search, grid = resumed_search(task, grid, options, resumed) or choose_search(task, space, grid)
    if task.configs is not None:
        if options.set or options.space:
            raise InputError(f"{task.name} lists its configurations, so it has no space to change")
        trials = min(len(task.configs), task.trials or MAX_TRIALS)
    else:
        # A task's own trial count is meant for its own search, and must not cut a grid short.
        asked = options.trials if options.search == "grid" else task.trials
        trials = count_trials(space, search, grid, asked)
    if task.max_steps is None and task.scheduler == "asha":
        raise InputError("ASHA needs max_steps: set it on the task, or pass --max-steps")

    dataset = dataset or load_data(task, options, for_loader)
    code, project = Code.of(task, task_file(reference)), project_of(reference)
    plan = Plan(task, options, space, search, trials, dataset, {}, code, project, grid)
    return plan if dataset is None else replace(plan, splits=_splits(plan, dataset))


def _space(
    task: Task,
    replacement: Mapping[str, Any] | StrPath | None,
    settings: Mapping[str, Parameter],
    dataset: "Dataset | None",
) -> tuple[Space, list[str]]:
    """The space with the options applied, and the parameters that `tune.grid_search` covers."""
    folder = task.source_file.parent if task.source_file else Path()
    space = own = _read(task.space, folder, dataset)
    if replacement is not None:
        source = replacement if isinstance(replacement, Mapping) else find_space(replacement)
        new = _read(source, Path(), dataset)
        needed = [name for name, parameter in own.parameters.items() if not parameter.when]
        if missing := [name for name in needed if name not in new.parameters]:
            label = "space" if isinstance(replacement, Mapping) else replacement
            extra = [name for name in new.parameters if name not in own.parameters]
            cause = unknown("parameter", extra[0], missing) if extra else f"lacks {missing[0]}"
            raise InputError(f"{label}: {cause} ({task.name} needs a value or a range for each)")
        space = Space(new.parameters, own.paths | new.paths)
    for name in settings:
        if name not in space.parameters:
            known = [*space.parameters, *loader_options(task)]
            raise InputError(unknown("parameter", name, known))
    space, grid = space.overridden(settings), grid_names(space, settings)
    if task.family:
        _choices(space, task.family)
    return space, grid


def _read(source: SpaceSource, folder: Path, dataset: "Dataset | None") -> Space:
    if isinstance(source, FromData):
        assert dataset is not None
        with blame_user_code("space"):
            built = source.build(dataset.x, dataset.y)
            return built if isinstance(built, Space) else build_space(built)
    if isinstance(source, Mapping):
        return build_space(source)
    if callable(source):
        from harness.space.from_keras_tuner import discover_space

        with blame_user_code("space"):
            return discover_space(source)
    return read_space(folder / Path(source).expanduser())


def _choices(space: Space, name: str) -> list[Any]:
    parameter = space.parameters.get(name)
    if parameter is None or parameter.when or not isinstance(parameter.domain, Choice):
        raise InputError(f"the space needs a choice named {name}, with no condition")
    return [parameter.domain.nth(index) for index in range(parameter.domain.size)]


def _picker(task: Task, space: Space) -> str:
    return task.family if task.family and PREPROCESS not in space.parameters else PREPROCESS


def _split_keys(plan: Plan) -> list[Any]:
    """The preprocessors that the space can pick."""
    if not isinstance(plan.task.preprocess, Mapping):
        return [None]
    picker = _picker(plan.task, plan.space)
    names = _choices(plan.space, picker)
    if strange := [name for name in names if name not in list(plan.task.preprocess)]:
        raise InputError(unknown(picker, strange[0], plan.task.preprocess))
    return list(dict.fromkeys(plan.split_key({picker: name}) for name in names))


def _splits(plan: Plan, dataset: "Dataset") -> Splits:
    from harness.splitting.splits import make_splits, preprocessed

    split_keys = _split_keys(plan)
    with blame_user_code(f"data of {plan.task.name}", plan.task.source_file):
        folds = make_splits(dataset, plan.task.validation, plan.options.seed)
        return {
            split_key: [preprocessed(split, plan.preprocessor(split_key))[0] for split in folds]
            for split_key in split_keys
        }
