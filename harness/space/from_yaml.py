"""Spaces from YAML files, and single parameters from `--set`."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from harness.errors import InputError, unknown
from harness.space.domains import Choice, Domain, Float, Integer
from harness.space.space import Parameter, Space, condition

# For each type: its required keys, then its optional ones.
KEYS = {
    "int": (("min", "max"), ("sampling", "step")),
    "float": (("min", "max"), ("sampling", "step")),
    "choice": (("values",), ()),
    "fixed": (("value",), ()),
    "boolean": ((), ()),
}


def read_space(path: Path) -> Space:
    try:
        entries = _parse(path.read_bytes())
        if not isinstance(entries, dict) or not entries:
            raise InputError("expected lines of `name: value`, one per parameter")
        space = Space(parameters_of(entries))
        space.check_conditions()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return space


def parameters_of(entries: dict[str, Any]) -> dict[str, Parameter]:
    """From a parsed file, or from what `Space.describe` gave."""
    return {str(name): _parameter(name, entry) for name, entry in entries.items()}


def parse_setting(setting: str) -> tuple[str, Parameter]:
    """Read NAME=VALUE, where VALUE is what may follow `NAME:` in a file."""
    name, equals, text = setting.partition("=")
    try:
        if not equals or not text.strip():
            raise InputError("expected NAME=VALUE")
        return name.strip(), _parameter(name.strip(), _parse(text))
    except InputError as error:
        raise InputError(f"--set {setting}: {error}") from None


def _parse(source: bytes | str) -> Any:
    # YAML 1.2, in which 1e-4 is a number, `no` is text, and a repeated key is an error.
    try:
        return YAML(typ="safe", pure=True).load(source)
    except MarkedYAMLError as error:
        raise InputError(f"line {error.problem_mark.line + 1}: {error.problem}") from None
    except (YAMLError, ValueError) as error:
        raise InputError(str(error).splitlines()[0]) from None


def _parameter(name: str, entry: Any) -> Parameter:
    try:
        if not isinstance(entry, dict):
            return Parameter(Choice(entry if isinstance(entry, list) else [entry]))
        when = entry.get("when", {})
        if not isinstance(when, dict):
            raise InputError("when must map parameters to values, as in `when: {optimizer: sgd}`")
        fields = {key: value for key, value in entry.items() if key not in ("type", "when")}
        return Parameter(_domain(entry.get("type"), fields), condition(when))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _domain(kind: Any, fields: dict[str, Any]) -> Domain:
    if kind is None:
        raise InputError(f"needs a type: {', '.join(KEYS)}")
    if str(kind) not in KEYS:
        raise InputError(unknown("type", kind, KEYS))
    required, optional = KEYS[kind]
    for key in fields:
        if key not in required + optional:
            raise InputError(unknown("key", key, (*required, *optional, "when")))
    if missing := [key for key in required if key not in fields]:
        raise InputError(f"type {kind} needs {' and '.join(missing)}")
    match kind:
        case "int":
            return Integer(**fields)
        case "float":
            return Float(**fields)
        case "choice":
            return Choice(fields["values"])
        case "fixed":
            return Choice([fields["value"]])
    return Choice([False, True])
