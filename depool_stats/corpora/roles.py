"""Which column of a manifest plays which role, and which others only look as if they might."""

import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from depool_stats.corpora.listing import Listing
from depool_stats.errors import InputError
from depool_stats.tabular.columns import find_column, fold, named_column
from depool_stats.tabular.people import SPEAKER_NAMES
from depool_stats.text import quoted

# Names of time are a stem with an optional subject before it and unit after it: `seg_start_ms`.
_SUBJECTS = ("", "t", "time", "seg", "segment", "utt", "utterance", "turn", "clip", "span")
_ELAN_SECONDS = ("ssmsec", "hhmmssms")  # `Begin Time - ss.msec` is not in milliseconds
UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], "seconds"),
    **dict.fromkeys(_ELAN_SECONDS, "seconds"),
    **dict.fromkeys(["ms", "msec", "msecs", "millis", "millisecond", "milliseconds"], "ms"),
    **dict.fromkeys(["min", "mins", "minute", "minutes"], "minutes"),
    **dict.fromkeys(["sample", "samples"], "samples"),
    **dict.fromkeys(["frame", "frames", "idx", "index", "us", "ns", "cs"], "unknown"),
}


def _time_names(*stems: str) -> dict[str, str]:
    """Each folded name, with the unit that it states."""
    return {
        f"{subject}{stem}{filler}{suffix}": unit
        for subject in _SUBJECTS
        for stem in stems
        for filler in ("", "time", "in", "timein")
        for suffix, unit in {"": "seconds", **UNITS}.items()
    }


_TIME_NAMES = {
    "start": _time_names("start", "begin", "onset"),
    "end": _time_names("end", "stop"),
    "duration": _time_names("duration", "dur"),
    "offset": _time_names("offset"),
}
ROLES = {
    "speaker": list(SPEAKER_NAMES),
    "path": [
        *("file", "filename", "filepath", "wav", "wavpath"),
        *("audio", "audiopath", "audiofile", "audiofilepath"),
    ],
    "label": ["labels", "class", "target", "diagnosis", "depressed"],
    "start": list(_TIME_NAMES["start"]),
    "end": list(_TIME_NAMES["end"]),
    "duration": list(_TIME_NAMES["duration"]),
    "channel": ["chan", "channelid", "channelindex", "channelidx", "audiochannel"],
    "backbone": [],
    "group": [],  # found by its cells as well as its name, in groups.py
}
KNOWN_NAMES = {name for role, aliases in ROLES.items() for name in (role, *aliases)}
_BY_NAME = {role: aliases for role, aliases in ROLES.items() if role != "group"}
_REQUIRED = ["speaker", "path", "label"]
# Words that make a longer name, such as `answer_start`, look like a role.
_HINTS = {
    "start": {"start", "starts", "begin", "beg", "onset", "offset", "tmin", "xmin"},
    "end": {"end", "ends", "stop", "finish", "offset", "tmax", "xmax"},
    "duration": {"duration", "dur"},
    "channel": {"channel", "chan", "ch", "track"},
}
# These also serve in names such as `matched_to` and `phq_t0`, so they must stand nearly alone.
_WEAK_HINTS = {
    "start": {"from", "t0", "in", "st", "tbeg"},
    "end": {"to", "until", "t1", "out", "et", "ed"},
    "duration": {"length", "len", "num", "n"},
    "channel": {"side"},
}
_NEUTRAL_WORDS = {*_SUBJECTS, *UNITS, "audio", "speech", "speaker"}.union(*_WEAK_HINTS.values())
_OF_A_LIFE = re.compile("age|(year|yr|month|week|day|date)s?")
_SPLIT_WORDS = {"split", "splits", "fold", "partition"}
_PARTS = {"train", "training", "dev", "devel", "development", "val", "valid", "validation", "test"}


@dataclass
class Manifest:
    """A manifest while it is read into `listing`, which collects its speakers and problems."""

    listing: Listing
    table: pd.DataFrame  # of text
    columns: dict[str, str]  # of each role that has one
    chosen: Mapping[str, str]  # what --column says: a role's column, or "" for none

    def cells(self, role: str) -> pd.Series:
        return self.table[self.columns[role]]

    @property
    def settled(self) -> set[str]:
        """The roles that have a column, or were declared to have none."""
        return {*self.columns, *self.chosen}

    @property
    def unused(self) -> list[str]:
        return [name for name in self.table.columns if name not in self.columns.values()]


def chosen_columns(table: pd.DataFrame, asked: Mapping[str, str]) -> dict[str, str]:
    """What --column says of this table: a role's column, or "" for none.

    A name that is not here may be meant for another corpus; loading checks that it is.
    """
    found = {role: name and named_column(table.columns, name) for role, name in asked.items()}
    return {role: name for role, name in found.items() if name is not None}


def find_roles(table: pd.DataFrame, chosen: Mapping[str, str], path: Path) -> dict[str, str]:
    """The column of each role that has one."""
    columns = {role: name for role, name in chosen.items() if name}
    for role, aliases in _BY_NAME.items():
        free = [name for name in table.columns if name not in columns.values()]
        if role not in columns and (role in _REQUIRED or role not in chosen):
            found = find_column(free, role, aliases, source=path)
            columns |= {role: found} if found else {}
    if missing := [role for role in _REQUIRED if role not in columns]:
        raise InputError(
            f"{path} has no column for {quoted(missing)}; its columns are {quoted(table.columns)}. "
            f"Rename them, or add --column {missing[0]}=NAME."
        )
    offsets = [name for name in table.columns if is_offset(name) and name not in columns.values()]
    if len(offsets) == 1 and (edge := _role_of_offset(columns)) and edge not in chosen:
        columns[edge] = offsets[0]
    return columns


def is_offset(name: str) -> bool:
    return fold(name) in _TIME_NAMES["offset"]


def _role_of_offset(columns: Mapping[str, str]) -> str | None:
    """To a phonetician, an offset ends what an onset starts. To a programmer, it is the start."""
    if "onset" in fold(columns.get("start", "")) and "end" not in columns:
        return "end"
    return "start" if "duration" in columns and not {"start", "end"} & columns.keys() else None


def _words(name: str) -> list[str]:
    """Unlike a metric's name, `startMS` is two words."""
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def stated_unit(name: str) -> str | None:
    """The unit of time in a column's name, if there is one."""
    if fold(name).endswith(_ELAN_SECONDS):
        return "seconds"
    for names in _TIME_NAMES.values():
        if names.get(fold(name), "seconds") != "seconds":
            return names[fold(name)]
    return next((UNITS[word] for word in reversed(_words(name)) if word in UNITS), None)


def resembles(name: str, role: str) -> bool:
    """Whether a column's name suggests the role. `age_of_onset` is about a life, and does not."""
    own, hints = set(_words(name)), _HINTS.get(role, set())
    if own <= _NEUTRAL_WORDS:
        hints = hints | _WEAK_HINTS.get(role, set())
    is_hinted = bool(own & hints) and not any(map(_OF_A_LIFE.fullmatch, own))
    return is_hinted or fold(name) in (role, *ROLES[role])


def inert_name(attribute: str) -> str:
    """A name under which a written manifest does not read this attribute back as a time."""
    is_read = any(fold(attribute) in names for names in _TIME_NAMES.values())
    return f"{attribute} (manifest)" if is_read or fold(attribute) == "channel" else attribute


def option(role: str, name: str = "") -> str:
    """The option that gives a role this column, or none, as it is typed in a shell."""
    return f"--column {shlex.quote(f'{role}={name}')}"


def _holds_parts(cells: pd.Series) -> bool:
    """Whether the cells are words such as train, dev and test."""
    kinds = {fold(cell) for cell in cells.unique()} - {""}
    return len(kinds) > 1 and kinds <= _PARTS


def notes_on_unused(further: pd.DataFrame, columns: Mapping[str, str], path: Path) -> list[str]:
    """A sentence for each column without a role that looks as if it had one."""
    notes = []
    splits = [
        name for name in further if _SPLIT_WORDS & {*_words(name)} or _holds_parts(further[name])
    ]
    for name in further.columns:
        if name in splits:
            # `--splits` reads the manifest itself, if it finds the columns that it needs there.
            ready = fold(name) in ("split", "fold", "set", "subset", "partition")
            cure = (
                f"--splits {shlex.quote(str(path))}"
                if ready and len(splits) == 1 and _holds_parts(further[name])
                else "--splits FILE, a table of speaker, split and role (train, validation or test)"
            )
            notes.append(f"{name!r} is not used to split the speakers, unless you add {cure}")
        elif role := next((role for role in _BY_NAME if resembles(name, role)), None):
            instead = f", which comes from {columns[role]!r}" if role in columns else ""
            notes.append(
                f"{name!r} is not used as the {role}{instead}. To use it, add {option(role, name)}"
            )
    return notes
