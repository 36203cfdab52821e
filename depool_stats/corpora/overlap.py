"""People who are in two corpora of one sweep, which the statistics take to be independent."""

from collections.abc import Sequence
from itertools import combinations

from depool_stats.corpora.corpus import Speaker
from depool_stats.corpora.listing import Listing
from depool_stats.splits import FOLDS


def separate_cohorts(listings: Sequence[Listing]) -> None:
    """Those in two releases of one cohort stay in the smaller, so that nobody counts twice."""
    by_size = sorted(listings, key=lambda listing: len(listing.speakers))
    for smaller, larger in combinations(by_size, 2):
        if smaller.cohort is None or smaller.cohort != larger.cohort:
            continue
        shared = [speaker for speaker in larger.speakers if speaker in smaller.speakers]
        rest = [person.label for name, person in larger.speakers.items() if name not in shared]
        if shared and min(rest.count(0), rest.count(1)) < FOLDS:
            larger.problems.append(
                f"{len(shared)} of its speakers are also in {smaller.name}, so the two are not "
                "independent corpora, and too few would remain without them. Sweep each alone"
            )
            continue
        for speaker in shared:
            del larger.speakers[speaker]
        larger.corrections = [each for each in larger.corrections if each.speaker not in shared]
        for speaker in shared:
            larger.correct("speaker left out: in another corpus too", speaker, smaller.name)


def note_shared_recordings(
    listings: Sequence[Listing], everyone: Sequence[Sequence[Speaker]]
) -> None:
    """Manifests may share audio on purpose, such as two labellings of one corpus."""
    first_in: dict[str, str] = {}
    for listing, speakers in zip(listings, everyone, strict=True):
        for speaker in speakers:
            digests = {span.digest for span in speaker.spans} | {r.digest for r in speaker.ready}
            homes = {first_in.setdefault(digest, listing.name) for digest in digests}
            if others := homes - {listing.name}:
                kind = "speaker also in another corpus, so the two are not independent"
                listing.correct(kind, speaker.id, ", ".join(sorted(others)))
