"""What E-DAIC and DAIC-WOZ share: numbered sessions, transcripts and PHQ-8 scores."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from depool_stats.corpora.known.delivery import AUDIO, CorpusFolder
from depool_stats.corpora.listing import ListedFile, ListedSpeaker, Listing
from depool_stats.corpora.options import CorpusOptions
from depool_stats.errors import InputError
from depool_stats.tabular.columns import find_column, require_column
from depool_stats.tabular.numbers import parse_numbers, to_numbers
from depool_stats.tabular.reading import read_table
from depool_stats.text import quoted

SESSION_AUDIO = rf"(\d{{3}})_AUDIO{AUDIO}"
SESSION_TRANSCRIPT = r"(\d{3})_TRANSCRIPT\.csv"
SESSION_ARCHIVE = r"(\d{3})_P\.(?:zip|tar|tgz|tar\.gz)"
# Detailed_PHQ8_Labels.csv is never read: it has two participants exchanged.
EDAIC_LABELS = [r"(train|dev|test)_split\.csv", r"detailed_lab(?:le|el)s\.csv"]
WOZ_LABELS = [r"(train|dev|test)_split_Depression_AVEC2017\.csv", r"full_(test)_split\.csv"]
PHQ_CUT = 10

_IDS = ["participantid"]
_SCORES = ["phqscore", "phq8score", "depressionseverity"]
_BINARIES = ["phqbinary", "phq8binary", "depressionlabel"]

Turns = list[tuple[float, float]]
# From a session's transcript, with `start` and `end` in seconds, to the participant's turns.
TurnReader = Callable[[Listing, str, pd.DataFrame], Turns]


def read_sessions(
    listing: Listing,
    delivery: CorpusFolder,
    options: CorpusOptions,
    label_files: Sequence[str],
    read_turns: TurnReader,
) -> None:
    """List each session's label and turns. `label_files` are patterns, the most trusted first."""
    listing.trim_spans, listing.cohort = True, "DAIC"
    audio = _by_session(delivery, SESSION_AUDIO)
    transcripts = _by_session(delivery, SESSION_TRANSCRIPT)
    packed = {
        session: paths[0]
        for session, paths in _by_session(delivery, SESSION_ARCHIVE).items()
        if session not in audio
    }
    for session, paths in (*audio.items(), *transcripts.items()):
        if len(paths) > 1:
            listing.complain(session, f"there are both {paths[0]} and {paths[1]}. Keep one")
    if packed and not (options.skip_unreadable and audio):
        other_cure = ", or add --skip-unreadable to go without them" if audio else ""
        listing.problems.append(
            f"{len(packed)} of the sessions' archives are still packed, such as "
            f"{next(iter(packed.values()))}. Unpack each one where it is{other_cure}"
        )
        if not audio:
            return
    people = _read_labels(listing, delivery, options, label_files)
    for session in listing.match(people, {*audio, *transcripts, *packed}):
        try:
            if session in packed:
                raise InputError(f"{packed[session]} is still packed")
            recording, transcript = _files(session, audio[session], transcripts[session])
            turns = read_turns(listing, session, _timed(listing, session, transcript))
        except InputError as error:
            del listing.speakers[session]
            if options.skip_unreadable or session not in packed:
                listing.unreadable(session, str(error), skip=options.skip_unreadable)
        else:
            people[session].entries = [ListedFile(recording, *turn) for turn in turns]


def _files(session: str, audio: list[Path], transcripts: list[Path]) -> tuple[Path, Path]:
    for found, name in ((audio, "AUDIO.wav"), (transcripts, "Transcript.csv")):
        if not found:
            beside = (audio or transcripts)[0]
            raise InputError(f"{beside.with_name(f'{session}_{name}')} does not exist")
    return audio[0], transcripts[0]


def _by_session(delivery: CorpusFolder, pattern: str) -> dict[str, list[Path]]:
    paths = defaultdict(list)
    for path, found in delivery.find(pattern):
        paths[found[1]].append(path)
    return paths


def _read_labels(
    listing: Listing, delivery: CorpusFolder, options: CorpusOptions, patterns: Sequence[str]
) -> dict[str, ListedSpeaker]:
    cut = listing.cut("the PHQ-8 score", PHQ_CUT, options.threshold)
    people: dict[str, ListedSpeaker] = {}
    for pattern in patterns:
        settled = set(people)
        for path, found in delivery.find(pattern):
            partition = {"partition": found[1].lower()} if found.groups() else {}
            for session, score, binary, attributes in _scores(path):
                if session in settled:
                    continue
                label = int(score >= cut)
                if session not in people and binary == int(score < PHQ_CUT):
                    detail = f"the score is {score:g}, and {path.name} says {binary:g}"
                    listing.correct("binary label overruled by the score", session, detail)
                person = people.setdefault(
                    session, ListedSpeaker(label, [], attributes | partition)
                )
                if person.label != label:
                    listing.complain(session, f"two labels: {path} contradicts an earlier row")
    if not people:
        raise InputError(
            f"{delivery.root} holds sessions of {listing.name} but no file with their PHQ scores. "
            "Give the folder that holds both the sessions and the train, dev and test split files"
        )
    return people


def _scores(path: Path) -> list[tuple[str, float, float, dict[str, str]]]:
    """Each session in a label file, with its score, its binary label and its attributes."""
    table = read_table(path, known=["participant", *_IDS, *_SCORES, *_BINARIES])
    score, binary, gender = (
        find_column(table.columns, role, aliases, source=path)
        for role, aliases in (("score", _SCORES), ("binary", _BINARIES), ("gender", []))
    )
    if score is None:  # the challenge's test split, whose labels were withheld
        return []
    ids = to_numbers(table[require_column(table.columns, "participant", _IDS, source=path)], path)
    scores = to_numbers(table[score], path)
    if (odd := (scores < 0) | (scores > 24)).any():
        raise InputError(
            f"{path}: {quoted(table[score][odd], 3)} is no PHQ-8 score, which is 0 to 24. "
            "Leave an unknown score empty"
        )
    binaries = parse_numbers(table[binary])[0] if binary else pd.Series(np.nan, table.index)
    genders = {row: {"gender": table[gender][row]} if gender else {} for row in table.index}
    rows = table.index[ids.notna() & scores.notna()]
    return [(f"{ids[row]:g}", scores[row], binaries[row], genders[row]) for row in rows]


def _timed(listing: Listing, session: str, path: Path) -> pd.DataFrame:
    table = read_table(path, known=["starttime", "endtime", "stoptime", "speaker", "value", "text"])
    names = {
        require_column(table.columns, "start_time", source=path): "start",
        require_column(table.columns, "end_time", ["stoptime"], source=path): "end",
    }
    table = table.assign(**{name: to_numbers(table[name], path) for name in names})
    table = table.rename(columns=names).rename(columns=str.lower)
    table.attrs["path"] = path
    timed = table["start"] < table["end"]
    return without(listing, session, table, ~timed, "transcript rows with no duration left out")


def without(
    listing: Listing, session: str, table: pd.DataFrame, rows: "pd.Series | np.ndarray", why: str
) -> pd.DataFrame:
    """The transcript without these rows, and a record of that."""
    if not rows.any():
        return table
    numbers = ", ".join(map(str, table.index[rows]))
    listing.correct(why, session, f"{table.attrs['path'].name}, row {numbers}")
    return table[~rows]


def turns_of(listing: Listing, session: str, table: pd.DataFrame) -> Turns:
    """Rows as turns in order of time, with no row that swallows others and no speech twice."""
    starts, ends = table["start"].to_numpy(), table["end"].to_numpy()
    middles = np.sort(starts + ends) / 2
    others_inside = np.searchsorted(middles, ends) - np.searchsorted(middles, starts) - 1
    swallows = others_inside >= 3
    swallows[1:] |= (starts[1:] <= starts[:-1]) & (ends[1:] > ends[:-1])
    table = without(listing, session, table, swallows, "transcript row that spans others left out")

    turns, reach, doubled = [], -np.inf, 0.0
    for start, end in sorted(zip(table["start"], table["end"], strict=True)):
        doubled += max(min(reach, end) - start, 0)
        if end > reach:
            turns.append((max(start, reach), end))
            reach = end
    if doubled:
        listing.correct("overlapping transcript rows used once", session, f"{doubled:.2f} s")
    return turns
