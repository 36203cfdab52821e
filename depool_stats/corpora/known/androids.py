"""The Androids corpus: everything about a speaker is in the files' names."""

import re

from depool_stats.corpora.known.delivery import AUDIO, CorpusFolder
from depool_stats.corpora.listing import ListedFile, ListedSpeaker, Listing
from depool_stats.corpora.options import CorpusOptions
from depool_stats.errors import InputError

NAME = "Androids"
_STEM = r"(?P<number>\d+)_(?P<group>[PC])(?P<sex>[MFX])(?P<age>\d\d|XX?)_(?P<education>[\dX])"
FILE = rf"{_STEM}[a-z]*(?:_(?P<turn>\d+))?{AUDIO}"


def read(listing: Listing, delivery: CorpusFolder, options: CorpusOptions) -> None:
    listing.cohort = NAME
    files = delivery.find(FILE)
    turns = [(path, found) for path, found in files if found["turn"]]
    whole = [(path, found) for path, found in files if not found["turn"]]
    readings = [file for file in whole if "/reading-task/" in file[1].string.lower()]
    interviews = [file for file in whole if file not in readings]
    if interviews and not turns:
        raise InputError(
            f"{delivery.root} holds whole interviews, with the interviewer's speech. "
            "Give the folder that holds Interview-Task/audio_clip too"
        )
    if not turns:
        listing.name = f"{NAME}-reading"
    elif readings:
        detail = f"{len(readings)} files; give the Reading-Task folder to use them instead"
        listing.correct("reading task left out", None, detail)
    speech = "the participant's turns in the interview" if turns else "the reading task"
    listing.reading.append(f"Labels from the names: patients are positive. Speech from {speech}.")

    for path, found in sorted(
        turns or readings, key=lambda file: (_speaker(file[1]), int(file[1]["turn"] or 0))
    ):
        stated = {name: found[name].upper() for name in ("sex", "age", "education")}
        attributes = {name: value for name, value in stated.items() if "X" not in value}
        person = ListedSpeaker(int(found["group"].upper() == "P"), [], attributes)
        listing.speakers.setdefault(_speaker(found), person).entries.append(ListedFile(path))
    for path, found in interviews:
        if _speaker(found) not in listing.speakers:
            problem = f"{path} has no folder of turns in audio_clip"
            listing.unreadable(_speaker(found), problem, skip=options.skip_unreadable)


def _speaker(found: re.Match[str]) -> str:
    """Patients and controls are numbered apart, so the group is part of the id."""
    return f"{found['number'].zfill(2)}_{found['group'].upper()}"
