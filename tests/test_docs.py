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


def test_the_example_searcher_learns_and_survives_a_resume(sweep, write):
    [code] = [block.values[0] for block in blocks("python") if block.id == "searchers"]
    task = runpy.run_path(str(write("change_one.py", code)))["bowl"]
    run = harness.resume(sweep(task, trials=6, cpus=1), task=task, trials=7, cpus=1, quiet=True)
    trials = run.leaderboard.set_index("trial_id")[["param_x", "param_y"]]
    best_before_resume = trials.drop(6).iloc[0]
    assert (trials.loc[6] == best_before_resume).sum() == 1


@pytest.mark.parametrize("task", ["ridge", "early_stopping"])
def test_the_sample_verdicts_are_what_a_run_prints(sweep, task):
    def wording(text):
        return re.sub(r"\d+(\.\d+)?", "N", " ".join(text.split()))

    verdict = str(sweep(ROOT / f"examples/{task}.py")).split("\n\n")[-1]
    page = wording((ROOT / "docs/protocol.md").read_text())
    assert [line for line in verdict.splitlines()[:-1] if wording(line) not in page] == []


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
        assert "--out" not in words or (tmp_path / words[words.index("--out") + 1]).exists()


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#:]*)#?([^):]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
