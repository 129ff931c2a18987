"""`tune`: compare model families on a table."""

import os
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.definition.options import Options, is_dashboard, to_seconds
from harness.errors import InputError, unknown
from harness.protocol.budget import Budget

if TYPE_CHECKING:
    from harness.results.run import Run
    from harness.table_reader.reading import TableSource

DEFAULT_BUDGET = "5m"
TABLE_OPTIONS = (
    *("test", "metric", "models", "increasing", "decreasing", "group", "time", "drop"),
    *("kinds", "encoding", "decimal", "dates", "sheet"),
)


def tune(data: "TableSource", target: str, **options: Any) -> "Run":
    """`data` and `test` are files or DataFrames. `options` are those of `harness tune`."""
    known = [*TABLE_OPTIONS, *(field.name for field in fields(Options))]
    if strange := [name for name in options if name not in known]:
        raise InputError(unknown("option", strange[0], known))
    name = Path(data).stem if isinstance(data, str | os.PathLike) else "table"
    if is_dashboard(options.get("address")):
        from harness.cluster.commands import submit_call

        arguments = {"data": data, "target": target, **options}
        return submit_call(options["address"], name, "tune", arguments)
    table = {name: options.pop(name) for name in TABLE_OPTIONS if name in options}
    table |= {"data": data, "target": target, "name": name}
    chosen = Options.of({"time_budget": DEFAULT_BUDGET} | options)
    budget = Budget(to_seconds(chosen.time_budget))
    # These take seconds to import, which the budget has to count.
    from harness.automl.task import task_and_profile
    from harness.commands.request import describe_request
    from harness.commands.sweep import start
    from harness.definition.plan import make_plan

    with budget.enforced("while the table was read"):
        task, profile = task_and_profile(**table)
        plan = replace(make_plan(task, chosen), project=None)  # none of the user's code is in it

    for key in ("data", "test"):
        if isinstance(table.get(key), str | os.PathLike):
            table[key] = str(Path(table[key]).expanduser().resolve())
    facts: dict[str, Any] = {"decisions": profile.decisions, "warnings": profile.warnings}
    return start(plan, budget, request=describe_request(table, chosen), **facts)
