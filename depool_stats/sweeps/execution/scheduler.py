"""Which worker does which task next, and what follows a fault."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

from depool_stats.errors import InputError
from depool_stats.sweeps.execution.pool import Pool, Worker
from depool_stats.sweeps.execution.progress import Meter
from depool_stats.sweeps.execution.tasks import PROCESS_BYTES, Fault, Step, Task

# A task that has had its tries is cut in two, and the parts get theirs, down to a single run.
TRIES, TRIES_OF_A_PART = 3, 2
Store = Callable[[Any], None]  # takes the product of a step
Failures = list[tuple[Task, Fault]]


@dataclass
class _Job:
    task: Task
    tries_left: int = TRIES
    share: float = 0
    has_died: bool = False

    def __post_init__(self) -> None:
        self.cost, self.memory_bytes = self.task.cost, self.task.memory_bytes + PROCESS_BYTES


class Scheduler:
    def __init__(self, pool: Pool, per_gpu: int, meter: Meter, store: Store) -> None:
        self.pool, self.per_gpu, self.meter, self.store = pool, per_gpu, meter, store
        self.waiting: dict[str, list[_Job]] = defaultdict(list)  # by holding, the longest last
        self.running: dict[Worker, _Job] = {}
        self.most_at_once: dict[tuple[str, str], int] = {}  # by node and holding
        self.failures: Failures = []

    def run(self, tasks: Sequence[Task]) -> Failures:
        """Do the tasks, and return those that could not be done."""
        self.device = tasks[0].device
        for job in sorted(map(_Job, reversed(tasks)), key=lambda job: job.cost):
            self.waiting[job.task.holding].append(job)
        while self.waiting or self.running:
            self._dispatch()
            for worker, event in self.pool.events():
                if isinstance(event, Fault):
                    self._recover(worker, event)
                else:
                    self._advance(worker, event)
        return self.failures

    def _dispatch(self) -> None:
        tasks = len(self.running) + sum(map(len, self.waiting.values()))
        workers = self.pool.workers(tasks, self.device, self.per_gpu)
        idle = [worker for worker in workers if worker not in self.running]
        for worker in sorted(idle, key=lambda worker: worker.holding not in self.waiting):
            nearby = {other.holding for other in workers if other.node == worker.node}
            if (holding := self._choose(worker, nearby)) is not None:
                job = self.running[worker] = self.waiting[holding].pop()
                if not self.waiting[holding]:
                    del self.waiting[holding]
                worker.holding = holding
                self.pool.start(worker, job.task)

    def _choose(self, worker: Worker, nearby: set[str | None]) -> str | None:
        """Whose task the worker takes next, or None if its machine has no room.

        It prefers what it holds already, then what its machine holds, then the longest task.
        """
        if not self.waiting:
            return None
        holding = max(
            self.waiting,
            key=lambda each: (each == worker.holding, each in nearby, self.waiting[each][-1].cost),
        )
        busy = self._running_on(worker.node)
        needed = sum(job.memory_bytes for job in [*busy, self.waiting[holding][-1]])
        holdings = {holding, *(job.task.holding for job in busy)}
        most = min(self.most_at_once.get((worker.node, each), inf) for each in holdings)
        too_large = self.device == "cpu" and needed > worker.node_bytes
        return None if busy and (too_large or len(busy) >= most) else holding

    def _running_on(self, node: str) -> list[_Job]:
        return [job for worker, job in self.running.items() if worker.node == node]

    def _advance(self, worker: Worker, step: Step) -> None:
        job = self.running[worker]
        if step.product is not None:
            self.store(step.product)
        self.meter.advance(job.cost * (step.share - job.share))
        job.share = step.share
        if step.share == 1:
            del self.running[worker]
            self._release(job.task.holding)

    def _recover(self, worker: Worker, fault: Fault) -> None:
        job = self.running.pop(worker)
        task, others = job.task, len(self._running_on(worker.node))
        if fault.kind == "input":
            raise InputError(f"Could not run {task}. {fault.detail}")
        self.meter.advance(-job.cost * job.share)
        job.share, job.tries_left = 0, job.tries_left - 1
        # The kernel kills for memory without a word, so a second death may mean the same.
        short_of_memory = fault.kind == "memory" or (fault.kind == "death" and job.has_died)
        job.has_died |= fault.kind == "death"
        if short_of_memory and others:
            self.most_at_once[worker.node, task.holding] = (others + 1) // 2
            job.tries_left, retry, how = job.tries_left + 1, [job], "with fewer tasks at once"
        elif job.tries_left and not (fault.kind == "memory" and task.parts()):
            retry, how = [job], "again"
        else:
            retry, how = [_Job(part, TRIES_OF_A_PART) for part in task.parts()], "in two parts"
        if retry:
            self.meter.tell(f"{task}: {fault.cause}. Trying {how}.")
            self.meter.total += sum(each.cost for each in retry) - job.cost
            self.waiting[task.holding] += retry
        else:
            self.meter.tell(f"{task}: {fault.cause}. Giving up.\n{fault.detail}")
            self.meter.advance(job.cost)
            self.failures.append((task, fault))
            self._release(task.holding)

    def _release(self, holding: str) -> None:
        if holding not in {*self.waiting, *(job.task.holding for job in self.running.values())}:
            self.pool.release(holding)
