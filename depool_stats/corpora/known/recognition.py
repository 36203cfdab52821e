"""Which known corpus a folder holds."""

from contextlib import suppress
from pathlib import Path
from types import ModuleType

from depool_stats.corpora.known import androids, daic_woz, eatd, edaic, interviews, modma
from depool_stats.corpora.known.delivery import CorpusFolder
from depool_stats.corpora.listing import Listing
from depool_stats.corpora.options import CorpusOptions
from depool_stats.errors import InputError
from depool_stats.tabular.formats import read_text

_SIGNS = {modma: modma.RECORDING, eatd: eatd.FILE, androids: androids.FILE}


def read_known(folder: Path, options: CorpusOptions) -> Listing:
    delivery = CorpusFolder.scan(folder)
    found = _interviews(delivery) + [each for each, sign in _SIGNS.items() if delivery.find(sign)]
    if len(found) > 1:
        names = " and ".join(corpus.NAME for corpus in found)
        raise InputError(f"{folder} holds {names}. Give each one's own folder")
    if not found and delivery.archives:
        raise InputError(
            f"{folder} has no manifest.csv, and the archive {delivery.archives[0]} is still "
            "packed. Unpack it first"
        )
    if not found and not delivery.find(modma.SUBJECTS):
        below = delivery.paths(r"manifest\.\w+")
        write = "Write one, with the columns speaker, path and label"
        cure = f"Did you mean {below[0]}?" if below else write
        raise InputError(
            f"{folder} has no manifest.csv, and is not E-DAIC, DAIC-WOZ, MODMA, EATD or "
            f"Androids. {cure}"
        )
    corpus = found[0] if found else modma
    listing = Listing(corpus.NAME)
    try:
        corpus.read(listing, delivery, options)
    except InputError as error:
        listing.problems.append(str(error))
    return listing


def _interviews(delivery: CorpusFolder) -> list[ModuleType]:
    """E-DAIC, DAIC-WOZ, both or neither, by the transcripts, since people mix label files."""
    has_speakers = set()
    for path in delivery.paths(interviews.SESSION_TRANSCRIPT):
        with suppress(InputError, OSError):  # reported when its session is read
            if "start_time" in (header := read_text(path).lstrip().partition("\n")[0][:60].lower()):
                has_speakers.add("speaker" in header)
    if has_speakers:
        return [daic_woz if each else edaic for each in sorted(has_speakers)]
    if delivery.find(f"{interviews.SESSION_AUDIO}|{interviews.SESSION_ARCHIVE}"):
        return [daic_woz if delivery.find(rf"\d+_P\.zip|{interviews.WOZ_LABELS[0]}") else edaic]
    return []
