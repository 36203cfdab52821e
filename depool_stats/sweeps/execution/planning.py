"""Cutting what is missing into tasks. The cuts do not depend on the number of workers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product

from depool_stats.corpora.corpus import Speaker
from depool_stats.features.checkpoints import checkpoint_files
from depool_stats.models.specification import Architecture, Recipe
from depool_stats.results.record import Record, RunKey
from depool_stats.splits import Split
from depool_stats.sweeps.execution.tasks import Extraction, Unit
from depool_stats.sweeps.grid.feature_sets import FeatureSet

SEEDS_PER_BLOCK = {"cpu": 5, "cuda": 20}
UNIT_BYTES = {"cpu": 1.3e9, "cuda": 6e9}
EXTRACTION_CLIPS = {"cpu": 128, "cuda": 2048}


def plan_extractions(feature_sets: Sequence[FeatureSet], device: str) -> list[Extraction]:
    """Tasks for the speech that is not cached. Speech that two corpora share is extracted once."""
    tasks, planned = [], set()
    for features in feature_sets:
        extractor = features.extractor
        name, folder = features.backbone.name, features.backbone.folder
        files = {path.name: path for path in checkpoint_files(folder)} if folder else {}
        speakers = {
            speech: replace(each, ready=tuple(p for p in each.ready if p.backbone == name))
            for speech, each in features.uncached().items()
            if extractor.key(speech) not in planned
        }
        planned |= {extractor.key(speech) for speech in speakers}
        for batch in _batches(speakers, EXTRACTION_CLIPS[device]):
            tasks.append(Extraction(extractor, name, batch, device, files))
    return tasks


def _batches(speakers: Mapping[str, Speaker], clips: int) -> Iterator[dict[str, Speaker]]:
    """The speakers in turn, in batches that each have about so many clips."""
    batch, gathered = {}, 0
    for speech, speaker in speakers.items():
        batch[speech], gathered = speaker, gathered + speaker.clips
        if gathered >= clips:
            yield batch
            batch, gathered = {}, 0
    if batch:
        yield batch


def plan_units(features: FeatureSet, record: Record, missing: Mapping[RunKey, str]) -> list[Unit]:
    """A unit is the missing runs of a block of seeds, cut further only to fit in memory.

    `missing` has the tie of each run that is to be trained.
    """
    settings, inputs = record.settings, record.inputs[features.corpus.name]
    keys = features.keys
    empty = Unit(
        *features.names,
        labels=inputs.labels,
        clips=sum(speaker.clips for speaker in features.corpus.speakers),
        extractor=features.extractor,
        keys=keys,
        recipe=Recipe(**settings.model_dump(include=set(Recipe.model_fields))),
        device=settings.device,
        precision=settings.precision,
        held_files={key: features.cache.path(key) for key in keys},
    )
    splits, seeds = inputs.splits_by_seed(), record.seeds(features.corpus.name)
    blocks: dict[tuple[int, tuple[Architecture, ...]], dict[int, Split]] = defaultdict(dict)
    for family, seed in product(_families(settings.architectures), seeds):
        if wanted := tuple(a for a in family if RunKey(*features.names, a.name, seed) in missing):
            # A run in a half has half the work, so a block holds twice as many.
            size = SEEDS_PER_BLOCK[settings.device] * (1 if splits[seed].half is None else 2)
            blocks[seed // size, wanted][seed] = splits[seed]
    return [
        replace(part, ties={run: missing[run] for run in part.runs()})
        for (_, wanted), own in blocks.items()
        for part in _fitting(replace(empty, architectures=wanted, splits=own))
    ]


def _families(architectures: Sequence[Architecture]) -> list[list[Architecture]]:
    """Architectures that can share a unit: the built-in ones that see the same features.

    A user's module trains apart, so that its faults cost no other run.
    """
    families = defaultdict(list)
    for each in sorted(architectures, key=lambda each: each.pooling):
        families[each.source and each.pooling, each.normalisation].append(each)
    return list(families.values())


def _fitting(unit: Unit) -> list[Unit]:
    if unit.memory_bytes <= UNIT_BYTES[unit.device]:
        return [unit]
    parts = unit.by_seed() or unit.by_architecture()
    return [fitting for part in parts for fitting in _fitting(part)] or [unit]
