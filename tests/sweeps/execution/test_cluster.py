"""One sweep over `--ray-address`, in which a node dies and another joins."""

import os
import re
import secrets
import shutil
import socket
import subprocess
from contextlib import ExitStack, suppress
from subprocess import PIPE
from types import SimpleNamespace

import psutil
import pytest

from tests.features.tiny import save_tiny
from tests.sweeps.small import COMMAND, LOOPBACK, audio_corpus, module, sweep, units, wait_until

pytestmark = pytest.mark.xdist_group("cluster")


def family(process):
    root = psutil.Process(process.pid)
    return [root, *root.children(recursive=True)]


def stop(process):
    if process.poll() is None:
        next(each for each in family(process) if each.name() != "strace").terminate()
        process.wait(60)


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
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    environment = os.environ | {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # the driver keeps to loopback too
    }
    with ExitStack() as cleanup:

        def start(name, *arguments, cache=neutral / "unused", **options):
            calls = "trace=open,openat,bind,connect"
            tracer = ["strace", "-f", "--seccomp-bpf", "-qq", "-e", calls, "-o", f"{name}.trace"]
            process = subprocess.Popen(
                [*tracer * bool(name and shutil.which("strace")), *COMMAND, *arguments],
                env=environment | {"DEPOOL_STATS_CACHE": str(cache)},
                cwd=neutral,
                text=True,
                **options,
            )
            cleanup.callback(stop, process)
            return process

        head = start("head", "node", address, "--head", "--cpus=0", stdout=PIPE)
        assert "up" in head.stdout.readline()
        doomed = start("doomed", "node", address, "--cpus=1")
        options = {**grid, "out": drivers / "out", "ray-address": address}
        options = [f"--{name}={value}" for name, value in options.items()]
        driver = start(
            None, "sweep", corpus, "--no-report", *options, cache=drivers / "cache", stderr=PIPE
        )
        wait_until(stalled.exists, driver)
        before = units(drivers / "out")
        for process in family(doomed):
            if process.name() == "raylet" or process.name().startswith("ray::"):
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        stall.unlink()
        start("joining", "node", address, "--cpus=1")
        log = driver.communicate(timeout=200)[1]
    assert driver.returncode == 0, log
    return SimpleNamespace(drivers=drivers, neutral=neutral, before=before, log=log)


def test_a_killed_node_costs_only_its_unit(disturbed):
    out, undisturbed = disturbed.drivers / "out", disturbed.neutral / "undisturbed"
    assert disturbed.log.count("its worker died. Trying again") == 1
    assert disturbed.before and disturbed.before.items() < units(out).items()
    for name in ("runs.csv", "predictions.csv"):
        assert (out / name).read_text() == (undisturbed / name).read_text()


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_nodes_never_open_the_drivers_paths_or_leave_loopback(disturbed):
    opened = "".join(path.read_text(errors="replace") for path in disturbed.neutral.glob("*.trace"))
    assert "model.safetensors" in opened and str(disturbed.neutral / "stalled") in opened
    assert str(disturbed.drivers) not in opened
    assert set(re.findall(r'(?:inet_addr\(|AF_INET6, )"([^"]+)"', opened)) <= LOOPBACK
