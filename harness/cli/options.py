"""Options that several commands share, each spelt once."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

TaskName = Annotated[
    str, Argument(metavar="TASK", help="A built-in or installed name, FILE.py, or FILE.py:name.")
]
RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
RunFolders = Annotated[list[Path], Argument(metavar="RUN", help="Run folders.")]

# For each option: its type, what its value is called, and its help.
OPTIONS: dict[str, tuple[Any, str | None, str]] = {
    "trials": (int, "N", "How many trials. Default: the task's, or 50, or a whole grid."),
    "seed": (int, "S", "Seeds the proposals, splits and trials. Default: 0."),
    "out": (Path, "DIR", "The run folder. Default: results/<task>/<timestamp>."),
    "space": (Path, "FILE", "A YAML file, or a built-in space's name, to use instead."),
    "set": (list[str], "NAME=VALUE", "Fix a parameter or an option of the data. Repeatable."),
    "data": (Path, "DIR", "Where to look for data sets first."),
    "search": (str, "random|grid|tpe", "How configurations are proposed."),
    "scheduler": (str, "asha|none", "Whether trials that are behind get stopped."),
    "search_only": (bool, None, "End after the search, with no final stage."),
    "max_steps": (int, "N", "The most steps that a trial takes."),
    "grace_period": (int, "N", "The first step at which ASHA may stop a trial."),
    "repeats": (int, "N", "Seeds that each trial is averaged over."),
    "finalists": (int, "N", "How many of the best trials go on to the final stage."),
    "seeds": (int, "N", "Fresh seeds for each finalist."),
    "cpus": (int, "N", "CPUs to use. Default: all."),
    "gpus": (int, "N", "GPUs to use. Default: all, if the task's code can use them."),
    "address": (str, "ADDR", "Join a running cluster: auto, HOST:PORT or http://HOST:8265."),
    "time_budget": (str, "10m", "Wall time for the whole run."),
    "trial_timeout": (str, "5m", "The longest that one trial may train."),
    "quiet": (bool, None, "Show no progress."),
    "encoding": (str, "NAME", "The text encoding of the table. Default: UTF-8."),
    "decimal": (str, ".|,", "The decimal mark, if the table does not show it."),
    "dates": (str, "dmy|mdy", "The order in dates, if the table does not show it."),
    "sheet": (str, "NAME", "The sheet, if a workbook has several."),
}
READING = ("encoding", "decimal", "dates", "sheet")
RUNNING = tuple(name for name in OPTIONS if name not in READING)
RESOURCE_OPTIONS = ("cpus", "gpus", "address", "time_budget", "quiet")


def with_options(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options. Its `**options` gets those that the user passed."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def call(**arguments: Any) -> None:
            given = {
                name: value
                for name, value in arguments.items()
                if name not in names or (value is not None and value is not False)
            }
            if "set" in given:
                from harness.space.from_yaml import parse_setting

                given["set"] = dict(map(parse_setting, given["set"]))
            command(**given)

        *own, _ = inspect.signature(command).parameters.values()
        parameters = [*own, *map(_parameter, names)]
        call.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    kind, metavar, text = OPTIONS[name]
    option = Option(f"--{name.replace('_', '-')}", metavar=metavar, help=text)
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind if kind is bool else kind | None, option],
    )
