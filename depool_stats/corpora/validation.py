"""A listing is held against its files, and becomes a corpus or a list of problems."""

import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path

from depool_stats.corpora.corpus import SHORTEST_SECONDS, ReadyFeatures, Span, Speaker
from depool_stats.corpora.listing import Entry, Listing
from depool_stats.corpora.probing import Probe, probe
from depool_stats.tabular.columns import quoted
from depool_stats.training.splits import FOLDS

ROUNDING_SECONDS = 0.051  # times written to a tenth of a second


def probe_files(listing: Listing) -> dict[Path, Probe]:
    entries = (entry for person in listing.people.values() for entry in person.entries)
    files = {entry.path: entry.backbone is not None for entry in entries}
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, 16))
    try:
        probes = pool.map(lambda path: probe(path, features=files[path]), files)
        return dict(zip(files, probes, strict=True))
    finally:
        pool.shutdown(cancel_futures=True)  # or Ctrl-C would wait for the whole corpus


def validate(listing: Listing, probes: Mapping[Path, Probe], *, skip: bool) -> list[Speaker]:
    """The usable speakers. Problems and corrections are added to the listing."""
    speakers = []
    for name, person in listing.people.items():
        problems_before = len(listing.problems)
        entries = _readable_entries(listing, name, probes, skip)
        spans = _spans(listing, name, [e for e in entries if e.backbone is None], probes)
        ready = _ready(listing, name, entries, probes)
        speaker = Speaker(name, person.label or 0, spans, ready, person.attributes)
        if len(listing.problems) > problems_before:
            pass
        elif not spans and not ready:
            listing.correct("speaker left out: no usable speech", name, "nothing was left to read")
        elif speaker.seconds is not None and speaker.seconds < SHORTEST_SECONDS - 1e-9:
            listing.complain(
                name,
                f"{spans[0].path} gives {speaker.seconds:.2f} s of speech, and the least is "
                f"{SHORTEST_SECONDS} s. Add speech, or leave the speaker out",
            )
        if spans or ready:
            speakers.append(speaker)
    _refuse_shared_content(listing, speakers, probes)
    _refuse_unlike_features(listing, speakers)
    return [speaker for speaker in speakers if listing.people[speaker.id].label is not None]


def refuse_small_classes(listing: Listing, speakers: list[Speaker]) -> None:
    labels = [speaker.label for speaker in speakers]
    if listing.problems:  # count those who would be there once the problems are fixed
        stated = [person.label for person in listing.people.values()]
        if not stated or None in stated:
            return
        labels = [label or 0 for label in stated]
    if min(positives := sum(labels), len(labels) - positives) < FOLDS:
        listing.problems.append(
            f"too few speakers: {positives} positive and {len(labels) - positives} negative, "
            f"and {FOLDS} folds need at least {FOLDS} of each class"
        )


def _readable_entries(
    listing: Listing, name: str, probes: Mapping[Path, Probe], skip: bool
) -> list[Entry]:
    entries = listing.people[name].entries
    for path in dict.fromkeys(entry.path for entry in entries):
        found = probes[path]
        if path in listing.known_broken and (found.unreadable or found.cut_short):
            detail = f"{path} {found.unreadable or 'is cut short'}"
            listing.correct("file broken in the release left out", name, detail)
            entries = [entry for entry in entries if entry.path != path]
        elif found.unreadable:
            listing.unreadable(name, f"{path} {found.unreadable}", skip=skip)
        elif found.unusable:
            listing.complain(name, f"{path} {found.unusable}")
        elif found.cut_short and skip:
            listing.correct("file cut short, read as far as it goes", name, str(path))
        elif found.cut_short:
            listing.unreadable(name, f"{path} is cut short: its header promises more", skip=False)
    kept: dict[tuple[object, ...], Entry] = {}
    for entry in entries:
        if content := probes[entry.path].content:
            key = (content, entry.start_seconds, entry.end_seconds, entry.backbone)
            if key in kept:
                detail = f"{entry.path} repeats {kept[key].path}"
                listing.correct("repeated file or span used once", name, detail)
            kept.setdefault(key, entry)
    return list(kept.values())


def _spans(
    listing: Listing, name: str, entries: list[Entry], probes: Mapping[Path, Probe]
) -> tuple[Span, ...]:
    spans = []
    for entry in entries:
        found, start = probes[entry.path], entry.start_seconds
        end = found.seconds if entry.end_seconds is None else entry.end_seconds
        about = f"the span {start:g} to {end:g} s of {entry.path}"
        if start < 0 or start >= found.seconds or end > found.seconds + ROUNDING_SECONDS:
            outside = f"{about} is outside the audio, which lasts {found.seconds:.2f} s"
            if not listing.trim_spans:
                listing.complain(name, f"{outside}. Give times in seconds from the file's start")
                continue
            listing.correct("transcript row cut to the audio", name, outside)
        elif end <= start:
            listing.complain(name, f"{about} does not end after it starts")
        start, end = max(start, 0), min(end, found.seconds)
        if start < end:
            spans.append(Span(entry.path, found.digest, start, end))
    by_file = defaultdict(list)
    for span in spans:
        by_file[span.path].append(span)
    for path, in_file in by_file.items():
        if all(probes[path].is_silent(span.start_seconds, span.end_seconds) for span in in_file):
            listing.complain(
                name, f"{path} is silent where this speaker should speak. Replace or remove it"
            )
    return tuple(spans)


def _ready(
    listing: Listing, name: str, entries: list[Entry], probes: Mapping[Path, Probe]
) -> tuple[ReadyFeatures, ...]:
    ready = []
    for entry in entries:
        if entry.backbone is not None:
            if entry.start_seconds or entry.end_seconds is not None:
                listing.complain(name, f"{entry.path} holds features, so it takes no start or end")
            found = probes[entry.path]
            clips, layers, width = found.shape
            shape = (clips, layers, width)
            ready.append(ReadyFeatures(entry.path, found.digest, entry.backbone, shape))
    return tuple(ready)


def _refuse_shared_content(
    listing: Listing, speakers: list[Speaker], probes: Mapping[Path, Probe]
) -> None:
    """Two speakers may share a recording, but no stretch of it."""
    uses = []
    for speaker in speakers:
        for span in speaker.spans:
            times = (span.start_seconds, span.end_seconds)
            if not probes[span.path].is_silent(*times):
                uses.append((probes[span.path].content, *times, speaker.id, span.path))
        uses += [(probes[r.path].content, 0.0, 1.0, speaker.id, r.path) for r in speaker.ready]
    reported = set()
    for _, same_content in groupby(sorted(uses), key=lambda use: use[0]):
        reach, owner, owners_file = 0.0, "", Path()
        for _, start, end, name, path in same_content:
            shared = name != owner and min(end, reach) - start > ROUNDING_SECONDS
            if shared and (name, owner) not in reported:
                reported.add((name, owner))
                what = "features" if path.suffix.lower() == ".npy" else f"audio (from {start:g} s)"
                listing.complain(
                    name,
                    f"{path} holds the same {what} as {owners_file} of speaker {owner}, so one "
                    "person could be on both sides of a split. Give it to one speaker",
                )
            if end > reach:
                reach, owner, owners_file = end, name, path


def _refuse_unlike_features(listing: Listing, speakers: list[Speaker]) -> None:
    with_audio = [speaker for speaker in speakers if speaker.spans]
    with_features = [speaker for speaker in speakers if speaker.ready]
    if with_audio and with_features:
        listing.problems.append(
            f"audio ({with_audio[0].spans[0].path}, speaker {with_audio[0].id}) is mixed with "
            f"ready features ({with_features[0].ready[0].path}, speaker {with_features[0].id}). "
            "Make a manifest for each"
        )
        return
    shapes: dict[str, Counter[tuple[int, int]]] = defaultdict(Counter)
    for speaker in with_features:
        for part in speaker.ready:
            shapes[part.backbone][part.shape[1:]] += 1
    for speaker in with_features:
        listed = {entry.backbone for entry in listing.people[speaker.id].entries}
        usable = {part.backbone for part in speaker.ready}
        # A file that is listed but unusable has its own problem, unless it was skipped.
        if lacking := [b for b in shapes if b not in (listed if listing.problems else usable)]:
            listing.complain(
                speaker.id, f"no features for {quoted(lacking)}. Add them, or remove the speaker"
            )
        for part in speaker.ready:
            if part.shape[1:] != (usual := shapes[part.backbone].most_common(1)[0][0]):
                listing.complain(
                    speaker.id,
                    f"{part.path} has [layers, width] of {list(part.shape[1:])}, and most files "
                    f"of {part.backbone!r} have {list(usual)}. Name each kind in a backbone column",
                )
