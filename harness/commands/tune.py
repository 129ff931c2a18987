"""`tune`: compare model families on a table."""

import os
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from harness.definition.command_options import TUNE_BUDGET, TableOptions, TuneOptions
from harness.definition.options import Options, is_dashboard, to_seconds
from harness.protocol.budget import Budget
from harness.signatures import documents_options, refuse_unknown
from harness.table_reader.options import ReadOptions

if TYPE_CHECKING:
    from harness.results.run import Run
    from harness.table_reader.reading import TableSource

TABLE_OPTIONS = (*TableOptions.__annotations__, *ReadOptions.__annotations__)


@documents_options
def tune(data: "TableSource", target: str, **options: Unpack[TuneOptions]) -> "Run":
    """Compare model families on a table, and save the best model.

    Args:
        data: A DataFrame, or a CSV, TSV, Parquet or Excel file.
        target: The column to predict.

    It builds a task from the table and runs it, so it raises the same errors as `run`.
    """
    refuse_unknown(options, TuneOptions.__annotations__)
    given: dict[str, Any] = dict(options)
    name = Path(data).stem if isinstance(data, str | os.PathLike) else "table"
    if is_dashboard(options.get("address")):
        from harness.cluster.commands import submit_call

        arguments = {"data": data, "target": target, **options}
        return submit_call(given["address"], name, "tune", arguments)
    table = {name: given.pop(name) for name in TABLE_OPTIONS if name in given}
    table |= {"data": data, "target": target, "name": name}
    chosen = Options.of({"time_budget": TUNE_BUDGET} | given)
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
