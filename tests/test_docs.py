"""The manual's examples run, and the import rules hold."""

import ast
import re
import runpy
from pathlib import Path

import pytest

import harness
from harness.space.from_yaml import read_space

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language):
    pattern = re.compile(rf"```{language}\n(.*?)```", re.DOTALL)
    return [
        pytest.param(b, id=page.stem) for page in PAGES for b in pattern.findall(page.read_text())
    ]


@pytest.mark.parametrize("code", blocks("python"))
def test_python_examples_run(sweep, write, code):
    names = runpy.run_path(write("example.py", code))
    tasks = [value for value in names.values() if isinstance(value, harness.Task)]
    assert all(sweep(task, trials=4).count("completed") for task in tasks)


@pytest.mark.parametrize("text", blocks("yaml"))
def test_yaml_examples_are_spaces(write, text):
    assert read_space(write("space.yaml", text)).parameters


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def importers_of(*libraries):
    found = set()
    for file in (ROOT / "harness").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = (
                    [node.module]
                    if isinstance(node, ast.ImportFrom)
                    else [n.name for n in node.names]
                )
                if any(module.split(".")[0] in libraries for module in modules):
                    name = file.relative_to(ROOT / "harness")
                    found.add(
                        name.parts[0] if name.parts[0] in ("execution", "models") else str(name)
                    )
    return found


def test_the_import_rules():
    assert importers_of("ray") == {"execution", "space/from_python.py"}
    assert importers_of("keras", "tensorflow", "jax") == {"models", "adapters/keras_tuner.py"}


def test_a_scikit_learn_sweep_never_loads_tensorflow(cli, tmp_path):
    example = ROOT / "examples/sklearn_pipeline.py"
    done = cli("run", example, "--trials", 2, "--out", "run", env={"PYTHONPROFILEIMPORTTIME": "1"})
    logs = "".join(log.read_text() for log in tmp_path.glob("run/logs/worker-*"))
    assert "sklearn.svm" in logs
    assert not {"tensorflow", "keras"} & set((done.stderr + logs).split())
