"""What `check` prints and writes."""

import json
from collections import Counter
from dataclasses import asdict
from functools import cache
from pathlib import Path
from statistics import median

import pandas as pd

from depool_stats.corpora.corpus import Corpus, Speaker
from depool_stats.corpora.loading import Inspection
from depool_stats.corpora.roles import inert_name
from depool_stats.tabular.writing import write_csv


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


def write_manifest(corpus: Corpus, path: Path) -> None:
    """Write a manifest that reads back as the same speakers, groups, labels and speech."""
    folder = path.resolve().parent

    @cache
    def spelt(file: Path) -> str:
        whole = file.parent.resolve() / file.name
        return (whole.relative_to(folder) if whole.is_relative_to(folder) else whole).as_posix()

    rows = []
    for speaker in corpus.speakers:
        who = {"speaker": speaker.id, "path": None, "label": speaker.label, "group": speaker.group}
        attributes = {inert_name(name): value for name, value in speaker.attributes.items()}
        for span in speaker.spans:
            times = {"start": span.start_seconds, "end": span.end_seconds}
            channel = None if span.channel is None else str(span.channel)
            rows.append(
                {**who, "path": spelt(span.path), **times, "channel": channel, **attributes}
            )
        for part in speaker.ready:
            rows.append({**who, "path": spelt(part.path), "backbone": part.backbone, **attributes})
    write_csv(pd.DataFrame(rows).dropna(axis=1, how="all"), path, private=True)
