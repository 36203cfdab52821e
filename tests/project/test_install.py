"""Both ways of installing give a package that does the main job away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from depool_stats import __version__

ROOT = Path(__file__).parents[2]
PIP = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]


def call(*command, **options):
    ended = subprocess.run(command, capture_output=True, text=True, timeout=400, **options)
    assert ended.returncode == 0, ended.stderr
    return ended.stdout


@pytest.fixture
def source(tmp_path):
    """The working tree's package, so that what is not yet committed is tested too."""
    folder = tmp_path / "source"
    shutil.copytree(ROOT / "depool_stats", folder / "depool_stats")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    return folder


def wheel(source):
    call(*PIP, "wheel", "--no-deps", "--wheel-dir", source.parent, source)
    return next(source.parent.glob("*.whl"))


def git_url(source):
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Test"]):
        call("git", *command, cwd=source)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("route", [wheel, git_url])
def test_the_installed_package_runs_the_demo(route, source, tmp_path):
    site = tmp_path / "site"
    call(*PIP, "install", "--no-deps", "--target", site, route(source))
    shutil.rmtree(source)
    away = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    found = call(sys.executable, "-c", "import depool_stats as ds; print(ds.__file__)", **away)
    assert Path(found.strip()).parent == site / "depool_stats"
    assert (site / "depool_stats/py.typed").exists()
    command = site / "bin/depool-stats"
    assert call(command, "--version", **away) == f"depool-stats {__version__}\n"
    small = ["--seeds=2", "--epochs=1", "--backbones=logmel", "--workers=1"]
    assert "synthetic" in call(command, "sweep", *small, **away).lower()
    assert "synthetic" in (tmp_path / "depool-demo/report.html").read_text().lower()
