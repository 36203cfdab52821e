"""E-DAIC: automatic transcripts with no speaker column."""

from depool_stats.corpora.known.delivery import CorpusFolder
from depool_stats.corpora.known.interviews import EDAIC_LABELS, WOZ_LABELS, read_sessions, turns_of
from depool_stats.corpora.listing import Listing
from depool_stats.corpora.options import CorpusOptions

NAME = "E-DAIC"


def read(listing: Listing, delivery: CorpusFolder, options: CorpusOptions) -> None:
    listing.reading.append(
        "Speech from the transcripts' rows. They name no speaker, so some may be the interviewer's."
    )
    # In many transcripts the last row has the session's first start time; `turns_of` drops it.
    read_sessions(listing, delivery, options, [*EDAIC_LABELS, *WOZ_LABELS], turns_of)
