"""What a run was asked to do, kept in run.json so that its plan can be made again."""

import json
import os
import shlex
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from harness.commands.provenance import describe_run
from harness.definition.catalog import find_space
from harness.definition.options import TASK_FIELDS, Options
from harness.definition.plan import Plan, make_plan
from harness.definition.scripts import reference_to
from harness.definition.task import Task
from harness.definition.task_loading import TaskReference, split_reference
from harness.errors import InputError
from harness.json_text import to_json
from harness.results.run import Run
from harness.space.from_python import build_space, to_parameter
from harness.space.from_yaml import parameters_of

# The options that shape results. Resources and the time budget are chosen anew by each resume.
KEPT_OPTIONS = (*TASK_FIELDS, "seed", "search_only", "trial_timeout")
FREE_TO_CHANGE = ("trials", "workers", "cpus", "gpus", "pack_size")


def describe_request(task: TaskReference | dict[str, Any], options: Options) -> dict[str, Any]:
    """The task and options of a run, as JSON values. For `harness tune`, `task` is a dict.

    The key `from_python` lists the arguments that JSON cannot hold, which a resume must pass again.
    """
    request = {name: getattr(options, name) for name in KEPT_OPTIONS}
    request["data"] = options.data and _absolute(options.data)
    request["set"] = {k: to_parameter(value).describe() for k, value in (options.set or {}).items()}
    if isinstance(options.space, Mapping):
        request["space"] = build_space(options.space).describe()
    else:
        request["space"] = options.space and _absolute(find_space(options.space))
    request |= _describe_table(task) if isinstance(task, dict) else {"task": _describe_task(task)}
    frames = request.pop("frames", [])
    not_json = [name for name in ("task", "set", "space", "search") if not _is_plain(request[name])]
    return request | dict.fromkeys(not_json) | {"from_python": not_json + frames}


def _describe_task(task: TaskReference) -> TaskReference:
    if isinstance(task, Task):
        return reference_to(task) or task
    file, name = split_reference(task)
    return ":".join(filter(None, [file and _absolute(file), name]))


def _describe_table(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments of `tune` without its DataFrames, whose names are listed in `frames`."""
    frames = [name for name, value in arguments.items() if hasattr(value, "columns")]
    return {
        "task": None,
        "table": json.loads(to_json(arguments | dict.fromkeys(frames))),
        "frames": ["table" if name == "data" else name for name in frames],
    }


def plan_again(
    run: Run, task: TaskReference | None, given: Mapping[str, Any], allow_new_code: bool = False
) -> Plan:
    """The run's plan, refused if it would not continue the same search."""
    facts = run.info
    if "request" not in facts:
        raise InputError(
            f"{run.path} was made by SearchCV, whose runs cannot be resumed; fit it again"
        )
    request = dict(facts["request"])
    passed = {"task": task, **given}
    if lacking := [name for name in request.pop("from_python") if passed.get(name) is None]:
        needed = ", ".join(f"{name}=..." for name in lacking)
        raise InputError(f"{run.path} was started from Python, so pass {needed} again from there")
    recorded, given = request.pop("task"), dict(given)
    if table := request.pop("table", None):
        from harness.automl.task import task_and_profile

        table["data"], table["test"] = (
            given.pop("table", table["data"]),
            given.pop("test", table.get("test")),
        )
        recorded, _ = task_and_profile(**table)
    request["set"] = parameters_of(request["set"] or {})
    if isinstance(request["space"], dict):
        request["space"] = parameters_of(request["space"])
    if request["data"] and not Path(request["data"]).is_dir():
        request["data"] = None
    request["trials"] = facts["options"]["trials"]
    options = replace(Options.of(given), **{k: v for k, v in request.items() if k not in given})
    plan = make_plan(task or recorded, options, resumed=facts)
    now = json.loads(to_json(describe_run(plan, workers=1)))
    if allow_new_code:
        now["hashes"]["code"] = facts["hashes"]["code"]
    if changed := _changes(facts, now):
        or_go_on = ", or resume with --allow-new-code" * (changed == ["the code"])
        raise InputError(
            f"since {run.path} began, {' and '.join(changed)} changed; start a new run{or_go_on}"
        )
    return plan


def resume_command(run: Run) -> str | None:
    """The command or the Python call that resumes the run, or None if nothing can."""
    if (request := run.info.get("request")) is None:
        return None
    if arguments := "".join(f", {name}=..." for name in request["from_python"]):
        return f"harness.resume({str(run.path)!r}{arguments})"
    return f"harness resume {shlex.quote(str(run.path))}"


def _changes(before: dict[str, Any], now: dict[str, Any]) -> list[str]:
    def differing(key: str) -> list[str]:
        return [n for n in before[key] | now[key] if before[key].get(n) != now[key].get(n)]

    space, options = differing("space"), differing("options")
    return [
        *(f"the {name}" for name in differing("hashes")),
        *([f"the space ({', '.join(space)})"] if space else []),
        *(f"the {name}" for name in ("metric", "mode", "seed") if before[name] != now[name]),
        *(f"the option {name}" for name in options if name not in FREE_TO_CHANGE),
    ]


def _is_plain(value: Any) -> bool:
    """Whether the value survives a round trip through JSON, using only a space file's keys."""
    text = to_json(value)
    has_file_terms = not any(key in text for key in ('"sd":', '"multiple":', '"args":'))
    return has_file_terms and repr(json.loads(text)) == repr(value)


def _absolute(path: str | os.PathLike[str]) -> str:
    return str(Path(path).expanduser().resolve())
