"""Write docs/api.md from the signatures and docstrings of the public names. Run by `make docs`."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, ForwardRef, Literal, Union, get_args, get_origin

from numpy.typing import ArrayLike

import harness

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """\
# API reference

Every public name of `harness`. `help(harness.run)` shows the same text. A default of `...`
in a signature is not a fixed value, and the table describes it.

This page is generated from the docstrings by `make docs`, so edit those and not this file."""
# The sections of a docstring that list names, and what each calls them.
TABLES = {"Args:": "parameter", "Attributes:": "attribute", "Raises:": "exception"}


def render() -> str:
    names = sorted(harness.__all__, key=lambda name: (name[0].isupper(), name))
    index = ", ".join(f"[`{name}`](#harness{name.lower()})" for name in names)
    parts = [part for n in names for part in _document(f"harness.{n}", getattr(harness, n), 2)]
    return "\n\n".join([INTRODUCTION, index, *parts]) + "\n"


def _document(name: str, thing: Any, level: int) -> Iterator[str]:
    yield f"{'#' * level} `{name}`"
    parameters = _parameters(thing)
    if parameters is not None:
        yield f"```text\n{_call(name, thing, parameters)}\n```"
    for paragraph in (inspect.getdoc(thing) or "").strip().split("\n\n"):
        yield _markdown(paragraph, parameters or [])
    for member_name, member in _members(thing):
        yield from _document(f"{name.removeprefix('harness.')}.{member_name}", member, level + 1)


def _members(thing: Any) -> list[tuple[str, Any]]:
    """A module's `__all__`, or the public methods and properties that a class documents itself."""
    if inspect.ismodule(thing):
        return [(name, getattr(thing, name)) for name in thing.__all__]
    return [
        (name, member)
        for name, member in (vars(thing) if inspect.isclass(thing) else {}).items()
        if inspect.isfunction(member) or isinstance(member, property | cached_property)
        if member.__doc__ and not name.startswith("_")
    ]


def _parameters(thing: Any) -> list[inspect.Parameter] | None:
    """None for what users do not call: modules, properties and exceptions."""
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, BaseException)):
        return None
    found = inspect.signature(thing).parameters.values()
    return [each for each in found if each.name != "self" and not each.name.startswith("_")]


def _call(name: str, thing: Any, parameters: list[inspect.Parameter]) -> str:
    """The signature, without the types that the table of parameters gives."""
    bare = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
    text = re.sub(r"<function .*? at \w+>|<factory>|Ellipsis", "...", f"{name}{bare}")
    if not inspect.isclass(thing):
        text += f" -> {_type(inspect.signature(thing).return_annotation)}"
    return textwrap.fill(text, 96, subsequent_indent="    ")


def _markdown(paragraph: str, parameters: list[inspect.Parameter]) -> str:
    heading, _, body = paragraph.partition("\n")
    if heading.lstrip().startswith(">>>"):
        return f"```text\n{textwrap.dedent(paragraph)}\n```"
    if heading in ("Returns:", "Yields:"):
        return f"**{heading}** {' '.join(body.split())}"
    if heading not in TABLES:
        return paragraph
    entries = [" ".join(entry.split()).partition(": ") for entry in re.split(r"\n {4}(?! )", body)]
    types = {each.name: f"`{_type(each.annotation)}`" for each in parameters}
    rows = [[TABLES[heading], "type", "meaning"]]
    rows += [[f"`{name}`", types.get(name.lstrip("*"), ""), text] for name, _, text in entries]
    if not any(kind for _, kind, _ in rows[1:]):
        rows = [[name, text] for name, _, text in rows]
    rows.insert(1, ["---"] * len(rows[0]))
    return "\n".join(f"| {' | '.join(_escaped(cell) for cell in row)} |" for row in rows)


def _escaped(cell: str) -> str:
    return cell.replace("|", "\\|")


def _type(hint: Any) -> str:
    """A type as source code would write it, whatever the version of Python."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint == ArrayLike:
        return "ArrayLike"
    if origin in (Union, UnionType):
        return " | ".join(map(_type, arguments))
    if isinstance(hint, list):
        return f"[{', '.join(map(_type, hint))}]"
    if isinstance(hint, ForwardRef):
        return hint.__forward_arg__.rpartition(".")[2]
    if origin is Literal:
        return f"Literal{list(arguments)}"
    if origin is not None:
        return f"{origin.__name__}{_type(list(arguments))}"
    return {NoneType: "None", ...: "..."}.get(hint) or str(getattr(hint, "__name__", hint))


if __name__ == "__main__":
    PAGE.write_text(render())
