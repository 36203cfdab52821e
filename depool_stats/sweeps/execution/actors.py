"""Workers that are Ray actors, on this machine or on a cluster."""

import re
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from depool_stats import __version__
from depool_stats.console import tell
from depool_stats.errors import InputError, OperationError
from depool_stats.sweeps.execution.node import await_head
from depool_stats.sweeps.execution.pool import Pool, Worker, local_hardware
from depool_stats.sweeps.execution.quiet_ray import joined_ray, local_ray, ray_is_running
from depool_stats.sweeps.execution.tasks import Fault, Step, Task

FAILED_STARTS = 3
PATIENCE_SECONDS = 60
# Each must be set before the process starts.
ACTOR_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    # Freed tensors are reused, instead of going back to the kernel to be zeroed again.
    "MALLOC_MMAP_THRESHOLD_": "4000000000",
    "MALLOC_TRIM_THRESHOLD_": "1000000000",
    "MALLOC_ARENA_MAX": "1",  # or what the decoding thread freed would be lost to training
    "GLIBC_TUNABLES": "glibc.malloc.hugetlb=1",  # transparent huge pages, where Linux has them
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "8192",
    "HF_HUB_OFFLINE": "1",
}


class Actor:
    def introduce(self) -> tuple[str, str, float]:
        import ray

        from depool_stats import __version__ as installed
        from depool_stats.sweeps.execution.runner import TaskRunner

        self.runner = TaskRunner()
        return installed, ray.get_runtime_context().get_node_id(), psutil.virtual_memory().available

    def perform(self, task: Task, blobs: Mapping[str, Any]) -> Iterator[Step | Fault]:
        import ray

        shipped = {name: blob for name, blob in blobs.items() if not isinstance(blob, Path)}
        fetched = dict(zip(shipped, ray.get(list(shipped.values())), strict=True))
        yield from self.runner.perform(task, {**blobs, **fetched})


class ActorPool(Pool):
    """Ray starts when it is first needed. On a cluster, files travel through the object store."""

    def __init__(self, most_workers: int | None, address: str | None) -> None:
        self.most_workers, self.address = most_workers, address
        self.on_cluster = address is not None or ray_is_running()
        self.session = ExitStack()
        self.starting: dict[Any, Any] = {}  # actors, by their awaited introduction
        self.actors: dict[Worker, Any] = {}
        self.streams: dict[Any, Worker] = {}
        self.shipped: dict[str, dict[str, Any]] = {}  # by holding
        self.per_gpu, self.failed_starts, self.last_news = 1, 0, time.monotonic()

    @cached_property
    def ray(self) -> Any:
        if self.address and not ray_is_running():
            if re.fullmatch(r"[\w.-]+:\d+", self.address):
                await_head(self.address)
            try:
                self.session.enter_context(joined_ray(self.address))
            except Exception as error:  # Ray has no one type for a failed connection
                raise OperationError(
                    f"Could not join the Ray cluster at {self.address}: {error}"
                ) from error
        elif not self.on_cluster:
            gpus = len(local_hardware()["gpus"])
            self.session.enter_context(local_ray(self.most_workers, gpus))
        return sys.modules["ray"]

    def hardware(self, device: str) -> dict[str, Any]:
        if not self.on_cluster:
            return local_hardware()
        ray = self.ray
        on_gpu = device == "cuda" or (device == "auto" and "GPU" in ray.cluster_resources())
        answer = ray.remote(local_hardware).options(num_gpus=0.01 if on_gpu else 0).remote()
        while not ray.wait([answer], timeout=1)[0]:
            self._wait_patiently(f"a free {'GPU' if on_gpu else 'CPU'}")
        try:
            return dict(ray.get(answer))
        except ray.exceptions.RayError as error:
            raise _cannot_start(error) from error

    def workers(self, tasks: int, device: str, per_gpu: int) -> list[Worker]:
        if per_gpu != self.per_gpu:  # an actor's share of a GPU is fixed for life
            self._dismiss()
            self.per_gpu = per_gpu
        wanted = min(tasks, self.most_workers or tasks)
        if (present := len(self.actors) + len(self.starting)) < wanted:
            resources = self.ray.cluster_resources()
            room = resources.get("CPU", 0)
            room = min(room, resources.get("GPU", 0) * per_gpu) if device == "cuda" else room
            # One more than fits takes a node that joins, and asks an autoscaler for one.
            room = int(room) + 1 if self.on_cluster else int(room)
            gpus = 1 / per_gpu if device == "cuda" else 0
            for _ in range(min(wanted, room) - present):
                actor = self._actor_class.options(num_gpus=gpus).remote()
                self.starting[actor.introduce.remote()] = actor
                self.last_news = time.monotonic()
        return list(self.actors)

    @cached_property
    def _actor_class(self) -> Any:
        return self.ray.remote(num_cpus=1, runtime_env={"env_vars": ACTOR_ENVIRONMENT})(Actor)

    def start(self, worker: Worker, task: Task) -> None:
        blobs: dict[str, Any] = {**task.held_files, **task.own_files}
        if self.on_cluster:
            if task.holding not in self.shipped:
                self.shipped[task.holding] = self._ship(task.held_files)
            blobs = self.shipped[task.holding] | self._ship(task.own_files)
        self.streams[self.actors[worker].perform.remote(task, blobs)] = worker

    def _ship(self, files: Mapping[str, Path]) -> dict[str, Any]:
        return {name: self.ray.put(np.fromfile(path, np.uint8)) for name, path in files.items()}

    def events(self) -> Iterator[tuple[Worker, Step | Fault]]:
        awaited = [*self.starting, *self.streams]
        self.ray.wait(awaited, timeout=0.5)
        for each in self.ray.wait(awaited, num_returns=len(awaited), timeout=0)[0]:
            if each in self.starting:
                self._welcome(each)
                continue
            worker, event = self.streams[each], self._next_event(each)
            if isinstance(event, Fault):  # it may have left the process or its GPU in any state
                self.ray.kill(self.actors.pop(worker))
            if isinstance(event, Fault) or event.share == 1:
                del self.streams[each]
            yield worker, event
        if self.streams:
            self.last_news = time.monotonic()
        self._wait_patiently("a free worker")

    def _next_event(self, stream: Any) -> Step | Fault:
        try:
            return self.ray.get(next(stream))
        except self.ray.exceptions.OutOfMemoryError as error:
            return Fault("memory", "out of memory", str(error))
        except (self.ray.exceptions.RayError, StopIteration) as error:
            return Fault("death", "its worker died", str(error))

    def _welcome(self, introduction: Any) -> None:
        actor = self.starting.pop(introduction)
        try:
            version, node, free_bytes = self.ray.get(introduction)
        except self.ray.exceptions.RayError as error:
            self.ray.kill(actor)
            self.failed_starts += 1
            if self.failed_starts >= FAILED_STARTS + len(self.starting) and not self.actors:
                raise _cannot_start(error) from error
            return
        if version != __version__:
            raise InputError(f"A node has depool-stats {version}. Install {__version__} on all.")
        self.failed_starts = 0
        self.actors[Worker(node, free_bytes)] = actor

    def _wait_patiently(self, what: str) -> None:
        if time.monotonic() - self.last_news > PATIENCE_SECONDS:
            self.last_news = time.monotonic()
            tell(f"Waiting for {what} in Ray, which has {self.ray.available_resources()} free.")

    def release(self, holding: str) -> None:
        self.shipped.pop(holding, None)

    def close(self) -> None:
        with self.session:
            self._dismiss()

    def _dismiss(self) -> None:
        for actor in [*self.starting.values(), *self.actors.values()]:
            self.ray.kill(actor)
        for each in (self.starting, self.actors, self.streams, self.shipped):
            each.clear()


def _cannot_start(error: Exception) -> OperationError:
    return OperationError(
        f"Ray could not start a worker. Is depool-stats {__version__} installed on every node?\n"
        f"{error}"
    )
