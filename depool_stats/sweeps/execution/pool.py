"""What the scheduler needs from its workers, and the one worker that is this process."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from math import inf
from typing import Any, Protocol

from depool_stats.sweeps.execution.tasks import Fault, Step, Task


@dataclass(eq=False)
class Worker:
    node: str
    node_bytes: float  # the memory that its machine had free when it started
    group: str | None = None  # of its last task, whose backbone or features it holds


class Pool(Protocol):
    def hardware(self, device: str) -> dict[str, Any]:
        """`describe_hardware` where the work will be done."""

    def workers(self, tasks: int, device: str, per_gpu: int) -> list[Worker]:
        """Those that are up. More are started, as far as there are tasks and room for them."""

    def start(self, worker: Worker, task: Task) -> None: ...

    def events(self) -> Iterator[tuple[Worker, Step | Fault]]:
        """What happens in the next moment."""

    def release(self, group: str) -> None:
        """No task of this group is left."""

    def close(self) -> None: ...


def local_hardware() -> dict[str, Any]:
    from depool_stats.hardware import describe_hardware

    return describe_hardware()


class InProcessPool:
    def __init__(self) -> None:
        self._worker = Worker("this process", inf)
        self._runner: Any = None
        self._steps: Generator[Step | Fault] | None = None

    def hardware(self, device: str) -> dict[str, Any]:
        return local_hardware()

    def workers(self, tasks: int, device: str, per_gpu: int) -> list[Worker]:
        return [self._worker]

    def start(self, worker: Worker, task: Task) -> None:
        from depool_stats.sweeps.execution.runner import TaskRunner

        self.close()
        self._runner = self._runner or TaskRunner()
        self._steps = self._runner.perform(task, {**task.held_files, **task.own_files})

    def events(self) -> Iterator[tuple[Worker, Step | Fault]]:
        assert self._steps is not None
        yield self._worker, next(self._steps)

    def release(self, group: str) -> None:
        pass

    def close(self) -> None:
        if self._steps is not None:
            self._steps.close()
