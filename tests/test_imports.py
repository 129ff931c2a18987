"""The import rules: no circles, and Ray and Keras only where they belong."""

import ast
import graphlib
from collections import defaultdict
from importlib.util import resolve_name
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
TOP_LEVEL = "harness.__init__"
ENTRY_POINTS = ("harness.__main__", "harness.cli", "harness.cluster.head")
RAY_OUTSIDE_EXECUTION = {
    "harness.adapters.tune_session": {
        "ray.train._internal.session",
        "ray.tune.result.DEFAULT_METRIC",
        "ray.tune.utils.flatten_dict",
    },
    "harness.cluster.jobs_api": {
        "ray.cloudpickle",
        "ray.exceptions.AuthenticationError",
        "ray.job_submission.JobSubmissionClient",
    },
    "harness.cluster.ssh_tunnel": {"ray.autoscaler.sdk"},
    "harness.search.asha": {"ray.tune.schedulers.ASHAScheduler"},
    "harness.space.from_python": {"ray.tune.search.sample"},
}


def imported_names(root):
    """For each module, the full names that it imports, also in functions and for type checking."""
    names = {}
    for file in root.glob("harness/**/*.py"):
        parts = file.relative_to(root).with_suffix("").parts
        found = names[".".join(parts)] = set()
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                found.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                source = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                found.update(f"{source}.{alias.name}" for alias in node.names)
    return names


def import_graph(root):
    """For each module, the modules of the package that it imports."""
    names = imported_names(root)

    def module_of(name):
        while name and name not in names:
            package = f"{name}.__init__"
            name = package if package in names else name.rpartition(".")[0]
        return name

    return {module: set(map(module_of, found)) - {""} for module, found in names.items()}


def find_circle(root):
    """The modules or subpackages of one import circle, or an empty set if there is none.

    An import counts between the two siblings that hold its ends: a.b.x importing a.c.y is a.b
    importing a.c. Any circle, of modules or of subpackages, is then a circle among siblings.
    """
    siblings = defaultdict(set)
    for module, targets in import_graph(root).items():
        for target in targets - {module} if module != TOP_LEVEL else ():
            ours, theirs = module.split("."), target.split(".")
            depth = next(n for n in range(1, len(ours) + 1) if ours[:n] != theirs[:n])
            siblings[".".join(ours[:depth])].add(".".join(theirs[:depth]))
    try:
        graphlib.TopologicalSorter(siblings).prepare()
    except graphlib.CycleError as error:
        return set(error.args[1])
    return set()


def is_within(name, *packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def imports_of(*libraries, outside):
    """What each module that is outside these subpackages imports from these libraries."""
    return {
        module: found
        for module, names in imported_names(ROOT).items()
        if not is_within(module, *outside)
        and (found := {name for name in names if is_within(name, *libraries)})
    }


def test_there_is_no_import_circle():
    assert find_circle(ROOT) == set()


@pytest.mark.parametrize(
    ("files", "circle"),
    [
        ({"a": "import harness.b", "b": "from harness.a import x"}, "a b"),
        ({"a": "import harness.b", "b": "def f():\n    from harness import a"}, "a b"),
        ({"a": "import harness.b", "b": "if TYPE_CHECKING:\n    from .a import A"}, "a b"),
        ({"a": "from . import b", "b": "from . import c", "c": "from . import a"}, "a b c"),
        ({"p/__init__": "from .a import x", "p/a": "from harness.p import y"}, "p.__init__ p.a"),
        ({"p/a": "import harness.q.a", "q/b": "import harness.p.b", "p/b": "", "q/a": ""}, "p q"),
        (
            {"p/q/a": "from ..r import a", "p/r/b": "from ..q import b", "p/q/b": "", "p/r/a": ""},
            "p.q p.r",
        ),
        ({"a": "from . import b, c", "b": "from . import c", "c": "import json"}, ""),
        ({"__init__": "from .a import x", "a": "import harness"}, ""),
    ],
    ids=[
        *("direct", "in a function", "for type checking", "three modules", "through __init__"),
        *("subpackages", "nested subpackages", "one way", "top level"),
    ],
)
def test_a_planted_circle_is_found(tmp_path, files, circle):
    for name, source in files.items():
        file = tmp_path / "harness" / f"{name}.py"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(source)
    assert find_circle(tmp_path) == {f"harness.{name}" for name in circle.split()}


def test_only_entry_points_import_from_the_top_level():
    importers = [module for module, targets in import_graph(ROOT).items() if TOP_LEVEL in targets]
    assert [module for module in importers if not is_within(module, *ENTRY_POINTS)] == []


def test_only_execution_imports_rays_runtime():
    assert imports_of("ray", outside=["harness.execution"]) == RAY_OUTSIDE_EXECUTION


def test_only_the_models_and_the_keras_tuner_adapter_import_keras():
    allowed = ["harness.models", "harness.adapters.keras_tuner"]
    assert imports_of("keras", "tensorflow", "jax", outside=allowed) == {}


def test_a_scikit_learn_sweep_never_loads_tensorflow(cli, tmp_path):
    example = ROOT / "examples/sklearn_pipeline.py"
    done = cli("run", example, "--trials", 2, "--out", "run", env={"PYTHONPROFILEIMPORTTIME": "1"})
    logs = "".join(log.read_text() for log in tmp_path.glob("run/logs/worker-*"))
    assert "sklearn.svm" in logs
    assert not {"tensorflow", "keras"} & set((done.stderr + logs).split())
