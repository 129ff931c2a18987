"""The package as users install it, run in a folder that has a tasks.py of its own."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


def install_and_run(source, tmp_path, *arguments):
    site, work = tmp_path / "site", tmp_path / "work"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, source], check=True)
    work.mkdir()
    (work / "tasks.py").write_text("raise SystemExit('the wrong tasks.py was imported')")
    options = {"cwd": work, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    where = "import harness; print(harness.__file__)"
    assert subprocess.check_output([sys.executable, "-c", where], **options).startswith(str(site))
    return subprocess.check_output([sys.executable, "-m", "harness", *arguments], **options)


def test_the_wheel_has_one_import_name_and_runs_the_quick_start(tmp_path):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, ROOT], check=True)
    [wheel] = tmp_path.glob("sweep_harness-*.whl")
    tops = {name.split("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"harness"}
    stdout = install_and_run(wheel, tmp_path, "run", "diabetes", "--trials", "4", "--seeds", "2")
    best = stdout.splitlines()[2].split()
    assert best[2] == "completed"
    assert float(best[3]) < 65  # predicting the mean gives about 77


def test_a_git_url_installs(tmp_path):
    if not (ROOT / ".git").exists() or not shutil.which("git"):
        pytest.skip("needs a git checkout")
    assert "diabetes is ready" in install_and_run(
        f"git+{ROOT.as_uri()}", tmp_path, "check", "diabetes"
    )
