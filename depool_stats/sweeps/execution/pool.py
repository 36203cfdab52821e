"""What the scheduler needs from its workers, and the one worker that is this process."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass
from math import inf
from typing import Any

from depool_stats.sweeps.execution.tasks import Fault, Step, Task


@dataclass(eq=False)
class Worker:
    node: str
    node_bytes: float  # the memory that its machine had free when it started
    holding: str | None = None  # the backbone or features of its last task


class Pool:
    """Does tasks in this process, one at a time. `ActorPool` does the same on Ray."""

    def __init__(self) -> None:
        self._worker = Worker("this process", inf)
        self._runner: Any = None
        self._steps: Generator[Step | Fault] | None = None

    def hardware(self, device: str) -> dict[str, Any]:
        """A description of the machine where the work will be done."""
        return local_hardware()

    def workers(self, tasks: int, device: str, per_gpu: int) -> list[Worker]:
        """The workers that are up. More may be started, while there are tasks and room for them."""
        return [self._worker]

    def start(self, worker: Worker, task: Task) -> None:
        from depool_stats.sweeps.execution.runner import TaskRunner

        self.close()
        self._runner = self._runner or TaskRunner()
        self._steps = self._runner.perform(task, {**task.held_files, **task.own_files})

    def events(self) -> Iterator[tuple[Worker, Step | Fault]]:
        """Wait a moment, and give the workers' news."""
        assert self._steps is not None
        yield self._worker, next(self._steps)

    def release(self, holding: str) -> None:
        """Free a backbone or features that no remaining task needs."""

    def close(self) -> None:
        if self._steps is not None:
            self._steps.close()


def local_hardware() -> dict[str, Any]:
    from depool_stats.hardware import describe_hardware

    return describe_hardware()
