"""Starting Ray so that it listens on loopback, wants a token, calls nobody and leaves nothing.

A plain start listens on every interface, and its API server sends requests to cloud metadata
addresses. No public setting stops that process, so this file uses private names, and the
package bounds Ray's version.
"""

import os
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil
from filelock import FileLock

OBJECT_STORE_BYTES = 500_000_000  # only results pass through it; features are mapped from disk
LONGEST_FOLDER_BYTES = 39  # Ray's socket paths must fit beneath it
NO_TPU = {"TPU": 0}  # looking for one asks a metadata address
_PREFIX = "depool-ray-"
_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` uploads the current folder
    "RAY_AUTH_MODE": "token",
    "RAY_prestart_worker_first_driver": "0",  # our actors need processes with settings of their own
    "RAY_enable_worker_prestart": "0",
}


@contextmanager
def quiet_start(token: str, *, loopback: bool = True) -> Iterator[Path]:
    """Whatever Ray starts inside this block is quiet. Yields the folder for its temporary files."""
    import ray
    from ray._private import ray_constants, services

    with ExitStack() as stack:
        folder = stack.enter_context(_temporary_folder())
        stack.callback(_reread_settings)
        own = {
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": str(int(not loopback)),  # it works on Linux too
            "RAY_AUTH_TOKEN": token,
            "RAY_TMPDIR": str(folder),
        }
        for each in (
            patch.dict(os.environ, _SETTINGS | own),
            # Ray read these two when it was imported, perhaps long before.
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", not loopback),
            patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False),
            patch.object(services, "start_api_server", lambda *_, **__: (None, None)),
        ):
            stack.enter_context(each)
        _reread_settings()
        try:
            yield folder
        finally:
            started = _processes_using(folder)
            ray.shutdown()
            _end(started)


@contextmanager
def local_ray(cpus: int | None, gpus: int) -> Iterator[None]:
    with quiet_start(secrets.token_hex(32)) as folder:
        _init(
            address="local",  # or it joins whatever RAY_ADDRESS or an earlier start left behind
            include_dashboard=False,
            num_cpus=cpus,
            num_gpus=gpus,
            resources=dict(NO_TPU),
            object_store_memory=OBJECT_STORE_BYTES,
            _temp_dir=str(folder),
        )
        yield


@contextmanager
def joined_ray(address: str) -> Iterator[None]:
    """The cluster's own address and token settings apply."""
    import ray
    from ray._private import ray_constants

    try:
        with patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False):
            _init(address=address)
        yield
    finally:
        ray.shutdown()


def ray_is_running() -> bool:
    """Whether the user has a session of their own."""
    return "ray" in sys.modules and sys.modules["ray"].is_initialized()


def _init(**options: object) -> None:
    import ray

    # Ray would take over SIGTERM twice: to exit with no word on how to resume, and to abort the
    # process three seconds later, in the middle of cleaning up.
    with (
        patch.object(ray._private.utils, "set_sigterm_handler", lambda _handler: None),
        patch.object(ray._private.ray_constants, "RAY_DISABLE_FAILURE_SIGNAL_HANDLER", True),
    ):
        ray.init(logging_level="error", log_to_driver=False, **options)


def _reread_settings() -> None:
    from ray._raylet import AuthenticationTokenLoader, Config

    Config.initialize("")
    AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _temporary_folder() -> Iterator[Path]:
    parent = Path(tempfile.gettempdir())
    if len(os.fsencode(parent / f"{_PREFIX}12345678")) > LONGEST_FOLDER_BYTES:
        parent = Path("/tmp")
    # A sweep that was killed outright could not remove its own.
    for used in parent.glob(f"{_PREFIX}????????/session_latest"):
        with suppress(OSError):
            if used.parent.lstat().st_uid == os.getuid() and not used.parent.is_symlink():
                with FileLock(used.parent / "in-use", timeout=0):
                    shutil.rmtree(used.parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        with FileLock(folder / "in-use"):
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _processes_using(folder: Path) -> list[psutil.Process]:
    """Our own children that Ray started for this folder, with theirs."""
    found = []
    for child in psutil.Process().children():
        with suppress(psutil.Error):
            if str(folder) in " ".join(child.cmdline()):
                found += [child, *child.children(recursive=True)]
    return found


def _end(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(processes, timeout=1)
