"""The manual's examples run."""

import re
import runpy
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.main import get_command

import harness
from harness.cli import app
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
    names = runpy.run_path(str(write("example.py", code)))
    tasks = [value for value in names.values() if isinstance(value, harness.Task)]
    assert all(sweep(task, trials=4).count("completed") for task in tasks)


@pytest.mark.parametrize("text", blocks("yaml"))
def test_yaml_examples_are_spaces(write, text):
    assert read_space(write("space.yaml", text)).parameters


def commands(page):
    text = "".join(re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    lines = (shlex.split(line, comments=True) for line in text.splitlines())
    return [words[1:] for words in lines if words[:1] == ["harness"]]


@pytest.mark.parametrize("words", [w for page in PAGES for w in commands(page)], ids=" ".join)
def test_every_command_in_the_manual_parses(words):
    command = get_command(app)
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    assert command.make_context("harness", words).params


@pytest.mark.slow
@pytest.mark.parametrize("page", ["README.md", "docs/tables.md", "docs/results.md"])
def test_the_commands_that_need_no_cluster_run(cli, tmp_path, page):
    area = np.random.default_rng(0).uniform(30, 200, 120).round(1)
    houses = pd.DataFrame({"area": area, "town": ["a", "b"] * 60})
    houses.to_csv(tmp_path / "new.csv", index=False)
    houses.assign(price=3 * area + [0, 400] * 60).to_csv(tmp_path / "houses.csv", index=False)
    for words in commands(ROOT / page):
        cli(*words, *["--trials", 4, "--seeds", 2] * (words[0] in ("run", "tune")))
        assert (tmp_path / words[words.index("--out") + 1]).exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
