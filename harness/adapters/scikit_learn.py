"""A scikit-learn estimator or pipeline, with a grid or SciPy distributions."""

import contextlib
import copy
import functools
import itertools
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, Unpack

from sklearn import config_context, get_config
from sklearn.base import is_classifier
from sklearn.model_selection import ParameterGrid, ParameterSampler
from sklearn.utils import get_tags

from harness.adapters.estimator_scorer import EstimatorScorer, name_of_own_score
from harness.adapters.estimator_task import EstimatorTask, unseeded
from harness.adapters.grids import Grid, candidates_of, configured, listed, one_of
from harness.adapters.saveable import drop_metadata_requests, keep_output_format
from harness.adapters.splitters import validation_of
from harness.adapters.staging import fit_in_stages
from harness.definition.config import Config
from harness.definition.search_choice import DEFAULT_TRIALS
from harness.definition.task import Task, task
from harness.definition.task_options import (
    CommonTaskOptions,
    Deterministic,
    MaxSteps,
    Name,
    RefitOn,
    Repeats,
    SchedulerName,
    Scorer,
    Search,
    ValidationScheme,
)
from harness.errors import InputError, Unsupported
from harness.search.random import random_search
from harness.signatures import Default, documents_options
from harness.space.borrowed import is_distribution
from harness.space.domains import Choice
from harness.space.from_python import build_space
from harness.splitting.dataset import Dataset

# With ASHA a step is a ninth of an ensemble, which is judged at steps 1 and 3.
STEPS = 9
# How many configs are inspected before the run, to refuse bad ones early and name the metric.
PREVIEWED = 100
ONLY_IN_SEARCH_CV = (
    *("sample_weight", "fit_params", "error_score", "return_train_score"),
    *("n_jobs", "n_iter", "random_state", "groups"),
)


class EstimatorOptions(CommonTaskOptions, total=False):
    name: Annotated[Name, Default("the estimator's class name")]
    search: Annotated[Search, Default("grid, or random if `params` has a distribution")]
    scheduler: Annotated[SchedulerName, Default("none")]
    validation: Annotated[ValidationScheme, Default("the folds of `cv`")]
    scorer: Annotated[Scorer, Default("that of `scoring`")]
    deterministic: Annotated[Deterministic, Default("inferred from the estimator's `random_state`")]
    refit_on: Annotated[RefitOn, Default("'all'", "all")]
    max_steps: Annotated[MaxSteps, Default(f"1, or {STEPS} with ASHA")]
    repeats: Repeats


@documents_options
def from_sklearn(
    estimator: Any,
    params: Grid,
    *,
    data: Callable[..., Any],
    scoring: Any = None,
    refit: str | None = None,
    cv: Any = None,
    **options: Unpack[EstimatorOptions],
) -> Task:
    """Make a task from a scikit-learn estimator or pipeline.

    Args:
        estimator: The unfitted estimator. Each trial fits a copy.
        params: A list of values or a distribution for each parameter, or a list of such dicts.
        data: A function that returns `(x, y)` or a `harness.Dataset`.
        scoring: As in `GridSearchCV`. Default: the estimator's `score` method.
        refit: If `scoring` has several metrics, the name of the one to rank by.
        cv: As in `GridSearchCV`. Default: five shuffled folds.

    `patience` is refused: use the estimator's own early stopping. For sample weights, fit
    parameters or an estimator without `predict`, use `SearchCV`.
    """
    _refuse_unsupported_options(scoring, refit, cv, options)
    settings: dict[str, Any] = {}  # those of `sklearn.set_config` when the run starts
    try:
        searched = _search_options(params, options)
        scorer = EstimatorScorer(scoring, refit, settings)
        validation = validation_of(cv, is_classifier(estimator))
    except (TypeError, ValueError) as error:
        raise InputError(str(error)) from None
    models = list(_previewed(estimator, searched))
    for model in models:
        _refuse_unsupported_model(model)
    factor = options.get("reduction_factor", Task.reduction_factor)

    @functools.wraps(data)
    def load(**loader_options: Any) -> Any:
        loaded = data(**loader_options)
        settings.update(get_config())
        _refuse_unsupported_data(loaded)
        return loaded

    def trainable(config: Config, split: Any) -> Iterator[dict[str, Any]]:
        model = configured(estimator, config)
        _refuse_unsupported_model(model)
        model.set_params(**dict.fromkeys(unseeded(model), config.seed))
        keep_output_format(model, settings.get("transform_output", "default"))
        # An estimator may write to its input, and all trials share a split's rows.
        rows = copy.deepcopy((split.x_train, split.y_train))

        def fit() -> None:
            with config_context(**settings):
                model.fit(*rows)
            if split.refit:
                drop_metadata_requests(model)

        steps = 1 if split.refit else config.last_step or 1
        for _, finished in fit_in_stages(model, fit, steps, factor):
            yield {"model": model, "done": finished}

    defaults = {"name": type(estimator).__name__, "validation": validation, "refit_on": "all"}
    chosen: dict[str, Any] = {**defaults, **searched, **options}
    if "scorer" not in options:
        chosen["scorer"], extra = scorer, options.get("extra_scorer")
        if refit or extra:
            chosen["extra_scorer"] = functools.partial(scorer.other_scores, extra)
    metric = refit or _metric_name(scoring, models)
    define = task(metric=metric, mode="max", data=load if callable(data) else data, **chosen)
    return EstimatorTask(
        **vars(define(trainable)),
        estimator=estimator,
        stages=STEPS,
        infers_determinism="deterministic" not in options,
    )


def _search_options(params: Grid, options: Mapping[str, Any]) -> dict[str, Any]:
    """The task's options that say which candidates to try."""
    grids = [params] if isinstance(params, Mapping) else list(params)
    ParameterGrid([{k: v for k, v in grid.items() if not is_distribution(v)} for grid in grids])
    is_finite = not any(is_distribution(values) for grid in grids for values in grid.values())
    if len(grids) != 1:
        draws = ParameterSampler(grids, options.get("trials") or DEFAULT_TRIALS, random_state=0)
        return listed(candidates_of(grids) if is_finite else list(draws))
    space = {k: v if is_distribution(v) else one_of(v) for k, v in grids[0].items()}
    if is_finite and options.get("scheduler") == "asha":
        # The whole grid in random order: ASHA stops nothing if each trial beats the last.
        size = math.prod(Choice(list(values)).size for values in grids[0].values())
        return {"space": space, "search": "random", "trials": size}
    return {"space": space, "search": "grid" if is_finite else "random"}


def _previewed(estimator: Any, searched: Mapping[str, Any]) -> Iterator[Any]:
    """The unfitted models of some candidates. One that cannot be made fails later, as a trial."""
    candidates = searched.get("configs") or random_search(build_space(searched["space"]), seed=0)
    for candidate in itertools.islice(candidates, PREVIEWED):
        with contextlib.suppress(ValueError, AttributeError):
            yield configured(estimator, candidate)


def _metric_name(scoring: Any, models: list[Any]) -> str:
    if scoring is not None:
        return scoring if isinstance(scoring, str) else "score"
    names = set(map(name_of_own_score, models))
    return (names.pop() if len(names) == 1 else None) or "score"


def _refuse_unsupported_options(
    scoring: Any, refit: Any, cv: Any, options: Mapping[str, Any]
) -> None:
    for name in options:
        if name in ONLY_IN_SEARCH_CV or name.endswith("__sample_weight"):
            raise Unsupported(f"from_sklearn does not support {name}=; use harness.SearchCV")
    if refit is not None and (not isinstance(refit, str) or isinstance(scoring, str | None)):
        raise Unsupported(
            "from_sklearn supports refit= only as the name of one of several metrics in scoring=; "
            "for a callable, use harness.SearchCV"
        )
    if cv is not None and "validation" in options:
        raise InputError("cv= and validation= both choose the folds; pass one of them")


def _refuse_unsupported_model(model: Any) -> None:
    if hasattr(model, "__sklearn_tags__") and get_tags(model).input_tags.pairwise:
        raise Unsupported(
            "from_sklearn does not support a precomputed kernel or distance matrix, "
            "whose columns would hold the test rows; use harness.SearchCV"
        )
    if not hasattr(model, "predict"):
        raise Unsupported(
            f"from_sklearn does not support {model!r:.200}, which has no predict method; "
            "use harness.SearchCV"
        )


def _refuse_unsupported_data(loaded: Any) -> None:
    is_pair = isinstance(loaded, tuple) and len(loaded) == 2
    if (is_pair and loaded[1] is None) or (isinstance(loaded, Dataset) and loaded.y is None):
        raise Unsupported("from_sklearn does not support y=None; use harness.SearchCV")
