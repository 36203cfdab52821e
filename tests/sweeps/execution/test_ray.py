"""Sweeps on local Ray actors."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
import psutil
import pytest

from analyses.faults import run_trials
from tests.sweeps.small import (
    COMMAND,
    LOOPBACK,
    QUICK,
    QUICK_OPTIONS,
    audio_corpus,
    module,
    run,
    sweep,
    units,
    wait_until,
)


@pytest.fixture
def scratch(monkeypatch):
    """A temporary folder for the sweep alone, short enough for Ray."""
    with tempfile.TemporaryDirectory(prefix="", dir="/tmp") as folder:
        monkeypatch.setenv("TMPDIR", folder)
        yield Path(folder)


def test_no_one_or_two_workers_give_the_same_bytes(cache, out):
    corpus = audio_corpus(out.parent / "audio")
    tables = set()
    for workers in (0, 1, 2):
        shutil.rmtree(cache.root, ignore_errors=True)
        options = ["--backbones=logmel", "--epochs=3", f"--workers={workers}", "--no-report"]
        ended = run("sweep", corpus, f"--out={out}{workers}", *options)
        assert ended.returncode == 0, ended.stderr
        names = ("runs.csv", "predictions.csv")
        tables.add(tuple(Path(f"{out}{workers}", name).read_text() for name in names))
    assert len(tables) == 1


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_a_local_sweep_binds_and_connects_to_loopback_only(corpus, out, monkeypatch):
    monkeypatch.setenv("RAY_ADDRESS", "auto")  # left over from some other work
    calls = "trace=bind,connect,sendto,sendmsg,sendmmsg,execve"
    tracer = ["strace", "-f", "--seccomp-bpf", "-qq", "-s", "200", "-e", calls, "-o", f"{out}.log"]
    ended = run("sweep", corpus, f"--out={out}", *QUICK_OPTIONS[:-1], before=tracer)
    assert ended.returncode == 0, ended.stderr
    trace = Path(f"{out}.log").read_text(errors="replace")
    addresses = re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', trace)
    assert len(addresses) > 10 and set(addresses) <= LOOPBACK
    assert "gcs_server" in trace and "dashboard/dashboard.py" not in trace


STRANGER = """
import sys
from ray._raylet import GcsClient
GcsClient(address=sys.argv[1]).get_all_node_info(timeout=20)
"""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_no_process_or_folder_and_says_how_to_resume(stop, corpus, out, scratch):
    (stall := out.parent / "stall").touch()
    own = module(out.parent / "own.py", f"time.sleep(600 * os.path.exists({str(stall)!r}))")
    options = [f"--out={out}", *QUICK_OPTIONS, f"--architectures=bigru,{own}", "--workers=1"]
    driver = subprocess.Popen(
        [*COMMAND, "sweep", corpus, *options],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A shell starts background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    try:
        wait_until(lambda: units(out), driver)
        started = psutil.Process(driver.pid).children(recursive=True)
        assert len(started) > 3 and list(scratch.glob("depool-ray-*"))
        if stop == signal.SIGINT:
            os.killpg(driver.pid, stop)  # as a terminal does
        else:
            assert_needs_its_token(started)
            driver.send_signal(stop)
        log = driver.communicate(timeout=100)[1]
    finally:
        driver.kill()
    assert driver.returncode == 1 and log.endswith("again to resume.\n")
    assert "Traceback" not in log and "SIGTERM received" not in log
    assert not [each for each in started if each.is_running() and each.status() != "zombie"]
    assert not list(scratch.glob("*ray*"))
    stall.unlink()
    stored = units(out)
    assert len(sweep(corpus, out, architectures=f"bigru,{own}").runs) == 4
    assert stored.items() < units(out).items()


def assert_needs_its_token(processes):
    (raylet,) = (each for each in processes if each.name() == "raylet")
    address = re.search(r"--gcs-address=(127\.0\.0\.1:\d+)", " ".join(raylet.cmdline()))[1]
    theirs = {name: value for name, value in raylet.environ().items() if name.startswith("RAY_")}
    for token, admitted in ((theirs["RAY_AUTH_TOKEN"], True), ("0" * 64, False)):
        asked = subprocess.run(
            [sys.executable, "-c", STRANGER, address],
            env=os.environ | theirs | {"RAY_AUTH_TOKEN": token},
            capture_output=True,
            timeout=100,
        )
        assert (asked.returncode == 0) == admitted, asked.stderr


def test_a_dead_actor_costs_only_its_unit(corpus, out):
    (once := out.parent / "once").touch()
    own = module(
        out.parent / "own.py",
        f"if os.path.exists({str(once)!r}): os.remove({str(once)!r}); os._exit(1)",
    )
    chosen = f"--architectures=mean,{own}"
    ended = run("sweep", corpus, f"--out={out}", *QUICK_OPTIONS, chosen, "--workers=1")
    assert ended.returncode == 0 and ended.stderr.count("its worker died") == 1
    expected = sweep(corpus, out.parent / "calm", architectures=f"mean,{own}").runs
    assert list(pd.read_csv(out / "runs.csv")["auc"]) == pytest.approx(list(expected["auc"]))


NOTEBOOK = """
import os, signal, sys
import ray  # before depool-stats has set anything
import depool_stats as ds
from depool_stats.sweeps.execution.quiet_ray import local_ray

def sweep(out):
    return ds.sweep(sys.argv[1], out=sys.argv[2] + out, **{settings}).runs

def state():
    return {{k: v for k, v in os.environ.items() if "RAY" in k}}, signal.getsignal(signal.SIGTERM)

before, first = state(), sweep("1")
assert first.equals(sweep("2")) and state() == before and not ray.is_initialized()
with local_ray(1, 0):
    kept = ray.put("the user's")
    assert first.equals(sweep("3"))
    assert ray.get(ray.remote(lambda text: text).remote(kept)) == "the user's"
"""


def test_the_api_works_twice_and_beside_the_users_own_ray(corpus, out):
    # Were the sweep's own settings to fail here, Ray would still keep to loopback.
    loopback = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    script = NOTEBOOK.format(settings=QUICK | {"workers": 1})
    command = [sys.executable, "-c", script, corpus, out]
    subprocess.run(command, check=True, timeout=300, env=os.environ | loopback)


@pytest.mark.parametrize(("phase", "workers"), [("extraction", 0), ("training", 1), ("writing", 0)])
def test_a_sweep_killed_outright_resumes_to_the_same_tables(phase, workers, tmp_path, scratch):
    (trial,) = run_trials(tmp_path, [(phase, workers)], seed=0, report=False)
    assert trial.problems == []
    assert not list(scratch.glob("*ray*"))
