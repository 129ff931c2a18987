"""Options that are declared once, in a TypedDict, for type checkers, `help()` and the command line.

    class GreetOptions(TypedDict, total=False):
        times: Annotated[int, Option("How often to say it.", default=1, metavar="N")]

    @documents_options
    def greet(**options: Unpack[GreetOptions]) -> None: ...

An option that several functions take is an alias of its `Annotated` type.
"""

import inspect
import os
import re
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar, Union, get_args, get_origin

from harness.errors import InputError, unknown

StrPath = str | os.PathLike[str]
Function = TypeVar("Function", bound=Callable[..., Any])
DOCSTRING_WIDTH = 92


@dataclass(frozen=True)
class Option:
    """What an option means.

    Args:
        help: One or more sentences, for Python and the command line alike.
        default: The value that leaving it out stands for.
        default_text: The default in words, where the value would not explain itself.
        metavar: What the command line calls its value.
        flag: Its name on the command line, if that is not the Python name with dashes.
    """

    help: str
    default: Any = None
    default_text: str | None = None
    metavar: str | None = None
    flag: str | None = None

    @property
    def help_with_default(self) -> str:
        return f"{self.help} Default: {self.default_text or repr(self.default)}."


@dataclass(frozen=True)
class Default:
    """Gives a shared option another default, as in `Annotated[Trials, Default("40")]`."""

    text: str
    value: Any = ...


def declared(options: type) -> dict[str, tuple[Any, Option]]:
    """The type and the description of each option in a TypedDict."""
    return {name: _read(hint) for name, hint in options.__annotations__.items()}


def refuse_unknown(given: Iterable[str], known: Iterable[str], kind: str = "option") -> None:
    """Raise an `InputError` that suggests the nearest known name."""
    known = dict.fromkeys(known)
    for name in given:
        if name not in known:
            raise InputError(unknown(kind, name, known))


def documents_options(function: Function) -> Function:
    """Spell out a function's `**options` in its signature, and at the end of its `Args:`."""
    signature = inspect.signature(function)
    *own, rest = signature.parameters.values()
    options = declared(*get_args(rest.annotation))
    named = [
        inspect.Parameter(name, rest.KEYWORD_ONLY, default=option.default, annotation=kind)
        for name, (kind, option) in options.items()
    ]
    vars(function)["__signature__"] = signature.replace(parameters=[*own, *named])
    entries = "".join(_entry(name, option) for name, (_, option) in options.items())
    docstring = f"{inspect.getdoc(function) or ''}\n"
    function.__doc__ = re.sub(r"Args:\n(?: .*\n)*", lambda args: args[0] + entries, docstring)
    return function


def _read(hint: Any) -> tuple[Any, Option]:
    if get_origin(hint) is Union:  # an alias that may also be None
        kind, option = _read(get_args(hint)[0])
        return kind | None, option
    assert get_origin(hint) is Annotated, f"{hint} lacks an Option"
    kind, *notes = get_args(hint)
    kind, option = (kind, notes.pop(0)) if isinstance(notes[0], Option) else _read(kind)
    for default in notes:
        option = replace(option, default=default.value, default_text=default.text)
    return kind, option


def _entry(name: str, option: Option) -> str:
    text = f"    {name}: {option.help_with_default}"
    return (
        textwrap.fill(text, DOCSTRING_WIDTH, subsequent_indent=" " * 8, break_on_hyphens=False)
        + "\n"
    )
