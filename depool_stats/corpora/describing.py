"""What `check` prints."""

import json
from collections import Counter
from dataclasses import asdict
from statistics import median

from depool_stats.corpora.corpus import Speaker
from depool_stats.corpora.loading import Inspection


def as_json(found: Inspection) -> str:
    speakers = [
        {
            "speaker": speaker.id,
            "label": speaker.label,
            "group": speaker.group,
            "seconds": None if speaker.seconds is None else round(speaker.seconds, 3),
            "clips": speaker.clips,
            "attributes": speaker.attributes,
        }
        for speaker in found.corpus.speakers
    ]
    content = {
        "corpus": found.corpus.name,
        "reading": [*found.reading, *found.corpus.notes],
        "speakers": speakers,
        "corrections": [asdict(correction) for correction in found.corpus.corrections],
        "problems": found.problems,
    }
    return json.dumps(content, indent=2)


def as_summary(found: Inspection) -> str:
    corpus = found.corpus
    lines = [f"{corpus.name}: {len(corpus.speakers)} speakers", *found.reading, *corpus.notes, ""]
    lines.append(f"{'class':<10}{'speakers':>9}{'speech':>11}{'clips':>9}   clips a speaker")
    for name, labels in (("positive", {1}), ("negative", {0}), ("all", {0, 1})):
        if speakers := [speaker for speaker in corpus.speakers if speaker.label in labels]:
            lines.append(f"{name:<10}{_totals(speakers)}")
    if sizes := Counter(speaker.group for speaker in corpus.speakers if speaker.group).values():
        mixed = len({(speaker.group, speaker.label) for speaker in corpus.speakers}) - len(sizes)
        lines += [
            "",
            f"Groups: {len(sizes):,}, of {min(sizes):,} to {max(sizes):,} speakers; "
            f"{mixed:,} with both labels",
        ]
    if backbones := corpus.ready_backbones:
        lines += ["", f"Ready features: {', '.join(backbones)}"]
    if names := dict.fromkeys(name for speaker in corpus.speakers for name in speaker.attributes):
        lines += ["", f"Attributes: {', '.join(names)}"]
    for kind, count in Counter(correction.kind for correction in corpus.corrections).items():
        lines += ["", f"{kind[0].upper()}{kind[1:]} ({count}):"]
        lines += [
            f"  {'' if each.speaker is None else f'speaker {each.speaker}: '}{each.detail}"
            for each in corpus.corrections
            if each.kind == kind
        ]
    if not found.problems:
        lines += ["", "No problems." if corpus.corrections else "No corrections and no problems."]
    return "\n".join(lines)


def _totals(speakers: list[Speaker]) -> str:
    seconds = sum(speaker.seconds or 0 for speaker in speakers)
    speech = f"{seconds / 3600:.1f} h" if seconds >= 7200 else f"{seconds / 60:.1f} min"
    clips = [speaker.clips for speaker in speakers]
    return (
        f"{len(speakers):>9,}{speech if seconds else '-':>11}{sum(clips):>9,}"
        f"   {min(clips):,} to {max(clips):,}, median {median(clips):g}"
    )
