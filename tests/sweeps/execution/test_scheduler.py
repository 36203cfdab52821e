"""The scheduler's decisions, on a pool whose workers take a tick for each unit of cost."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pytest

from depool_stats.sweeps.execution.pool import Worker
from depool_stats.sweeps.execution.progress import Meter
from depool_stats.sweeps.execution.scheduler import Scheduler
from depool_stats.sweeps.execution.tasks import Fault, Step


@dataclass(frozen=True)
class Job:
    holding: str
    runs: tuple
    cost: int = 1
    memory_bytes: float = 0
    device: str = "cpu"

    def parts(self):
        parts = self.runs[: len(self.runs) // 2], self.runs[len(self.runs) // 2 :]
        return [replace(self, runs=part) for part in parts] if parts[0] else []


class Ticking:
    def __init__(self, nodes, fault=lambda job, at_once: None):
        self.all, self.fault = [Worker(node, 10e9) for node in nodes], fault
        self.busy, self.started, self.released, self.done, self.most = {}, [], [], [], 0

    def workers(self, *_):
        return self.all

    def start(self, worker, job):
        assert worker not in self.busy and job.holding not in self.released
        self.busy[worker] = [job, job.cost]
        self.started.append((worker, job))
        self.most = max(self.most, len(self.busy))

    def events(self):
        assert self.busy
        for worker, state in list(self.busy.items()):
            state[1] -= 1
            if not state[1]:
                kind = self.fault(state[0], len(self.busy))
                del self.busy[worker]
                yield worker, Fault(kind, kind, "") if kind else Step(1, state[0].runs)

    def release(self, holding):
        self.released.append(holding)

    def run(self, jobs):
        return Scheduler(self, 1, Meter("", sum(j.cost for j in jobs)), self.done.extend).run(jobs)


def test_long_work_starts_first_and_machines_keep_to_what_they_hold():
    costs = {"short": 1, "long": 9, "middling": 4}
    pool = Ticking("aabb")
    pool.run([Job(holding, (at,), cost) for holding, cost in costs.items() for at in range(12)])
    assert pool.started[0][1].holding == "long" and sorted(pool.released) == sorted(costs)
    for worker in pool.all:
        holdings = [job.holding for who, job in pool.started if who is worker]
        assert holdings == sorted(holdings, key=holdings.index)


def test_a_worker_stays_with_its_features_though_longer_work_waits():
    pool = Ticking("a")
    pool.run([Job("x", (0,), 9), Job("y", (1,), 5), Job("x", (2,), 1)])
    assert pool.done == [0, 2, 1]


def test_a_machine_takes_only_what_fits_but_always_one_task():
    for needed, most in ((4e9, 2), (99e9, 1)):
        pool = Ticking("aaaa")
        pool.run([Job("x", (at,), 2, needed) for at in range(8)])
        assert pool.most == most and len(pool.done) == 8


def test_out_of_memory_thins_the_machine_before_it_splits_a_task():
    pool = Ticking("aaaa", lambda job, at_once: "memory" * (at_once > 1))
    assert not pool.run([Job("x", (at, -at), 2) for at in range(1, 9)])
    assert len(pool.done) == 16 and {len(job.runs) for _, job in pool.started} == {2}


@pytest.mark.parametrize("seed", range(20))
def test_every_run_ends_done_or_failed_exactly_once_after_bounded_tries(seed):
    rng = np.random.default_rng(seed)
    cursed = set(rng.choice(48, 3).tolist())
    unlucky = iter(rng.random(4) < 0.5)

    def fault(job, _at_once):
        if cursed & set(job.runs):
            return rng.choice(["error", "death", "memory"])
        return "death" * (len(job.runs) == 8 and bool(next(unlucky, False)))

    pool = Ticking("aab", fault)
    jobs = [
        Job(str(at % 2), tuple(range(at, at + 8)), rng.integers(1, 5)) for at in range(0, 48, 8)
    ]
    failed = [run for job, _ in pool.run(jobs) for run in job.runs]
    assert set(failed) == cursed and sorted(failed + pool.done) == list(range(48))
    assert max(Counter(job for _, job in pool.started).values()) < 12
