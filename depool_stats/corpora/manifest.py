"""Manifests: one row for each file or span, with its speaker and label."""

import math
import os
from pathlib import Path

import pandas as pd

from depool_stats.corpora.channels import question_channels, read_channels
from depool_stats.corpora.corpus import SPEAKER_COLUMNS
from depool_stats.corpora.groups import read_groups
from depool_stats.corpora.listing import ListedFile, ListedSpeaker, Listing
from depool_stats.corpora.options import CorpusOptions
from depool_stats.corpora.paths import locate_all
from depool_stats.corpora.probing import holds_features, probe_all
from depool_stats.corpora.roles import (
    KNOWN_NAMES,
    Manifest,
    chosen_columns,
    find_roles,
    notes_on_unused,
)
from depool_stats.corpora.times import SpanReader
from depool_stats.errors import InputError
from depool_stats.tabular.columns import fold, loosely
from depool_stats.tabular.labels import read_labels
from depool_stats.tabular.numbers import parse_numbers
from depool_stats.tabular.reading import UNNAMED, read_table

DEFAULT_BACKBONE = "features"
_NO_SCORE_CODES = (-999, -99, -88, -9, 88, 99, 888, 999, 9999)
_OTHER_VOICES = {"interviewer", "inv", "investigator", "examiner", "therapist", "doctor", "ellie"}


def read_manifest(path: Path, options: CorpusOptions) -> Listing:
    """The speakers that a manifest lists, with how it was read and what is wrong with it."""
    table = read_table(path, known=KNOWN_NAMES, sheet=options.sheet)
    folder = Path(os.path.abspath(path)).parent  # noqa: PTH100 (a link keeps its own name)
    listing = Listing(folder.name or "corpus" if path.stem.lower() == "manifest" else path.stem)
    chosen = chosen_columns(table, options.columns)
    listing.options_used |= chosen.keys()
    manifest = Manifest(listing, table, find_roles(table, chosen, path), chosen)
    _drop_incomplete_rows(manifest)
    _add_files(manifest, folder)

    columns, speakers = manifest.columns, manifest.cells("speaker")
    named = ", ".join(f"{role} from {name!r}" for role, name in columns.items() if name != role)
    listing.reading.insert(0, f"A manifest{f', with {named}' if named else ''}.")
    _refuse_lookalikes(listing)
    _add_labels(listing, speakers, manifest.cells("label"), options)
    columns.pop("group", None)  # it is weighed with the other columns that might name groups
    further = manifest.table[manifest.unused]
    further = further.drop(columns=read_groups(listing, speakers, further, chosen))
    _refuse_other_voices(listing, speakers, further)
    listing.notes += notes_on_unused(further, columns, path)
    _add_attributes(listing, speakers, further)
    return listing


def _drop_incomplete_rows(manifest: Manifest) -> None:
    speakers, paths = manifest.cells("speaker"), manifest.cells("path")
    complete = (speakers != "") & (paths != "")
    manifest.listing.problems += [
        f"row {row} ({speakers[row] or paths[row]}) has no {'path' if speakers[row] else 'speaker'}"
        ". Fill it in, or delete the row"
        for row in speakers.index[~complete]
    ]
    manifest.table = manifest.table[complete]


def _add_files(manifest: Manifest, folder: Path) -> None:
    """List each row's file, span and channel under its speaker."""
    listing, table = manifest.listing, manifest.table
    files, channels = locate_all(folder, manifest.cells("path")), read_channels(manifest)
    tracks = [
        (file, None if holds_features(file) else channel)
        for file, channel in zip(files, channels, strict=True)
    ]
    # What a column means can depend on the files: a duration may be just the file's length.
    listing.probes = probe_all(tracks)
    probes = [listing.probes[track] for track in tracks]
    starts, ends = SpanReader(manifest, probes).read()
    question_channels(manifest, probes)
    backbones = manifest.cells("backbone") if "backbone" in manifest.columns else [""] * len(table)
    rows = zip(manifest.cells("speaker"), tracks, starts.fillna(0), ends, backbones, strict=True)
    for speaker, (file, channel), start, end, backbone in rows:
        backbone = (backbone or DEFAULT_BACKBONE) if holds_features(file) else None
        entry = ListedFile(file, start, None if math.isnan(end) else end, backbone, channel)
        listing.speakers.setdefault(speaker, ListedSpeaker(None)).entries.append(entry)


def _refuse_lookalikes(listing: Listing) -> None:
    """Stop at ids that are one name spelt twice: one could train while the other is tested."""
    seen: dict[str, str] = {}
    for speaker in listing.speakers:
        if (other := seen.setdefault(loosely(speaker), speaker)) != speaker:
            listing.complain(
                speaker,
                f"only letter case, spacing or accent encoding tells {speaker!r} from {other!r}. "
                "Spell one person one way, and two people differently",
            )


def _refuse_other_voices(listing: Listing, speakers: pd.Series, further: pd.DataFrame) -> None:
    """Stop where a transcript's turns would give a speaker the interviewer's speech too."""
    for column, cells in further.items():
        is_other = cells.str.lower().isin(_OTHER_VOICES)
        # In a column of words spoken, `doctor` is only a word.
        if cells.nunique() <= 5 and (is_other.groupby(speakers).nunique() > 1).any():
            row = is_other.idxmax()
            listing.problems.append(
                f"row {row} has {cells[row]!r} under {column!r}, so it may be another's speech. "
                "Delete such rows, or delete that column to use them all"
            )


def _refuse_missing_codes(listing: Listing, cells: pd.Series) -> None:
    """Stop at a score such as 999 that lies further from the others than their whole range."""
    scores = parse_numbers(cells)[0]
    is_code = scores.isin(_NO_SCORE_CODES)
    lowest, highest = scores[~is_code].min(), scores[~is_code].max()
    reach = highest - lowest
    listing.problems += [
        f"row {row}: {cell!r} under {cells.name!r} looks like a code for no score: the others "
        f"are {lowest:g} to {highest:g}. Delete the row, or give the labels as 0 and 1"
        for row, cell in cells[is_code & ~scores.between(lowest - reach, highest + reach)].items()
        if reach > 0
    ]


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
    if labels.option == "threshold":
        _refuse_missing_codes(listing, cells)
    classes = labels.values.groupby(speakers, sort=False).agg(["min", "max"])
    for speaker, lowest, highest in classes.itertuples():
        person = listing.speakers[speaker]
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
            listing.complain(
                speaker,
                f"two labels, {where}. Correct one, or the speaker's id. If they are two sessions, "
                "give each a speaker's id, and name the person in a column 'person'",
            )
        else:
            person.label = int(lowest)


def _add_attributes(listing: Listing, speakers: pd.Series, further: pd.DataFrame) -> None:
    grouped = any(each.group for each in listing.speakers.values())
    for column in further.columns:
        if column.startswith(UNNAMED) or fold(column) in ("seconds", "clips"):
            continue
        by_speaker = further[column].mask(further[column] == "").groupby(speakers, sort=False)
        if (varying := (by_speaker.nunique() > 1).sum()) > 0:
            listing.reading.append(
                f"{column!r} is no attribute: it varies within {varying} of the speakers."
            )
            continue
        is_taken = column in SPEAKER_COLUMNS or (grouped and fold(column) == "group")
        name = f"{column} (manifest)" if is_taken else column
        for speaker, value in by_speaker.first().dropna().items():
            listing.speakers[str(speaker)].attributes[name] = value
