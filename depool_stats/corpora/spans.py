"""Turning a speaker's rows into spans that lie inside the audio and use no stretch twice."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from depool_stats.corpora.corpus import ROUNDING_SECONDS, Span
from depool_stats.corpora.listing import ListedFile, Listing


def make_spans(listing: Listing, name: str, entries: Sequence[ListedFile]) -> tuple[Span, ...]:
    """The spans of one speaker's rows, in order. Problems and corrections go to the listing."""
    spans = list(_without_overlap(listing, name, list(_inside_audio(listing, name, entries))))
    times = defaultdict(list)
    for span in spans:
        times[span.path, span.channel].append((span.start_seconds, span.end_seconds))
    for (path, channel), own in times.items():
        found = listing.probes[path, channel]
        if found.cancels(own):
            listing.complain(
                name,
                f"the channels of {path} are in opposite phase, so their mean loses the speech. "
                "Name one in a manifest's column 'channel', such as 0 for the first",
            )
        elif all(found.is_silent(start, end) for start, end in own):
            what = path if channel is None else f"channel {channel} of {path}"
            listing.complain(
                name, f"{what} is silent where this speaker should speak. Replace or remove it"
            )
    return tuple(spans)


def _inside_audio(listing: Listing, name: str, entries: Sequence[ListedFile]) -> Iterator[Span]:
    for entry in entries:
        found, start = listing.probes[entry.track], entry.start_seconds
        end = found.seconds if entry.end_seconds is None else entry.end_seconds
        about = f"the span {start:g} to {end:g} s of {entry.path}"
        if start < 0 or start >= found.seconds or end > found.seconds + ROUNDING_SECONDS:
            outside = f"{about} is outside the audio, which lasts {found.seconds:.2f} s"
            if not listing.trim_spans:
                listing.complain(
                    name,
                    f"{outside}. Give times in seconds from the file's start, or end the columns' "
                    "names in _ms or _samples",
                )
                continue
            listing.correct("transcript row cut to the audio", name, outside)
        elif end <= start:
            listing.complain(name, f"{about} does not end after it starts")
        start, end = max(start, 0), min(end, found.seconds)
        if start < end:
            # Naming one of several equal channels changes no speech, and so no entry of the cache.
            channel = entry.channel if found.channels_differ else None
            yield Span(entry.path, found.digest, start, end, channel)


def _without_overlap(listing: Listing, name: str, spans: Sequence[Span]) -> Iterator[Span]:
    """Each span in turn, less what earlier ones hold. An overlap within rounding stays."""
    taken: dict[str, list[float]] = defaultdict(list)  # a start, its end, the next start, ...
    for span in spans:
        edges = taken[listing.probes[span.path, span.channel].content]
        start, end = span.start_seconds, span.end_seconds
        left, right = bisect_left(edges, start), bisect_right(edges, end)
        # An odd place lies within a stretch that is taken, and an even one between two.
        opening, closing = [] if left % 2 else [start], [] if right % 2 else [end]
        cuts = [*opening, *edges[left:right], *closing]
        edges[left:right] = [*opening, *closing]
        free = [(a, b) for a, b in zip(cuts[::2], cuts[1::2], strict=True) if b - a > 1e-6]
        repeated = end - start - sum(b - a for a, b in free)
        if repeated <= ROUNDING_SECONDS and free:
            yield span
            continue
        detail = f"{repeated:.2f} s of the span {start:g} to {end:g} s of {span.path}"
        listing.correct("overlap with an earlier row used once", name, detail)
        yield from (replace(span, start_seconds=a, end_seconds=b) for a, b in free)
