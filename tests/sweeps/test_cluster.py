"""One sweep over `--ray-address`, in which a node dies and another joins."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from subprocess import PIPE
from types import SimpleNamespace

import pytest

from tests.features.tiny import save_tiny
from tests.sweeps.small import COMMAND, audio_corpus, module, sweep, units, wait_until

pytestmark = pytest.mark.xdist_group("cluster")


@pytest.fixture(scope="module")
def disturbed(tmp_path_factory):
    drivers, neutral = tmp_path_factory.mktemp("drivers"), tmp_path_factory.mktemp("neutral")
    corpus, model = audio_corpus(drivers / "corpus"), save_tiny("wavlm-base", drivers / "model")
    # The module's unit is the last to start, and stalls until its node has been killed.
    stall, stalled = neutral / "stall", neutral / "stalled"
    own = module(
        drivers / "own.py",
        f"while os.path.exists({str(stall)!r}): open({str(stalled)!r}, 'w').close(); time.sleep(1)",
    )
    grid = {
        "backbones": f"{model},logmel",
        "architectures": f"bigru,{own}",
        "seeds": 6,
        "epochs": 2,
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DEPOOL_STATS_CACHE", str(neutral / "cache"))
        sweep(corpus, neutral / "undisturbed", **grid)

    stall.touch()
    trace = neutral / "trace"
    tracer = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", "trace=%file", "-o", trace]
    serve = [sys.executable, Path(__file__).with_name("cluster.py")]
    serve = tracer + serve if shutil.which("strace") else serve
    with subprocess.Popen(serve, stdin=PIPE, stdout=PIPE, text=True, cwd=neutral) as cluster:

        def order(what):
            print(what, file=cluster.stdin, flush=True)
            assert cluster.stdout.readline() == "done\n"

        address, settings = json.loads(cluster.stdout.readline())
        order("add")
        options = {**grid, "out": drivers / "out", "ray-address": address}
        driver = subprocess.Popen(
            [*COMMAND, "sweep", corpus, "--no-report", *(f"--{k}={v}" for k, v in options.items())],
            env=os.environ | settings | {"DEPOOL_STATS_CACHE": str(drivers / "cache")},
            stderr=PIPE,
            text=True,
            cwd=neutral,
        )
        try:
            wait_until(stalled.exists, driver)
            before = units(drivers / "out")
            order("kill")
            stall.unlink()
            order("add")
            log = driver.communicate(timeout=200)[1]
        finally:
            driver.kill()
    assert driver.returncode == 0, log
    return SimpleNamespace(drivers=drivers, neutral=neutral, before=before, log=log, trace=trace)


def test_a_killed_node_costs_only_its_unit(disturbed):
    out, undisturbed = disturbed.drivers / "out", disturbed.neutral / "undisturbed"
    assert disturbed.log.count("its worker died. Trying again") == 1
    assert disturbed.before and disturbed.before.items() < units(out).items()
    for name in ("runs.csv", "predictions.csv"):
        assert (out / name).read_text() == (undisturbed / name).read_text()


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_workers_never_open_the_drivers_paths(disturbed):
    opened = disturbed.trace.read_text(errors="replace")
    assert "model.safetensors" in opened and str(disturbed.neutral / "stalled") in opened
    assert str(disturbed.drivers) not in opened
