"""DAIC-WOZ: manual transcripts with speakers, some shifted and some interrupted."""

import pandas as pd

from depool_stats.corpora.known.delivery import CorpusFolder
from depool_stats.corpora.known.interviews import (
    EDAIC_LABELS,
    WOZ_LABELS,
    Turns,
    read_sessions,
    turns_of,
    without,
)
from depool_stats.corpora.listing import Listing
from depool_stats.corpora.options import CorpusOptions
from depool_stats.tabular.columns import require_column

NAME = "DAIC-WOZ"
SHIFT_SECONDS = {"318": 34.32, "321": 3.84, "341": 6.19, "362": 16.86}
# Accounts of when 373 was interrupted differ; this stretch covers them all.
INTERRUPTIONS = {"373": (352.0, 428.0), "444": (286.0, 387.0)}
_NO_SPEECH = r"scrubbed_entry|[<\[]\s*synch?(?:ing)?\s*[>\]]"


def read(listing: Listing, delivery: CorpusFolder, options: CorpusOptions) -> None:
    listing.reading.append("Speech from the participant's rows of the transcripts.")
    read_sessions(listing, delivery, options, [*WOZ_LABELS, *EDAIC_LABELS], _participants_turns)


def _participants_turns(listing: Listing, session: str, table: pd.DataFrame) -> Turns:
    for column in ("speaker", "value"):
        require_column(table.columns, column, source=table.attrs["path"])
    table = table[table["speaker"].str.lower() == "participant"]
    marked = table["value"].str.lower().str.contains(_NO_SPEECH)
    table = without(listing, session, table, marked, "scrubbed rows and sync markers left out")
    turns = turns_of(listing, session, table)
    if shift := SHIFT_SECONDS.get(session):
        listing.correct("transcript shifted to match the audio", session, f"by +{shift} s")
        turns = [(round(start + shift, 6), round(end + shift, 6)) for start, end in turns]
    if session in INTERRUPTIONS:
        first, last = INTERRUPTIONS[session]
        listing.correct("interruption left out", session, f"{first:g} to {last:g} s")
        pieces = [piece for a, b in turns for piece in ((a, min(b, first)), (max(a, last), b))]
        turns = [(start, end) for start, end in pieces if start < end]
    return turns
