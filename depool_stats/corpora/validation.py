"""Checking a listing against its files, which gives speakers or a list of problems."""

from collections import Counter, defaultdict

from depool_stats.corpora.corpus import SHORTEST_SECONDS, ReadyFeatures, Speaker
from depool_stats.corpora.listing import ListedFile, Listing
from depool_stats.corpora.probing import probe_all
from depool_stats.corpora.shared_speech import refuse_shared_speech
from depool_stats.corpora.spans import make_spans
from depool_stats.splits import FOLDS
from depool_stats.text import quoted


def validate(listing: Listing, *, skip: bool) -> list[Speaker]:
    """The usable speakers. Problems and corrections are added to the listing."""
    tracks = (entry.track for person in listing.speakers.values() for entry in person.entries)
    listing.probes |= probe_all(track for track in tracks if track not in listing.probes)
    speakers = []
    for name, person in listing.speakers.items():
        problems_before = len(listing.problems)
        entries = _readable_entries(listing, name, skip)
        spans = make_spans(listing, name, [e for e in entries if e.backbone is None])
        ready = _ready(listing, name, entries)
        speaker = Speaker(name, person.label or 0, spans, ready, person.attributes, person.group)
        is_sound = len(listing.problems) == problems_before
        if is_sound and not spans and not ready:
            listing.correct("speaker left out: no usable speech", name, "nothing was left to read")
        elif is_sound and spans and (speaker.seconds or 0) < SHORTEST_SECONDS - 1e-9:
            listing.complain(
                name,
                f"{spans[0].path} gives {speaker.seconds:.2f} s of speech, and the least is "
                f"{SHORTEST_SECONDS} s. Add speech, or leave the speaker out",
            )
        if spans or ready:
            speakers.append(speaker)
    refuse_shared_speech(listing, speakers)
    _refuse_unlike_features(listing, speakers)
    return [speaker for speaker in speakers if listing.speakers[speaker.id].label is not None]


def refuse_small_classes(listing: Listing, speakers: list[Speaker]) -> None:
    """Each fold needs a speaker of each class, and no two folds may share a group."""
    # While there are problems, count those who would be there once they are fixed.
    names = listing.speakers if listing.problems else [speaker.id for speaker in speakers]
    members = {name: listing.speakers[name] for name in names}
    if not listing.speakers or any(each.label is None for each in members.values()):
        return
    negatives, positives = (
        len({each.group or name for name, each in members.items() if each.label == label})
        for label in (0, 1)
    )
    if min(positives, negatives) >= FOLDS:
        return
    counts = (
        f"{positives} positive and {negatives} negative, "
        f"and {FOLDS} folds need at least {FOLDS} of each class"
    )
    if any(each.group for each in members.values()):
        listing.problems.append(
            f"too few groups: {counts}. Name smaller groups with --column group=NAME or, if the "
            "speakers are unrelated people, add --column group="
        )
    else:
        listing.problems.append(f"too few speakers: {counts}")


def _readable_entries(listing: Listing, name: str, skip: bool) -> list[ListedFile]:
    """The speaker's rows whose files can be used, without repeats."""
    entries = listing.speakers[name].entries
    for path, channel in dict.fromkeys(entry.track for entry in entries):
        found = listing.probes[path, channel]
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
            listing.unreadable(
                name, f"{path} is cut short: it ends before its stated end", skip=False
            )
    kept: dict[tuple[object, ...], ListedFile] = {}
    for entry in entries:
        if content := listing.probes[entry.track].content:
            key = (content, entry.start_seconds, entry.end_seconds, entry.backbone)
            if key in kept:
                detail = f"{entry.path} repeats {kept[key].path}"
                listing.correct("repeated file or span used once", name, detail)
            kept.setdefault(key, entry)
    return list(kept.values())


def _ready(listing: Listing, name: str, entries: list[ListedFile]) -> tuple[ReadyFeatures, ...]:
    ready = []
    for entry in entries:
        if entry.backbone is not None:
            if entry.start_seconds or entry.end_seconds is not None:
                listing.complain(name, f"{entry.path} holds features, so it takes no start or end")
            found = listing.probes[entry.track]
            ready.append(ReadyFeatures(entry.path, found.digest, entry.backbone, found.shape))
    return tuple(ready)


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
        listed = {entry.backbone for entry in listing.speakers[speaker.id].entries}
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
