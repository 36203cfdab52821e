"""Which parts may load which heavy libraries. Each is imported in a process of its own."""

import pkgutil
import subprocess
import sys
from importlib import import_module

import pytest

import depool_stats

HEAVY = {"torch", "transformers", "ray"}


def loaded_by(*packages):
    names = [
        module.name
        for module in pkgutil.walk_packages(depool_stats.__path__, "depool_stats.")
        if module.name.split(".")[1] in packages
    ]
    script = f"import sys, {', '.join(names)}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


@pytest.mark.parametrize(
    ("packages", "forbidden"),
    [
        (["cli"], {*HEAVY, "numpy", "pandas", "pydantic"}),
        (
            ["corpora", "tabular", "results", "stats", "reporting", "evaluation"],
            {*HEAVY, "depool_stats.sweeps"},
        ),
        (["models", "training"], {"ray", "transformers", "pandas", "depool_stats.sweeps"}),
    ],
)
def test_a_layer_loads_nothing_from_above_it(packages, forbidden):
    assert not loaded_by(*packages) & forbidden


def test_every_public_name_resolves():
    for name in depool_stats.__all__:
        found = getattr(depool_stats, name)
        assert getattr(import_module(found.__module__), name) is found
