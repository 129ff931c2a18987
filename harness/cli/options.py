"""Turns the declared options of a Python function into options of its command."""

import functools
import inspect
import os
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

import typer

from harness.errors import InputError
from harness.signatures import Option, declared

TaskName = Annotated[
    str,
    typer.Argument(metavar="TASK", help="A built-in or installed name, FILE.py, or FILE.py:name."),
]
RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run folder.")]
RunFolders = Annotated[list[Path], typer.Argument(metavar="RUN", help="Run folders.")]
TableFile = Annotated[Path, typer.Argument(help="A CSV, TSV, Parquet or Excel file.")]
Command = Callable[..., None]


def with_options(options: type, *only: str) -> Callable[[Command], Command]:
    """Give a command the options in a TypedDict, or `only` some of them.

    The command's `**options` gets those that the user passed.
    """
    found = declared(options)
    added = {name: _parameter(name, *found[name]) for name in only or found}

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def call(**arguments: Any) -> None:
            given = {
                name: value
                for name, value in arguments.items()
                if name not in added or value is not added[name].default
            }
            for name, parse in (("set", _parse_setting), ("kinds", _parse_kind)):
                if name in given:
                    given[name] = dict(map(parse, given[name]))
            command(**given)

        *own, _ = inspect.signature(command).parameters.values()
        parameters = [*own, *added.values()]
        vars(call)["__signature__"] = inspect.Signature(parameters)
        call.__annotations__ = {each.name: each.annotation for each in parameters}
        return call

    return decorate


def _parameter(name: str, python_type: Any, option: Option) -> inspect.Parameter:
    kind = _command_line_type(python_type)
    text = option.help_with_default if option.default_text or python_type is int else option.help
    flag = typer.Option(
        option.flag or f"--{name.replace('_', '-')}",
        metavar=option.metavar,
        help=text.replace("`", "") + " Repeatable." * (kind == list[str]),
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=False if kind is bool else None,
        annotation=Annotated[kind if kind is bool else kind | None, flag],
    )


def _command_line_type(python_type: Any) -> Any:
    """Of the types that an option takes in Python, the one to parse its text as."""
    is_union = get_origin(python_type) in (Union, UnionType)
    taken = {get_origin(t) or t for t in (get_args(python_type) if is_union else [python_type])}
    repeated: dict[Any, Any] = dict.fromkeys([Mapping, Sequence, Collection], list[str])
    preferred: dict[Any, Any] = {bool: bool, int: int, os.PathLike: Path, **repeated}
    return next((parsed for kind, parsed in preferred.items() if kind in taken), str)


def _parse_setting(text: str) -> tuple[str, Any]:
    from harness.space.from_yaml import parse_setting

    return parse_setting(text)


def _parse_kind(text: str) -> tuple[str, str]:
    name, _, kind = text.rpartition("=")
    if not name:
        raise InputError(f"--kind expects COL=KIND, as in zip=category, not {text!r}")
    return name, kind.strip()
