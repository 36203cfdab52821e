"""The order in which a recurrent layer visits a stacked batch's clips."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor


@dataclass(frozen=True)
class Stretch:
    """Time steps over which the same lanes (a run's two directions) and slots are at work."""

    first_row: int
    steps: int
    lanes: int
    slots: int

    @property
    def block(self) -> tuple[slice, slice]:
        return slice(self.lanes), slice(self.slots)

    def of(self, table: Tensor) -> Tensor:
        """This stretch's rows of a time-major table, as `[steps, lanes, slots, channels]`."""
        rows = table.narrow(0, self.first_row, self.steps * self.lanes * self.slots)
        return rows.view(self.steps, self.lanes, self.slots, -1)


class Timetable:
    """Runs and speakers go longest first, so the work left at any step is a leading block.

    Clip-major rows are `[runs, rows, direction]`, flattened. Time-major tables have one more row
    than `clip_rows`, which holds zeros.
    """

    def __init__(
        self, counts: np.ndarray, starts: np.ndarray, rows: int, device: torch.device
    ) -> None:
        runs = np.argsort(-counts.max(1), kind="stable")[:, None]
        slots = np.argsort(-counts[runs[:, 0]], axis=1, kind="stable")
        lengths, firsts = counts[runs, slots], runs * rows + starts[runs, slots]
        run_ends, slot_ends = lengths[:, 0], lengths.max(0)

        self.stretches: list[Stretch] = []
        visited, busy, first_row = [], [], 0
        direction = np.arange(2)[:, None]
        for begin, end in pairwise(np.unique([0, *run_ends, *slot_ends]).tolist()):
            live_runs, live_slots = int((run_ends > begin).sum()), int((slot_ends > begin).sum())
            block = np.s_[:live_runs, None, :live_slots]
            time = np.arange(begin, end)[:, None, None, None]
            clip = firsts[block] + np.where(direction, lengths[block] - 1 - time, time)
            ongoing = np.broadcast_to(time < lengths[block], clip.shape)
            # A finished speaker idles on a clip of its own run, so no NaN can cross between runs.
            clip = np.where(ongoing, clip, firsts[:live_runs, None, :1])
            visited.append((2 * clip + direction).ravel())
            busy.append(ongoing.ravel())
            self.stretches.append(Stretch(first_row, end - begin, 2 * live_runs, live_slots))
            first_row += clip.size

        clip_rows, is_busy, zero_row = np.concatenate(visited), np.concatenate(busy), first_row
        time_rows = np.full((len(counts), rows, 2), zero_row)
        time_rows.ravel()[clip_rows[is_busy]] = np.flatnonzero(is_busy)

        previous = np.full((len(counts), 2, rows), zero_row)
        previous[:, 0, 1:], previous[:, 1, :-1] = time_rows[:, :-1, 0], time_rows[:, 1:, 1]
        run, slot = np.nonzero(counts)
        previous[run, 0, starts[run, slot]] = zero_row
        previous[run, 1, starts[run, slot] + counts[run, slot] - 1] = zero_row

        def index(values: np.ndarray) -> Tensor:
            return torch.from_numpy(np.ascontiguousarray(values).ravel()).to(device)

        self.runs = index(runs)
        self.lane_slots = index(2 * (runs * counts.shape[1] + slots)[:, None] + direction)
        self.clip_rows = index(clip_rows)
        self.idle_rows = index(np.flatnonzero(~is_busy))
        self.time_rows = index(time_rows)
        self.time_rows_by_lane = index(time_rows.transpose(0, 2, 1))
        self.previous_rows_by_lane = index(previous)
