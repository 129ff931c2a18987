"""The options of `harness.task` and of the adapters. Each becomes the `Task` field of its name."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

from harness.search.searcher import Searcher
from harness.signatures import Option
from harness.splitting.validation import Holdout, Validation

# A run can override these.
Trials = Annotated[
    int | None, Option("How many trials to run.", default_text="50, or a whole grid", metavar="N")
]
Search = Annotated[
    str | type[Searcher] | None,
    Option(
        "The searcher: random, grid or tpe. From Python, also a subclass of `harness.Searcher`.",
        default_text="random, or grid for a `tune.grid_search`",
        metavar="random|grid|tpe",
    ),
]
SchedulerName = Annotated[
    str | None,
    Option(
        "The scheduler: asha stops poor trials early, and none lets every trial finish.",
        default_text="asha, if there is a `max_steps`",
        metavar="asha|none",
    ),
]
MaxSteps = Annotated[
    int | None, Option("The most steps that a trial takes.", default_text="no limit", metavar="N")
]
GracePeriod = Annotated[
    int, Option("The first step at which ASHA may stop a trial.", default=1, metavar="N")
]
Repeats = Annotated[
    int,
    Option("How many seeds each trial is trained with and averaged over.", default=1, metavar="N"),
]
Finalists = Annotated[
    int | Literal["all"],
    Option(
        'How many of the best trials go on to the final stage. From Python, also "all".',
        default=3,
        metavar="N",
    ),
]
Seeds = Annotated[
    int, Option("How many new seeds each finalist is trained with.", default=5, metavar="N")
]

# Adapters have their own defaults for these.
Name = Annotated[
    str | None,
    Option("The task's name, in run folders and reports.", default_text="the function's name"),
]
ValidationScheme = Annotated[
    Validation | None,
    Option(
        "How validation rows are chosen, such as `KFold(5)`. With None there are none, and no "
        "final stage.",
        default=Holdout(),
        default_text="`Holdout(0.2)`",
    ),
]
Scorer = Annotated[
    Callable[[Any, Any], float] | None,
    Option(
        "`f(actual, predicted)`, which scores the model that the trainable reports. It is needed "
        "for a test score and a saved model."
    ),
]
Deterministic = Annotated[
    bool | Collection[Any],
    Option(
        "True if the seed does not affect results, or a list of families for which it does not.",
        default=False,
    ),
]
RefitOn = Annotated[
    Literal["auto", "all", "fold"],
    Option(
        'Whether a finalist is refitted on "all" training rows or on those of one "fold".',
        default="auto",
    ),
]


class CommonTaskOptions(TypedDict, total=False):
    """Those that `task` and every adapter take."""

    name: Name
    trials: Trials
    search: Search
    configs: Annotated[
        Sequence[dict[str, Any]] | None,
        Option("The exact configs to try. It cannot be combined with `search`."),
    ]
    scheduler: SchedulerName
    grace_period: GracePeriod
    reduction_factor: Annotated[
        int, Option("At each rung, ASHA lets one in this many trials go on.", default=3)
    ]
    patience: Annotated[
        int | None, Option("End a trial after this many steps without a better score.")
    ]
    tie_break: Annotated[
        str | None, Option("A second metric. Among equal scores, its lower value ranks first.")
    ]
    family: Annotated[
        str | None,
        Option(
            "The parameter that names the model family. Each family is tried early, has its own "
            "packs and ASHA rungs, and sends its best trial to the final stage."
        ),
    ]
    validation: ValidationScheme
    test_size: Annotated[
        float,
        Option(
            "The share of rows to hold out for testing, if the data has no test rows.", default=0.2
        ),
    ]
    preprocess: Annotated[
        Any,
        Option(
            "A scikit-learn transformer, fitted once per fold and shared by all trials. Or a dict "
            "of them, keyed by the parameter `preprocess` or else by the family."
        ),
    ]
    scorer: Scorer
    extra_scorer: Annotated[
        Callable[[Any, Any], Mapping[str, float]] | None,
        Option("`f(actual, predicted)`, which returns a dict of further metrics."),
    ]
    finalists: Finalists
    seeds: Seeds
    deterministic: Deterministic
    refit_on: RefitOn
    cpus: Annotated[int, Option("CPUs for each worker, and so its number of threads.", default=1)]
    gpus: Annotated[
        float | None,
        Option(
            "GPUs for each worker: a whole number, or a fraction from 0.01 to 1.",
            default_text="decided from the task's imports",
        ),
    ]
    gpu_mib: Annotated[
        float | Mapping[Any, float] | None,
        Option("The GPU memory that one trial of a pack needs, in MiB. Or a dict of it by family."),
    ]
    pack_size: Annotated[
        int | None,
        Option(
            "The most trials in one pack on a CPU. With it, the trainable takes a list of configs "
            "and gives a list of results."
        ),
    ]
    summarize: Annotated[
        Callable[..., Mapping[str, Any]] | None,
        Option(
            "`f(run)`, or `f(run, dataset)` for a task with data, which returns a dict of lines, "
            "tables and charts for the report."
        ),
    ]


class TaskOptions(CommonTaskOptions, total=False):
    data: Annotated[
        Callable[..., Any] | None,
        Option(
            "A function that returns `(x, y)` or a `harness.Dataset`. A run's `set` fills its "
            "keyword-only arguments."
        ),
    ]
    max_steps: MaxSteps
    repeats: Repeats
    source: Annotated[
        Callable[..., Any] | None,
        Option(
            "If the trainable is a wrapper, the function it wraps, whose file is the task's code."
        ),
    ]
