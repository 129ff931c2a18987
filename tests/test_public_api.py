"""Options show in mypy, `help()`, the command line and the API reference."""

import dataclasses
import inspect
import pydoc
import re
import runpy
import subprocess
import sys
from operator import attrgetter
from pathlib import Path

import pytest
from typer.main import get_command

import harness
from harness.automl.task import TRIALS
from harness.cli import app
from harness.definition.command_options import RunOptions
from harness.definition.options import Options
from harness.definition.task_options import TaskOptions
from harness.signatures import declared

ROOT = Path(__file__).parents[1]
OBJECTIVE = "space={}, metric='m', mode='min'"
# For each function: its required arguments, an option, and a right value for that.
CALLS = {
    "run": ("'heart'", "trials", "3"),
    "check": ("'heart'", "seed", "3"),
    "task": (OBJECTIVE, "max_steps", "3"),
    "tasks": ("", "data", "'folder'"),
    "tune": ("'a.csv', 'y'", "increasing", "['x']"),
    "resume": ("'run'", "allow_new_code", "True"),
    "replay": ("'run', 0", "task", "'moved.py'"),
    "submit": ("'absent.yaml', 'heart'", "detach", "True"),
    "predict": ("'run', 'a.csv'", "encoding", "'cp1252'"),
    "read_table": ("'a.csv'", "kinds", "{'zip': 'category'}"),
    "jobs.follow": ("'absent.yaml', 'id'", "quiet", "True"),
    "jobs.fetch": ("'absent.yaml', 'id'", "out", "'folder'"),
    "jobs.resume": ("'absent.yaml', 'id'", "time_budget", "'10m'"),
    "from_sklearn": ("Ridge(), {}, data=lambda: ([], [])", "repeats", "2"),
    "from_keras_tuner": ("print, data=lambda: ([], [])", "trials", "3"),
    "from_tune": (f"lambda config: 0, {OBJECTIVE}", "grace_period", "2"),
    "SearchCV": ("Ridge(), {}", "scheduler", "'asha'"),
}


def call(name, misspelt=False, value=None):
    required, option, right = CALLS[name]
    keyword = f"{option}{option[-1] * misspelt}={value or right}"
    return f"harness.{name}({', '.join(filter(None, [required, keyword]))})"


def test_mypy_rejects_misspelt_and_wrongly_typed_options(tmp_path):
    right = ["import harness", "from sklearn.linear_model import Ridge", *map(call, CALLS)]
    wrong = [
        *(call(name, misspelt=True) for name in CALLS),
        *(call(name, value="1j") for name in CALLS),
        "harness.rnu('heart')",
    ]
    lines = [*right, *wrong]
    (script := tmp_path / "calls.py").write_text("\n".join(lines))
    command = [sys.executable, "-m", "mypy", script]
    output = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    numbers = {int(number) for number in re.findall(r"calls\.py:(\d+): error", output)}
    assert [lines[number - 1] for number in sorted(numbers)] == wrong, output


@pytest.mark.parametrize("name", CALLS)
def test_help_explains_every_parameter(name):
    function = attrgetter(name)(harness)
    text = pydoc.render_doc(function, renderer=pydoc.plaintext)
    parameters = inspect.signature(function).parameters
    assert CALLS[name][1] in parameters
    assert [each for each in parameters if not re.search(rf"    {each}: \S", text)] == []


def test_help_gives_each_functions_own_default():
    assert "the splits and the trials. Default: 0." in harness.run.__doc__
    defaults = [
        inspect.signature(function).parameters["time_budget"].default
        for function in (harness.run, harness.tune)
    ]
    assert defaults == [None, "5m"]
    assert f"How many trials to run. Default: {TRIALS}." in harness.tune.__doc__


@pytest.mark.parametrize("name", sorted(CALLS.keys() - {"SearchCV", "replay", "from_keras_tuner"}))
def test_a_misspelt_option_gets_a_suggestion_at_run_time(name):
    from sklearn.linear_model import Ridge

    with pytest.raises(harness.InputError, match=f"did you mean '{CALLS[name][1]}'"):
        eval(call(name, misspelt=True), {"harness": harness, "Ridge": Ridge})


@pytest.mark.parametrize(
    ("options", "holder", "others"),
    [
        (RunOptions, Options, set()),
        (TaskOptions, harness.Task, {"trainable", "name", "space", "metric", "mode"}),
    ],
)
def test_the_dataclass_has_the_declared_options_and_defaults(options, holder, others):
    def default(field):
        return (
            field.default if field.default is not dataclasses.MISSING else field.default_factory()
        )

    fields = [field for field in dataclasses.fields(holder) if field.name not in others]
    assert {field.name: (field.type, default(field)) for field in fields} == {
        name: (kind, option.default)
        for name, (kind, option) in declared(options).items()
        if name not in others
    }


@pytest.mark.parametrize("name", ["run", "tune", "submit", "predict"])
def test_a_command_has_the_parameters_of_its_function(name):
    flags = {parameter.name for parameter in get_command(app).commands[name].params}
    assert flags == set(inspect.signature(getattr(harness, name)).parameters)


def test_the_api_reference_is_up_to_date():
    script = runpy.run_path(str(ROOT / "docs/generate_api.py"))
    assert script["PAGE"].read_text() == script["render"](), "run `make docs`"
