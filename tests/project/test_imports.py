"""What import-linter cannot see: the imports that wait until they are needed."""

import subprocess
import sys
from importlib import import_module

import pytest

import depool_stats

HEAVY = {"torch", "transformers", "ray", "pandas", "scipy"}


@pytest.mark.parametrize(
    ("arguments", "too_slow"), [([], {*HEAVY, "numpy", "pydantic"}), (["sweep"], HEAVY)]
)
def test_help_loads_no_slow_library(arguments, too_slow):
    command = [sys.executable, "-X", "importtime", "-m", "depool_stats", *arguments, "--help"]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    loaded = {line.split()[-1] for line in log.splitlines()}
    assert "argparse" in loaded and not loaded & too_slow


def test_every_public_name_resolves():
    for name in depool_stats.__all__:
        found = getattr(depool_stats, name)
        assert getattr(import_module(found.__module__), name) is found
