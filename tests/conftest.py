import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import harness


@pytest.fixture(scope="session")
def shared_ray():
    with harness.session():
        yield


@pytest.fixture
def sweep(shared_ray, tmp_path_factory):
    """`harness.run` on one Ray for the whole session, which saves starting it each time."""

    def run(task, **options):
        return harness.run(task, **{"out": tmp_path_factory.mktemp("run"), "quiet": True} | options)

    return run


@pytest.fixture
def cli(tmp_path):
    """The real command line, in an empty folder."""

    def call(*arguments, code=0, env=None):
        done = subprocess.run(
            [sys.executable, "-m", "harness", *map(str, arguments)],
            cwd=tmp_path,
            env=os.environ | (env or {}),
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == code, done.stderr
        return done

    return call


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    return write_file


@pytest.fixture(scope="session")
def data_file():
    """A file under HARNESS_DATA. The test is skipped without it."""

    def find(name):
        folder = os.environ.get("HARNESS_DATA")
        if not folder or not Path(folder, name).exists():
            pytest.skip(f"needs {name} under HARNESS_DATA")
        return Path(folder, name)

    return find
