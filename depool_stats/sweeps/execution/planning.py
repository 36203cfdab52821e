"""Cutting what is missing into tasks. The cuts do not depend on the number of workers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from depool_stats.console import tell
from depool_stats.corpora.corpus import Speaker
from depool_stats.features.cache import Cache, Extractor
from depool_stats.features.checkpoints import checkpoint_files
from depool_stats.models.specification import Architecture, Recipe
from depool_stats.results.record import Record, RunKey
from depool_stats.sweeps.execution.tasks import Extraction, Unit
from depool_stats.sweeps.grid.feature_sets import FeatureSet

SEEDS_PER_BLOCK = {"cpu": 5, "cuda": 20}
UNIT_BYTES = {"cpu": 1.3e9, "cuda": 6e9}
EXTRACTION_CLIPS = {"cpu": 128, "cuda": 2048}


def discard_damaged(feature_sets: Sequence[FeatureSet], cache: Cache, precision: str) -> None:
    extractors = [(features, features.extractor(precision)) for features in feature_sets]
    keys = {
        extractor.key(speech)
        for features, extractor in extractors
        if extractor
        for speech in features.speeches
    }
    with ThreadPoolExecutor(4) as threads:
        damaged = [
            k for k, bad in zip(keys, threads.map(cache.is_damaged, keys), strict=True) if bad
        ]
    for key in damaged:
        cache.path(key).unlink(missing_ok=True)
    if damaged:
        tell(f"Damaged entries in the feature cache, to be extracted again: {len(damaged)}.")


def plan_extractions(
    feature_sets: Sequence[FeatureSet], cache: Cache, device: str, precision: str
) -> list[Extraction]:
    tasks, planned = [], set()
    for features in feature_sets:
        if (extractor := features.extractor(precision)) is None:
            continue
        name, folder = features.backbone.name, features.backbone.folder
        files = {path.name: path for path in checkpoint_files(folder)} if folder else {}
        speakers = {
            speech: replace(each, ready=tuple(p for p in each.ready if p.backbone == name))
            for speech, each in features.uncached(cache, precision).items()
            if extractor.key(speech) not in planned
        }
        planned |= {extractor.key(speech) for speech in speakers}
        for group in _about(EXTRACTION_CLIPS[device], speakers):
            tasks.append(Extraction(extractor, name, group, device, files))
    return tasks


def _about(clips: int, speakers: Mapping[str, Speaker]) -> Iterator[dict[str, Speaker]]:
    group, gathered = {}, 0
    for speech, speaker in speakers.items():
        group[speech], gathered = speaker, gathered + speaker.clips
        if gathered >= clips:
            yield group
            group, gathered = {}, 0
    if group:
        yield group


def plan_units(
    features: FeatureSet,
    extractor: Extractor,
    record: Record,
    missing: Mapping[RunKey, str],
    cache: Cache,
) -> list[Unit]:
    """A unit is the missing runs of a block of seeds, cut further only to fit in memory.

    `missing` has the tie of each run that is to be trained.
    """
    settings, inputs = record.settings, record.inputs[features.corpus.name]
    keys, splits = [extractor.key(speech) for speech in features.speeches], inputs.splits_by_seed()
    whole = Unit(
        *features.names,
        architectures=[],
        splits={},
        labels=inputs.labels,
        clips=sum(speaker.clips for speaker in features.corpus.speakers),
        extractor=extractor,
        keys=keys,
        recipe=Recipe(**{name: getattr(settings, name) for name in Recipe.model_fields}),
        device=settings.device,
        precision=settings.precision,
        held_files={key: cache.path(key) for key in keys},
        tie_of={},
    )
    blocks: dict[tuple[int, tuple[Architecture, ...]], list[int]] = defaultdict(list)
    for family in _families(settings.architectures):
        for seed in range(settings.seeds):
            if wanted := tuple(
                a for a in family if RunKey(*features.names, a.name, seed) in missing
            ):
                blocks[seed // SEEDS_PER_BLOCK[settings.device], wanted].append(seed)
    units = [
        replace(whole, architectures=list(wanted), splits={seed: splits[seed] for seed in seeds})
        for (_, wanted), seeds in blocks.items()
    ]
    return [
        replace(part, tie_of={run: missing[run] for run in part.runs()})
        for unit in units
        for part in _fitting(unit)
    ]


def _families(architectures: Sequence[Architecture]) -> list[list[Architecture]]:
    """Those that can share a unit: the built-in ones that see the same features.

    A user's module trains apart, so that its faults cost no other run.
    """
    families = defaultdict(list)
    for each in sorted(architectures, key=lambda each: each.pooling):
        families[each.source and each.pooling, each.normalisation].append(each)
    return list(families.values())


def _fitting(unit: Unit) -> list[Unit]:
    if unit.memory_bytes <= UNIT_BYTES[unit.device]:
        return [unit]
    halves = unit.by_seed() or unit.by_architecture()
    return [part for half in halves for part in _fitting(half)] or [unit]
