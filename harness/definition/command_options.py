"""The options of each command, for its Python function and its command line.

The command line reads these as it starts, so this module must not import pandas or Ray.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, Union

from harness.definition.task import Task
from harness.definition.task_options import (
    Finalists,
    GracePeriod,
    MaxSteps,
    Repeats,
    SchedulerName,
    Search,
    Seeds,
    Trials,
)
from harness.signatures import Default, Option, StrPath
from harness.table_reader.options import FileOptions, ReadOptions

if TYPE_CHECKING:
    import pandas as pd

TUNE_BUDGET = "5m"
THE_TASKS = Default("the task's", None)
THE_RUNS = Default("as when the run began")

Columns = str | Sequence[str] | None
Table = Union["pd.DataFrame", StrPath, None]
Out = Annotated[
    StrPath | None,
    Option("The run folder to write.", default_text="`results/<task>/<timestamp>`", metavar="DIR"),
]
Quiet = Annotated[bool, Option("Show no progress.", default=False)]
SpaceOverride = Annotated[
    Mapping[str, Any] | StrPath | None,
    Option(
        "The search space: a YAML file or a built-in space's name. From Python, also a dict.",
        default_text="the task's",
        metavar="FILE",
    ),
]
Settings = Annotated[
    Mapping[str, Any] | None,
    Option(
        "Fixes a parameter, gives it a new range, or sets an argument of the data loader.",
        metavar="NAME=VALUE",
    ),
]
DataFolder = Annotated[
    StrPath | None, Option("The folder to search first for data sets.", metavar="DIR")
]
Address = Annotated[
    str | None,
    Option(
        "A running Ray cluster to use: auto, HOST:PORT or http://HOST:8265.",
        default_text="Ray on this machine",
        metavar="ADDR",
    ),
]
TimeBudget = Annotated[
    float | str | None,
    Option(
        "The time limit of the whole run: seconds, or text such as 10m or 1h30m.",
        default_text="no limit",
        metavar="10m",
    ),
]
TrialTimeout = Annotated[
    float | str | None,
    Option(
        "The time limit of each trial in the search: seconds, or text such as 5m.",
        default_text="no limit",
        metavar="5m",
    ),
]
NewTotal = Annotated[
    int | None,
    Option("The new total number of trials.", default_text="the total so far", metavar="N"),
]
Detach = Annotated[
    bool,
    Option("Return the run's id as soon as it has begun, and leave it running.", default=False),
]
FetchTo = Annotated[
    Out, Default("the folder that it was submitted with, or `results/<task>/<timestamp>`", None)
]


class ListOptions(TypedDict, total=False):
    data: DataFolder


class ResourceOptions(TypedDict, total=False):
    """Those that may differ each time that a run is resumed."""

    cpus: Annotated[int | None, Option("How many CPUs to use.", default_text="all", metavar="N")]
    gpus: Annotated[
        int | None,
        Option("How many GPUs to use.", default_text="all, if the task can use them", metavar="N"),
    ]
    time_budget: TimeBudget
    quiet: Quiet


class SearchOptions(TypedDict, total=False):
    """Those that every new run takes, apart from its resources."""

    trials: Annotated[Trials, Default("the task's, or 50, or a whole grid", None)]
    seed: Annotated[
        int, Option("Seeds the searcher, the splits and the trials.", default=0, metavar="S")
    ]
    out: Out
    space: SpaceOverride
    set: Settings
    search: Annotated[Search, THE_TASKS]
    scheduler: Annotated[SchedulerName, THE_TASKS]
    search_only: Annotated[
        bool, Option("End after the search, with no final stage.", default=False)
    ]
    max_steps: Annotated[MaxSteps, THE_TASKS]
    grace_period: Annotated[GracePeriod | None, THE_TASKS]
    repeats: Annotated[Repeats | None, THE_TASKS]
    finalists: Annotated[Finalists | None, THE_TASKS]
    seeds: Annotated[Seeds | None, THE_TASKS]
    trial_timeout: TrialTimeout


class RunOptions(SearchOptions, ResourceOptions, total=False):
    data: DataFolder
    address: Address


class TableOptions(TypedDict, total=False):
    """Those from which `tune` makes its task, along with `ReadOptions`."""

    test: Annotated[
        Table, Option("A table of test rows.", default_text="a fifth of the data", metavar="FILE")
    ]
    metric: Annotated[
        str | None,
        Option(
            "The metric to optimise, from `harness.metrics`.",
            default_text="rmse, or log_loss for classes",
            metavar="NAME",
        ),
    ]
    models: Annotated[
        Columns,
        Option(
            "The model families to compare: dummy, linear, boosting, mlp or monotone.",
            default_text="all that apply",
            metavar="a,b",
        ),
    ]
    increasing: Annotated[
        Columns,
        Option("Columns in which a higher value must never lower the prediction.", metavar="COLS"),
    ]
    decreasing: Annotated[
        Columns,
        Option("Columns in which a higher value must never raise the prediction.", metavar="COLS"),
    ]
    group: Annotated[
        str | None,
        Option(
            "Rows that share a value in this column stay on one side of every split.", metavar="COL"
        ),
    ]
    time: Annotated[
        str | None,
        Option("Order rows by this column, and validate and test on later ones.", metavar="COL"),
    ]
    drop: Annotated[Columns, Option("Columns to leave out.", metavar="COLS")]


class TuneOptions(TableOptions, SearchOptions, ResourceOptions, ReadOptions, total=False):
    trials: Annotated[Trials, Default("40", None)]
    time_budget: Annotated[TimeBudget, Default(TUNE_BUDGET, TUNE_BUDGET)]
    address: Address


class ReplayOptions(TypedDict, total=False):
    """Those that supply what a run folder cannot hold, or what has moved since."""

    task: Annotated[
        Task | StrPath | None,
        Option(
            "The task's file if it has moved. From Python, also the task object itself.",
            default_text=THE_RUNS.text,
            metavar="FILE",
        ),
    ]
    data: Annotated[DataFolder, THE_RUNS]
    space: Annotated[SpaceOverride, THE_RUNS]
    set: Annotated[Settings, THE_RUNS]
    search: Annotated[Search, THE_RUNS]
    table: Annotated[
        Table,
        Option("For a run of `tune`: its DataFrame, or its file if that has moved."),
        THE_RUNS,
    ]
    test: Annotated[Table, Option("As `table`, for the test rows."), THE_RUNS]


class ResumeOptions(ReplayOptions, ResourceOptions, total=False):
    trials: NewTotal
    allow_new_code: Annotated[
        bool,
        Option(
            "Go on although the task's code has changed. The change is recorded, and failed trials "
            "run again.",
            default=False,
        ),
    ]
    trial_timeout: Annotated[TrialTimeout, THE_RUNS]
    address: Address


class PredictOptions(FileOptions, total=False):
    out: Annotated[
        StrPath | None,
        Option("A .csv or .parquet file to write the predictions to.", metavar="FILE"),
    ]
    include: Annotated[
        Columns, Option("Columns to copy to the output, such as ids.", metavar="COLS")
    ]
    trust: Annotated[
        Collection[str],
        Option("Classes of your own that the saved model may load.", default=(), metavar="TYPE"),
    ]


class SubmitOptions(SearchOptions, ResourceOptions, total=False):
    data: DataFolder
    detach: Detach


class FetchOptions(TypedDict, total=False):
    out: FetchTo


class FollowOptions(FetchOptions, total=False):
    quiet: Quiet


class JobResumeOptions(ResourceOptions, FetchOptions, total=False):
    trials: NewTotal
    detach: Detach
