"""MODMA's audio: a folder of numbered recordings a subject, and a workbook of diagnoses."""

from collections import defaultdict
from pathlib import Path
from statistics import median

from depool_stats.corpora.known.delivery import AUDIO, CorpusFolder
from depool_stats.corpora.listing import ListedFile, ListedSpeaker, Listing
from depool_stats.corpora.options import CorpusOptions
from depool_stats.errors import InputError
from depool_stats.tabular.columns import find_column, require_column
from depool_stats.tabular.reading import read_table

NAME = "MODMA"
RECORDING = rf"0?(20[1-3]\d{{4}})/(\d{{1,2}}){AUDIO}"
SUBJECTS = r"subjects_information_audio[^/]*\.(?:xlsx|xls|csv)"
RECORDINGS_A_SUBJECT = 29
BROKEN = {"02010004": range(24, 29)}
_LABELS = {"MDD": 1, "HC": 0}
_ATTRIBUTES = {"age": [], "gender": ["sex"], "education": ["educationyears"]}


def read(listing: Listing, delivery: CorpusFolder, options: CorpusOptions) -> None:
    listing.reading.append("Labels from the diagnosis: MDD is positive. Speech from whole files.")
    recordings: dict[str, list[tuple[int, Path]]] = defaultdict(list)
    for path, found in delivery.find(rf"(\d{{7,8}})/(\d{{1,2}}){AUDIO}"):
        recordings[found[1].zfill(8)].append((int(found[2]), path))
    if not recordings:
        raise InputError(f"{delivery.root} holds MODMA's workbook but no folders of recordings")
    people = _read_subjects(listing, delivery)
    complete = median(map(len, recordings.values())) == RECORDINGS_A_SUBJECT
    for subject in listing.match(people, recordings):
        own = recordings[subject]
        if complete:  # name what is absent, so that it is reported as missing
            absent = set(range(1, RECORDINGS_A_SUBJECT + 1)) - {number for number, _ in own}
            own += [(number, own[0][1].with_name(f"{number:02d}.wav")) for number in absent]
        people[subject].entries = [ListedFile(path) for _, path in sorted(own)]
        listing.known_broken |= {path for number, path in own if number in BROKEN.get(subject, ())}


def _read_subjects(listing: Listing, delivery: CorpusFolder) -> dict[str, ListedSpeaker]:
    if not (workbooks := delivery.paths(SUBJECTS)):
        raise InputError(
            f"{delivery.root} holds MODMA's recordings but not their labels. "
            "Put subjects_information_audio_lanzhou_2015.xlsx beside the subjects' folders"
        )
    path = workbooks[-1]  # the workbook itself, if a CSV copy lies beside it
    table = read_table(path, known=["subjectid", "type", *_ATTRIBUTES], sheet=0)
    ids, types = (
        table[require_column(table.columns, name, source=path)] for name in ("subject id", "type")
    )
    attributes = {
        name: table[column]
        for name, aliases in _ATTRIBUTES.items()
        if (column := find_column(table.columns, name, aliases, source=path))
    }
    people: dict[str, ListedSpeaker] = {}
    for row in table.index[ids.str.fullmatch(r"\d+(\.0)?")]:  # the legend may outrun the subjects
        subject = ids[row].removesuffix(".0").zfill(8)  # the workbook lost the leading zero
        label = _LABELS.get(types[row].upper())
        own = {name: cells[row] for name, cells in attributes.items() if cells[row]}
        if label is None:
            listing.complain(subject, f"{path}, row {row}: {types[row]!r} is neither MDD nor HC")
        if people.setdefault(subject, ListedSpeaker(label, [], own)).label != label:
            listing.complain(subject, f"two labels: {path}, row {row} contradicts an earlier row")
    return people
