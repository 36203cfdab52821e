"""No speech may be under two speakers, or one person could be on both sides of a split."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from depool_stats.corpora.copies import SpeakerAudio, find_copies
from depool_stats.corpora.corpus import ROUNDING_SECONDS, Speaker
from depool_stats.corpora.listing import Listing
from depool_stats.corpora.probing import holds_features

# A speaker, the other speaker, and the start of a sentence on what they share.
Finding = tuple[str, str, str]


def refuse_shared_speech(listing: Listing, speakers: Sequence[Speaker]) -> None:
    """Two speakers may share a recording, but a stretch of it only within one group and label."""
    reported = set()
    for name, owner, what in shared_speech(listing, speakers):
        if (pair := frozenset((name, owner))) in reported:
            continue
        reported.add(pair)
        one, other = listing.speakers[name], listing.speakers[owner]
        shared = f"{what} of speaker {owner}"
        if one.group is None or one.group != other.group:
            listing.complain(
                name,
                f"{shared}, so one person could be on both sides of a split. "
                "Give it to one speaker",
            )
        elif one.label != other.label:
            listing.complain(name, f"{shared}, who has the other label. Give it to one speaker")
        else:
            listing.correct("speech shared within a group, and kept", name, shared)


def shared_speech(listing: Listing, speakers: Sequence[Speaker]) -> list[Finding]:
    return [*_exact(listing, speakers), *_altered(listing, speakers)]


def _exact(listing: Listing, speakers: Sequence[Speaker]) -> Iterator[Finding]:
    """Pairs of speakers whose spans overlap in identical audio, or who have equal features."""
    uses = []
    for speaker in speakers:
        for span in speaker.spans:
            found = listing.probes[span.path, span.channel]
            times = (span.start_seconds, span.end_seconds)
            if not found.is_silent(*times):
                uses.append((found.content, *times, speaker.id, span.path))
                # The mean of a file's channels holds each one of them.
                heard = range(found.channels) if span.channel is None else [span.channel]
                uses += [(f"{span.digest} {at}", *times, speaker.id, span.path) for at in heard]
        for part in speaker.ready:
            uses.append((listing.probes[part.path, None].content, 0.0, 1.0, speaker.id, part.path))
    for _, same_content in groupby(sorted(uses), key=lambda use: use[0]):
        reach, owner, owners_file = 0.0, "", Path()
        for _, start, end, name, path in same_content:
            if name != owner and min(end, reach) - start > ROUNDING_SECONDS:
                what = "features" if holds_features(path) else f"audio (from {start:g} s)"
                yield name, owner, f"{path} holds the same {what} as {owners_file}"
            if end > reach:
                reach, owner, owners_file = end, name, path


def _altered(listing: Listing, speakers: Sequence[Speaker]) -> Iterator[Finding]:
    spans = defaultdict(list)
    for speaker in speakers:
        for span in speaker.spans:
            spans[speaker.id, span.path, span.channel].append(span)
    uses = [
        SpeakerAudio(name, own, fingerprint)
        for (name, path, channel), own in spans.items()
        if (fingerprint := listing.probes[path, channel].fingerprint)
    ]
    for copy in find_copies(uses):
        what = (
            f"{copy.second.spans[0].path} holds the same audio (from {copy.second_seconds:.1f} s), "
            f"apart from its level or encoding, as {copy.first.spans[0].path} "
            f"(from {copy.first_seconds:.1f} s)"
        )
        yield copy.second.speaker, copy.first.speaker, what
