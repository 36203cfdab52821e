"""The start and end of each row of a manifest, from whichever columns and units it has."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from depool_stats.corpora.corpus import ROUNDING_SECONDS
from depool_stats.corpora.listing import Listing
from depool_stats.corpora.probing import Probe
from depool_stats.corpora.roles import is_offset, option, resembles, stated_unit
from depool_stats.tabular.columns import fold
from depool_stats.tabular.numbers import describe_bad, is_missing, parse_numbers

_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")
_TIMEDELTA = re.compile(r"0 days( \d\d:\d\d:\d\d(\.\d+)?)?|\d+(\.\d+)? ?m?s")  # as pandas writes
_TWO_TIMES = r"[(\[]?\d[\d.:]*\s*(?:-+>?|–|[,;]\s|to)\s*\d[\d.:]*[)\]]?"
_SPAN_NAMES = re.compile("(time)?(segment|span|interval|stamp|range|time)s?")
_RATE_NAMES = ("samplerate", "samplingrate", "sr", "fs")
_SECONDS_IN = {"seconds": 1.0, "ms": 1e-3, "minutes": 60.0}
_LENGTH_SLACK_SECONDS = 0.15  # programs disagree by this much on the length of an MP3


class _Times:
    """Reads a table's columns as seconds. Rows without readable audio have a length of NaN."""

    def __init__(self, table: pd.DataFrame, probes: Sequence[Probe]) -> None:
        self.table = table
        self.lengths = pd.Series([p.seconds or np.nan for p in probes], table.index, float)
        rates = pd.Series([p.rate or np.nan for p in probes], table.index, float)
        for name in table.columns:  # samples may have been counted before a file was resampled
            if fold(name) in _RATE_NAMES:
                rates = parse_numbers(table[name])[0].where(lambda rate: rate >= 1000, rates)
        self.scales = {**_SECONDS_IN, "samples": 1 / rates}

    def parse(self, name: str, unit: str | None = None) -> tuple[pd.Series, pd.Series]:
        """Seconds, NaN where there are none; and which cells are neither a time nor empty."""
        values, bad = parse_numbers(self.table[name])
        seconds = values * self.scales.get(unit or stated_unit(name) or "seconds", np.nan)
        clocks = self.table[name][bad].map(_clock_seconds).astype(float).reindex(seconds.index)
        return seconds.fillna(clocks), bad & clocks.isna()

    def are_whole_files(self, name: str) -> bool:
        """Whether the column holds each file's length in some unit, to the digits written."""
        numbers = parse_numbers(self.table[name])[0].dropna()
        step = next((10.0**-n for n in range(3) if (numbers == numbers.round(n)).all()), 0)
        stated = stated_unit(name)
        for unit in [stated] if stated in self.scales else ["seconds", "ms", "samples"]:
            seconds = self.parse(name, unit)[0]
            slack = np.maximum(step * self.scales[str(unit)], _LENGTH_SLACK_SECONDS)
            gaps = (seconds - self.lengths).abs()
            if gaps.notna().any() and not (gaps >= slack).any():
                return True
        return False


def _clock_seconds(cell: str) -> float:
    if _TIMEDELTA.fullmatch(cell):
        return pd.Timedelta(cell).total_seconds()
    if not (clock := _CLOCK.fullmatch(cell)):
        return np.nan
    hours, minutes, rest = (float(part.replace(",", ".")) for part in clock.groups("0"))
    return 3600 * hours + 60 * minutes + rest


def read_times(
    listing: Listing,
    table: pd.DataFrame,
    columns: dict[str, str],
    chosen: Mapping[str, str],
    probes: Sequence[Probe],
) -> tuple[pd.Series, pd.Series]:
    """Each row's start and end in seconds, NaN for the file's own. `chosen` is what --column says.

    A duration that cuts no span is taken out of `columns`. Problems are added to the listing.
    """
    if "end" in columns:  # the end of the file, to Kaldi and to audformat
        table = table.replace({columns["end"]: dict.fromkeys(["-1", "-1.0", "inf", "NaT"], "")})
    times = _Times(table, probes)
    if "duration" in columns and "duration" not in chosen:
        _settle_duration(listing, times, columns)
    _question_other_columns(listing, times, columns, chosen)
    start, end, duration = (
        _read_column(listing, times, columns.get(role)) for role in ("start", "end", "duration")
    )
    names = [columns[role] for role in ("start", "end", "duration") if role in columns]
    if len(names) == 2:
        _refuse_lost_times(listing, table[names])
    # Each of three rounded numbers is off by up to the rounding.
    if (clash := (end - start - duration).abs() > 3 * ROUNDING_SECONDS).any():
        listing.problems.append(
            f"row {table.index[clash][0]}: {names[2]!r} is neither the time from {names[0]!r} to "
            f"{names[1]!r} nor the file's length. Correct it, or add {option('duration')} to go "
            f"without it, or {option('end')} to go by it"
        )
    start = start.fillna((end - duration).round(9))
    return start, end.fillna((start.fillna(0) + duration).round(9))


def _read_column(listing: Listing, times: _Times, name: str | None) -> pd.Series:
    if name is None:
        return pd.Series(np.nan, times.table.index)
    seconds, bad = times.parse(name)
    if stated_unit(name) == "unknown":
        listing.problems.append(
            f"{name!r} is in a unit that cannot be told. Give times in seconds, or in columns "
            "whose names end in _ms or _samples"
        )
    listing.problems += [
        f"row {row}: {describe_bad(name, cell)}" for row, cell in times.table[name][bad].items()
    ]
    return seconds


def _settle_duration(listing: Listing, times: _Times, columns: dict[str, str]) -> None:
    """A duration is a span's length only beside a start or an end, and if it is not the file's."""
    name = columns["duration"]
    placed = [role for role in ("start", "end") if role in columns]
    is_time = times.parse(name, "seconds")[0].notna().any()
    if not is_time or times.lengths.isna().all():
        del columns["duration"]
    elif times.are_whole_files(name) and not _fits_after_start(times, columns):
        listing.reading.append(f"{name!r} is the length of each whole file.")
        del columns["duration"]
    elif not placed:
        listing.problems.append(
            f"{name!r} is not the length of the files, and no column gives a start. To use that "
            f"much from the start of each file, add {option('duration', name)}. To use whole "
            f"files, add {option('duration')}"
        )
        del columns["duration"]


def _fits_after_start(times: _Times, columns: Mapping[str, str]) -> bool:
    """A span such as 0.5 s to 7.5 s of 7.8 s has a duration that rounds to the file's, too."""
    if "start" not in columns or "end" in columns:
        return False
    spare = times.lengths - times.parse(columns["duration"])[0]
    starts = times.parse(columns["start"])[0].fillna(0)
    is_part = (starts > 0) | (spare > _LENGTH_SLACK_SECONDS)
    return bool(is_part.any() and not (starts > spare + ROUNDING_SECONDS).any())


def _question_other_columns(
    listing: Listing, times: _Times, columns: Mapping[str, str], chosen: Mapping[str, str]
) -> None:
    """Ask about each column without a role that could well cut the speech, if it were given one."""
    settled = {*columns, *chosen}
    open_roles = [role for role in ("start", "end") if role not in settled]
    if "start" in columns and "duration" in columns:
        open_roles = []
    elif "start" in columns and not {"end", "duration"} & settled:
        open_roles.append("duration")
    free = [name for name in times.table.columns if name not in columns.values()]
    if "start" not in settled:
        listing.problems += [
            f"{name!r} may hold each span. If it does, put its times in two columns, 'start' and "
            f"'end'. If not, add {option('start')}"
            for name in free
            if _SPAN_NAMES.fullmatch(fold(name))
            and times.table[name].str.fullmatch(_TWO_TIMES).any()
        ]
    suspects = {name: [role for role in open_roles if resembles(name, role)] for name in free}
    has_pair = any("start" in roles for roles in suspects.values()) and any(
        resembles(name, "end") or resembles(name, "duration")
        for name in free
        if "start" not in suspects[name]
    )
    for name, roles in suspects.items():
        seconds = times.parse(name, "seconds")[0] if roles or is_offset(name) else None
        if seconds is None or not seconds.fillna(0).any() or times.lengths.isna().all():
            continue
        if is_offset(name) and not {"start", "end"} & chosen.keys():
            roles = ["start", "end"]
        elif not roles or times.are_whole_files(name):
            continue
        elif not (has_pair or stated_unit(name) or (seconds > times.lengths + 1).mean() < 0.5):
            continue  # mostly past the end of the audio, so it is about something else
        uses = " or ".join(option(role, name) for role in roles)
        listing.problems.append(
            f"{name!r} may hold each span's {' or '.join(roles)}. If it does, add {uses}. If not, "
            f"add {option(roles[0], columns.get(roles[0], ''))}"
            + "".join(f" {option(role, columns.get(role, ''))}" for role in roles[1:])
        )


def _refuse_lost_times(listing: Listing, times: pd.DataFrame) -> None:
    """An empty time is the file's start or end. `NaN` beside a real time is a lost one."""
    missing = times.apply(is_missing)
    lost = (missing & (times != "")).any(axis=1) & ~missing.all(axis=1)
    listing.problems += [
        f"row {row}: the span {first!r}, {second!r} lacks a time. Fill it in, or delete the row"
        for row, first, second in times[lost].itertuples()
    ]
