"""The import rules."""

import ast
from pathlib import Path

ROOT = Path(__file__).parents[1]
# Each may import only those before it.
FLOW = [
    *("trials", "space", "splitting", "table_reader", "datasets", "search", "definition", "models"),
    *(
        "results",
        "estimators",
        "solvers",
        "execution",
        "protocol",
        "reporting",
        "automl",
        "cluster",
    ),
    *("commands", "adapters", "cli"),
]


def imports():
    for file in (ROOT / "harness").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import):
                yield from ((file.relative_to(ROOT / "harness"), n.name) for n in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield file.relative_to(ROOT / "harness"), node.module


def importers_of(*libraries):
    files = (file for file, module in imports() if module.split(".")[0] in libraries)
    whole = ("execution", "models", "adapters/keras_tuner")
    return {next((name for name in whole if f.is_relative_to(name)), str(f)) for f in files}


def test_ray_and_keras_stay_in_their_subpackages():
    assert importers_of("ray") == {"execution", "space/from_python.py"}
    assert importers_of("keras", "tensorflow", "jax") == {"models", "adapters/keras_tuner"}


def test_imports_flow_one_way():
    assert set(FLOW) == {path.parent.name for path in ROOT.glob("harness/*/__init__.py")}
    backward = [
        (file, module)
        for file, module in imports()
        if file.parts[0] in FLOW
        for later in FLOW[FLOW.index(file.parts[0]) + 1 :]
        if f"{module}.".startswith(f"harness.{later}.")
    ]
    assert backward == []


def test_a_scikit_learn_sweep_never_loads_tensorflow(cli, tmp_path):
    example = ROOT / "examples/sklearn_pipeline.py"
    done = cli("run", example, "--trials", 2, "--out", "run", env={"PYTHONPROFILEIMPORTTIME": "1"})
    logs = "".join(log.read_text() for log in tmp_path.glob("run/logs/worker-*"))
    assert "sklearn.svm" in logs
    assert not {"tensorflow", "keras"} & set((done.stderr + logs).split())
