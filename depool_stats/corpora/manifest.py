"""Manifests: one row for each file or span, with its speaker and label."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

import pandas as pd

from depool_stats.corpora.corpus import Corpus
from depool_stats.corpora.listing import Entry, Listing, Person
from depool_stats.corpora.options import CorpusOptions
from depool_stats.errors import InputError
from depool_stats.results.schema import SPEAKER_COLUMNS
from depool_stats.tabular.columns import find_column, fold, loosely, named_column, quoted
from depool_stats.tabular.labels import read_labels
from depool_stats.tabular.numbers import describe_bad, is_missing, parse_numbers
from depool_stats.tabular.reading import UNNAMED, read_table
from depool_stats.tabular.writing import write_csv

ROLES = {
    "speaker": [
        *("speakerid", "spk", "spkid"),
        *("participant", "participantid", "subject", "subjectid", "patientid"),
    ],
    "path": ["file", "filename", "filepath", "audio", "audiopath", "audiofile", "wav", "wavpath"],
    "label": ["labels", "class", "target", "diagnosis", "depressed"],
    "start": ["starttime", "starts", "startsec", "startseconds", "begin", "onset"],
    "end": ["endtime", "ends", "endsec", "endseconds", "stop", "stoptime"],
    "backbone": [],
}
_REQUIRED = ["speaker", "path", "label"]
_KNOWN = {name for role, aliases in ROLES.items() for name in (role, *aliases)}
DEFAULT_BACKBONE = "features"
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):([0-5]\d(?:[.,]\d+)?)")


def read_manifest(path: Path, options: CorpusOptions) -> Listing:
    table = read_table(path, known=_KNOWN, sheet=options.sheet)
    folder = Path(os.path.abspath(path)).parent  # noqa: PTH100 (a link keeps its own name)
    listing = Listing(folder.name or "corpus" if path.stem.lower() == "manifest" else path.stem)
    columns = _find_columns(table, options, listing, path)
    speakers, paths = table[columns["speaker"]], table[columns["path"]]
    starts, ends = (_seconds(table, columns.get(role), listing) for role in ("start", "end"))
    if "start" in columns and "end" in columns:
        _refuse_lost_times(listing, table[[columns["start"], columns["end"]]])
    backbones = table[columns["backbone"]] if "backbone" in columns else [""] * len(table)

    locate = cache(partial(_locate, folder, names_in=cache(_names_in)))
    for row, speaker, written, start, end, backbone in zip(
        table.index, speakers, paths, starts, ends, backbones, strict=True
    ):
        if not speaker or not written:
            lacking = "path" if speaker else "speaker"
            listing.problems.append(
                f"row {row} ({speaker or written}) has no {lacking}. Fill it in, or delete the row"
            )
            continue
        entry = Entry(
            locate(written),
            0.0 if math.isnan(start) else start,
            None if math.isnan(end) else end,
            (backbone or DEFAULT_BACKBONE) if written.lower().endswith(".npy") else None,
        )
        listing.people.setdefault(speaker, Person(None)).entries.append(entry)

    table = table[(speakers != "") & (paths != "")]
    _refuse_lookalikes(listing)
    _add_labels(listing, table[columns["speaker"]], table[columns["label"]], options)
    _add_attributes(listing, table[columns["speaker"]], table.drop(columns=list(columns.values())))
    return listing


def _find_columns(
    table: pd.DataFrame, options: CorpusOptions, listing: Listing, path: Path
) -> dict[str, str]:
    columns = {}
    for role, name in options.columns.items():
        # Another corpus of the sweep may be the one meant; loading checks that some corpus is.
        if found := named_column(table.columns, name):
            columns[role] = found
            listing.options_used.add(role)
    for role, aliases in ROLES.items():
        free = [name for name in table.columns if name not in columns.values()]
        if role not in options.columns or (role not in columns and role in _REQUIRED):
            found = find_column(free, role, aliases, source=path)
            columns |= {role: found} if found else {}
    if missing := [role for role in _REQUIRED if role not in columns]:
        raise InputError(
            f"{path} has no column for {quoted(missing)}; its columns are {quoted(table.columns)}. "
            f"Rename them, or add --column {missing[0]}=NAME."
        )
    for name in table.columns:
        if name not in columns.values() and re.fullmatch(
            "(start|end|stop|begin)(time)?(ms|msec|millis.*|samples?|frames?|min.*)", fold(name)
        ):
            raise InputError(f"{path}: give spans in seconds, as 'start' and 'end', not {name!r}.")
    named = ", ".join(f"{role} from {name!r}" for role, name in columns.items() if name != role)
    listing.reading.append(f"A manifest{f', with {named}' if named else ''}.")
    return columns


def _seconds(table: pd.DataFrame, column: str | None, listing: Listing) -> list[float]:
    if column is None:
        return [math.nan] * len(table)
    values, bad = parse_numbers(table[column])
    seconds = values.to_dict()
    for row, cell in table[column][bad].items():
        if clock := _CLOCK.fullmatch(cell):
            hours, minutes, rest = (float(part.replace(",", ".")) for part in clock.groups("0"))
            seconds[row] = 3600 * hours + 60 * minutes + rest
        else:
            listing.problems.append(f"row {row}: {describe_bad(column, cell)}")
    return list(seconds.values())


def _refuse_lost_times(listing: Listing, times: pd.DataFrame) -> None:
    """An empty time is the file's start or end. `NaN` beside a real time is a lost one."""
    missing = times.apply(is_missing)
    lost = (missing & (times != "")).any(axis=1) & ~missing.all(axis=1)
    listing.problems += [
        f"row {row}: the span {start!r} to {end!r} lacks a time. Fill it in, or delete the row"
        for row, start, end in times[lost].itertuples()
    ]


def _names_in(folder: Path) -> dict[str, list[str]]:
    names = defaultdict(list)
    with suppress(OSError):
        for each in folder.iterdir():
            names[loosely(each.name)].append(each.name)
    return names


def _locate(folder: Path, written: str, names_in: Callable[[Path], dict[str, list[str]]]) -> Path:
    """Find a file as Windows or macOS would: either slash, any letter case, either accent form."""
    literal = folder / os.path.expanduser(written)  # noqa: PTH111 (which raises on `~nobody`)
    if os.path.exists(literal):  # noqa: PTH110 (which raises on a name that is too long)
        return literal
    wanted = folder / written.replace("\\", "/")
    found = Path(wanted.anchor)
    for part in wanted.parts[1:]:
        if not os.path.exists(found / part):  # noqa: PTH110
            if len(alike := names_in(found).get(loosely(part), [])) != 1:
                return Path(written) if re.match(r"[A-Za-z]:[\\/]", written) else wanted
            part = alike[0]
        found /= part
    return found


def _refuse_lookalikes(listing: Listing) -> None:
    """One person under two spellings could train under one and be tested under the other."""
    seen: dict[str, str] = {}
    for speaker in listing.people:
        if (other := seen.setdefault(loosely(speaker), speaker)) != speaker:
            listing.complain(
                speaker,
                f"only letter case, spacing or accent encoding tells {speaker!r} from {other!r}. "
                "Spell one person one way, and two people differently",
            )


def _add_labels(
    listing: Listing, speakers: pd.Series, cells: pd.Series, options: CorpusOptions
) -> None:
    try:
        labels = read_labels(cells, options.positive, options.threshold)
    except InputError as error:
        listing.problems.append(str(error))
        return
    listing.reading.append(f"Labels from {cells.name!r}: {labels.rule}.")
    listing.options_used |= {labels.option} if labels.option else set()
    classes = labels.values.groupby(speakers, sort=False).agg(["min", "max"])
    for speaker, lowest, highest in classes.itertuples():
        person = listing.people[speaker]
        if math.isnan(lowest):
            listing.complain(
                speaker, f"{person.entries[0].path} has no label. Add one, or delete the row"
            )
        elif lowest != highest:
            own = labels.values[speakers == speaker]
            rows = [own.idxmin(), own.idxmax()]
            where = " and ".join(
                f"{cells[row]!r} in row {row} ({person.entries[own.index.get_loc(row)].path.name})"
                for row in sorted(rows)
            )
            listing.complain(speaker, f"two labels, {where}. Correct one, or the speaker's id")
        else:
            person.label = int(lowest)


def _add_attributes(listing: Listing, speakers: pd.Series, further: pd.DataFrame) -> None:
    for column in further.columns:
        if column.startswith(UNNAMED) or fold(column) in ("seconds", "clips"):
            continue
        by_speaker = further[column].mask(further[column] == "").groupby(speakers, sort=False)
        if (varying := (by_speaker.nunique() > 1).sum()) > 0:
            listing.reading.append(
                f"{column!r} is no attribute: it varies within {varying} of the speakers."
            )
            continue
        name = f"{column} (manifest)" if column in SPEAKER_COLUMNS else column
        for speaker, value in by_speaker.first().dropna().items():
            listing.people[str(speaker)].attributes[name] = value


def write_manifest(corpus: Corpus, path: Path) -> None:
    """A manifest that reads back as the same speakers, labels and speech."""
    folder = path.resolve().parent

    @cache
    def spelt(file: Path) -> str:
        whole = file.parent.resolve() / file.name
        return (whole.relative_to(folder) if whole.is_relative_to(folder) else whole).as_posix()

    rows = []
    for speaker in corpus.speakers:
        parts: list[tuple[Path, Mapping[str, object]]] = [
            *((s.path, {"start": s.start_seconds, "end": s.end_seconds}) for s in speaker.spans),
            *((ready.path, {"backbone": ready.backbone}) for ready in speaker.ready),
        ]
        for file, details in parts:
            who = {"speaker": speaker.id, "path": spelt(file), "label": speaker.label}
            rows.append({**who, **details, **speaker.attributes})
    write_csv(pd.DataFrame(rows), path, private=True)
