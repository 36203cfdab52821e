"""Progress with the time left: a bar on a terminal, a line for each tenth in a log."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

from depool_stats.console import printable, tell


class Meter:
    def __init__(self, label: str, total: float) -> None:
        self.label, self.total, self.done, self.tenths = label, total, 0.0, 0
        self.started: float | None = None
        console = Console(stderr=True)
        self.bar = Progress(
            TextColumn(label),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.description}"),
            console=console,
            refresh_per_second=2,
            disable=not console.is_terminal,
        )
        self.task = self.bar.add_task("starting", total=1)

    def __enter__(self) -> Self:
        self.entered = time.monotonic()
        self.bar.start()
        return self

    def __exit__(self, error: object, *_: object) -> None:
        took = f"took {timedelta(seconds=round(time.monotonic() - self.entered))}"
        self.bar.update(self.task, description="stopped" if error else took)
        if not self.bar.disable:
            self.bar.stop()
        elif not error:
            tell(f"{self.label} {took}")

    def advance(self, cost: float) -> None:
        self.started = self.started or time.monotonic()
        self.done += cost
        if (share := self.done / self.total) < 1e-6:
            return
        seconds = (time.monotonic() - self.started) * max(1 / share - 1, 0)
        left = f"{timedelta(seconds=round(seconds))} left"
        self.bar.update(self.task, completed=share, description=left)
        if self.bar.disable and self.tenths < int(10 * share) < 10 and seconds > 10:
            self.tenths = int(10 * share)
            tell(f"{self.label}: {share:.0%}, {left}")

    def tell(self, text: str) -> None:
        self.bar.console.out(printable(text), highlight=False)
