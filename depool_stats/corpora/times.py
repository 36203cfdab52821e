"""The start and end of each row of a manifest, from whichever columns and units it has."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from depool_stats.corpora.corpus import ROUNDING_SECONDS
from depool_stats.corpora.probing import Probe
from depool_stats.corpora.roles import Manifest, is_offset, option, resembles, stated_unit
from depool_stats.tabular.columns import fold
from depool_stats.tabular.numbers import describe_bad, is_missing, parse_numbers

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
_TIMEDELTA = re.compile(r"0 days( \d\d:\d\d:\d\d(\.\d+)?)?|\d+(\.\d+)? ?m?s")  # as pandas writes
_TWO_TIMES = r"[(\[]?\d[\d.:]*\s*(?:-+>?|–|[,;]\s|to)\s*\d[\d.:]*[)\]]?"
_SPAN_NAMES = re.compile("(time)?(segment|span|interval|stamp|range|time)s?")
_END_OF_FILE = dict.fromkeys(["-1", "-1.0", "inf", "NaT"], "")  # to Kaldi and to audformat
_RATE_NAMES = ("samplerate", "samplingrate", "sr", "fs")
_LENGTH_SLACK_SECONDS = 0.15  # programs disagree by this much on the length of an MP3
_ROLES = ("start", "end", "duration")


class SpanReader:
    """Reads a manifest's times, given a probe of each row's file. Problems go to its listing."""

    def __init__(self, manifest: Manifest, probes: Sequence[Probe]) -> None:
        self.manifest, self.columns, self.listing = manifest, manifest.columns, manifest.listing
        self.table = table = manifest.table.copy()
        if "end" in self.columns:
            table[self.columns["end"]] = manifest.cells("end").replace(_END_OF_FILE)
        # Both are NaN for a row without readable audio.
        self.lengths = pd.Series([p.seconds or np.nan for p in probes], table.index, float)
        rates = pd.Series([p.rate or np.nan for p in probes], table.index, float)
        for name in table.columns:  # samples may have been counted before a file was resampled
            if fold(name) in _RATE_NAMES:
                rates = parse_numbers(table[name])[0].where(lambda rate: rate >= 1000, rates)
        self.seconds_in = {"seconds": 1.0, "ms": 1e-3, "minutes": 60.0, "samples": 1 / rates}

    def read(self) -> tuple[pd.Series, pd.Series]:
        """Each row's start and end in seconds. NaN stands for the file's own start or end."""
        if "duration" in self.columns and "duration" not in self.manifest.chosen:
            self._settle_duration()
        self._question_unused_columns()
        start, end, duration = map(self._read_role, _ROLES)
        names = [self.columns[role] for role in _ROLES if role in self.columns]
        if len(names) == 2:
            self._refuse_lost_times(self.table[names])
        # Each of three rounded numbers is off by up to the rounding.
        if (clash := (end - start - duration).abs() > 3 * ROUNDING_SECONDS).any():
            self.listing.problems.append(
                f"row {clash.idxmax()}: {names[2]!r} is neither the time from {names[0]!r} to "
                f"{names[1]!r} nor the file's length. Correct it, or add {option('duration')} to "
                f"go without it, or {option('end')} to go by it"
            )
        start = start.fillna((end - duration).round(9))
        return start, end.fillna((start.fillna(0) + duration).round(9))

    def _seconds(self, name: str, unit: str | None = None) -> pd.Series:
        """A column in seconds, by default from the unit in its name; NaN where it has no time."""
        numbers, is_text = parse_numbers(self.table[name])
        seconds = numbers * self.seconds_in.get(unit or stated_unit(name) or "seconds", np.nan)
        return seconds.fillna(self.table[name][is_text].map(_clock_seconds).astype(float))

    def _read_role(self, role: str) -> pd.Series:
        if (name := self.columns.get(role)) is None:
            return pd.Series(np.nan, self.table.index)
        if stated_unit(name) == "unknown":
            self.listing.problems.append(
                f"{name!r} is in a unit that cannot be told. Give times in seconds, or in columns "
                "whose names end in _ms or _samples"
            )
        cells = self.table[name]
        bad = cells[self._seconds(name, "seconds").isna() & ~is_missing(cells)]
        self.listing.problems += [f"row {row}: {describe_bad(name, bad[row])}" for row in bad.index]
        return self._seconds(name)

    def _holds_file_lengths(self, name: str) -> bool:
        """Whether the column holds each file's length in some unit, to the digits written."""
        numbers = parse_numbers(self.table[name])[0].dropna()
        step = next((10.0**-n for n in range(3) if (numbers == numbers.round(n)).all()), 0)
        stated = str(stated_unit(name))
        for unit in [stated] if stated in self.seconds_in else ["seconds", "ms", "samples"]:
            slack = np.maximum(step * self.seconds_in[unit], _LENGTH_SLACK_SECONDS)
            gaps = (self._seconds(name, unit) - self.lengths).abs()
            if gaps.notna().any() and not (gaps >= slack).any():
                return True
        return False

    def _settle_duration(self) -> None:
        """A duration keeps its role only beside a start or an end, and if it is not the file's."""
        name = self.columns.pop("duration")
        if self._seconds(name, "seconds").isna().all() or self.lengths.isna().all():
            return
        if self._holds_file_lengths(name) and not self._fits_after_start(name):
            self.listing.reading.append(f"{name!r} is the length of each whole file.")
        elif "start" in self.columns or "end" in self.columns:
            self.columns["duration"] = name
        else:
            self.listing.problems.append(
                f"{name!r} is not the length of the files, and no column gives a start. To use "
                f"that much from the start of each file, add {option('duration', name)}. To use "
                f"whole files, add {option('duration')}"
            )

    def _fits_after_start(self, duration: str) -> bool:
        """Whether these are real spans: 0.5 to 7.5 s of 7.8 s also rounds to the file's length."""
        if "start" not in self.columns or "end" in self.columns:
            return False
        spare = self.lengths - self._seconds(duration)
        starts = self._seconds(self.columns["start"]).fillna(0)
        is_part = (starts > 0) | (spare > _LENGTH_SLACK_SECONDS)
        return bool(is_part.any() and not (starts > spare + ROUNDING_SECONDS).any())

    def _question_unused_columns(self) -> None:
        """Ask about each column without a role that could well cut the speech, if it had one."""
        settled, unused = self.manifest.settled, self.manifest.unused
        open_roles = [role for role in ("start", "end") if role not in settled]
        if "start" in self.columns and "duration" in self.columns:
            open_roles = []
        elif "start" in self.columns and not {"end", "duration"} & settled:
            open_roles.append("duration")
        suspects = {name: [role for role in open_roles if resembles(name, role)] for name in unused}
        others = [name for name in unused if "start" not in suspects[name]]
        has_pair = others != unused and any(
            resembles(name, "end") or resembles(name, "duration") for name in others
        )
        for name, roles in suspects.items():
            is_span = "start" not in settled and _SPAN_NAMES.fullmatch(fold(name))
            if is_span and self.table[name].str.fullmatch(_TWO_TIMES).any():
                self.listing.problems.append(
                    f"{name!r} may hold each span. If it does, put its times in two columns, "
                    f"'start' and 'end'. If not, add {option('start')}"
                )
            if is_offset(name) and not {"start", "end"} & self.manifest.chosen.keys():
                roles = ["start", "end"]
            elif not roles or not self._could_cut(name, has_pair):
                continue
            if self._seconds(name, "seconds").fillna(0).any() and self.lengths.notna().any():
                uses = " or ".join(option(role, name) for role in roles)
                as_now = " ".join(option(role, self.columns.get(role, "")) for role in roles)
                self.listing.problems.append(
                    f"{name!r} may hold each span's {' or '.join(roles)}. If it does, add {uses}. "
                    f"If not, add {as_now}"
                )

    def _could_cut(self, name: str, has_pair: bool) -> bool:
        """A lone column with no unit that mostly lies past the audio's end is not a time."""
        mostly_inside = (self._seconds(name, "seconds") > self.lengths + 1).mean() < 0.5
        is_time = has_pair or stated_unit(name) or mostly_inside
        return bool(is_time) and not self._holds_file_lengths(name)

    def _refuse_lost_times(self, times: pd.DataFrame) -> None:
        """An empty time is the file's start or end, but `NaN` beside a real time is a lost one."""
        missing = times.apply(is_missing)
        lost = (missing & (times != "")).any(axis=1) & ~missing.all(axis=1)
        self.listing.problems += [
            f"row {row}: the span {first!r}, {second!r} lacks a time. Fill it in, or delete the row"
            for row, first, second in times[lost].itertuples()
        ]


def _clock_seconds(cell: str) -> float:
    """The seconds in text such as `1:02.5` or `1.5s`, or else NaN."""
    if _TIMEDELTA.fullmatch(cell):
        return pd.Timedelta(cell).total_seconds()
    if not (clock := _CLOCK.fullmatch(cell)):
        return np.nan
    hours, minutes, rest = (float(part.replace(",", ".")) for part in clock.groups("0"))
    return 3600 * hours + 60 * minutes + rest
