"""EATD-Corpus: three answers a speaker, in two parts that number their speakers alike."""

import re
from pathlib import Path

from depool_stats.corpora.known.delivery import AUDIO, CorpusFolder
from depool_stats.corpora.listing import ListedFile, ListedSpeaker, Listing
from depool_stats.corpora.options import CorpusOptions
from depool_stats.errors import InputError
from depool_stats.tabular.formats import read_text

NAME = "EATD"
ANSWERS = ("positive", "neutral", "negative")
SDS_CUT = 53
_FOLDER = r"(?:(?:t_|train/|data/)|(?P<validation>v_|validation/|validationdata/))(?P<number>\d+)"
FILE = rf"{_FOLDER}/(?:(?P<answer>(?:{'|'.join(ANSWERS)})(?:_out)?){AUDIO}|new_label\.txt)"


def read(listing: Listing, delivery: CorpusFolder, options: CorpusOptions) -> None:
    cut = listing.cut("the SDS index in new_label.txt", SDS_CUT, options.threshold)
    speakers: dict[tuple[str, int], dict[str, Path]] = {}
    for path, found in delivery.find(FILE):
        part, number = "v" if found["validation"] else "t", int(found["number"])
        files = speakers.setdefault((part, number), {})
        if (first := files.setdefault((found["answer"] or "label").lower(), path)) != path:
            listing.complain(f"{part}_{number}", f"there are both {first} and {path}. Keep one")
    known = {files.get("label") for files in speakers.values()}
    for stray in sorted(set(delivery.paths(r"new_label\.txt")) - known):
        listing.correct("folder left out: of neither part", None, str(stray.parent))
    # One kind for everybody: a mixture would tell speakers apart by their processing.
    raw = any(answer in files for files in speakers.values() for answer in ANSWERS)
    listing.reading.append(f"Speech from the {'raw' if raw else 'cleaned (_out)'} recordings.")
    names = [answer if raw else f"{answer}_out" for answer in ANSWERS]
    for (part, number), files in sorted(speakers.items()):
        speaker, folder = f"{part}_{number}", next(iter(files.values())).parent
        try:
            score = _read_score(files.get("label", folder / "new_label.txt"))
        except InputError as error:
            listing.unreadable(speaker, str(error), skip=options.skip_unreadable)
            continue
        paths = [files.get(name, folder / f"{name}.wav") for name in names]
        partition = {"partition": "train" if part == "t" else "validation"}
        listing.speakers[speaker] = ListedSpeaker(
            int(score >= cut), list(map(ListedFile, paths)), partition
        )
        if not raw:  # the release has empty ones
            listing.known_broken |= set(paths) & set(files.values())


def _read_score(path: Path) -> float:
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    if not re.fullmatch(r"\d+(\.\d*)?", text := read_text(path).strip()):
        raise InputError(f"{path} holds {text[:20]!r}, not a score")
    return float(text)
