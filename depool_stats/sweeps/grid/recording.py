"""The record of a study, as one command asks for it."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from platform import python_version

from depool_stats.corpora.corpus import Corpus
from depool_stats.features.cache import digest_of, speech_digest
from depool_stats.metrics.definitions import PRIMARY_METRIC
from depool_stats.models.specification import Architecture, Recipe
from depool_stats.results import record
from depool_stats.splits import SEEDS_PER_HALVING, Split
from depool_stats.sweeps.grid.feature_sets import FeatureSet
from depool_stats.sweeps.grid.given_splits import read_splits
from depool_stats.sweeps.study import Study

_LIBRARIES = ("av", "numpy", "pandas", "ray", "scipy", "soundfile", "soxr", "torch", "transformers")


def inputs_of(
    study: Study, corpora: Sequence[Corpus], seeds: int, halvings: int
) -> dict[str, record.Inputs]:
    """Each corpus's speakers, and its splits for so many seeds and draws of halves."""
    design, inputs = study.design, {}
    given = read_splits(study.splits.expanduser(), corpora, seeds, design) if study.splits else {}
    for corpus in corpora:
        splits = given.get(corpus.name) or design.splits(corpus.labels, seeds, corpus.groups)
        splits |= design.half_splits(corpus.labels, halvings * SEEDS_PER_HALVING, corpus.groups)
        inputs[corpus.name] = _inputs(corpus, splits)
    return inputs


def _inputs(corpus: Corpus, by_seed: Mapping[int, Split]) -> record.Inputs:
    seeds = defaultdict(list)
    for seed, split in by_seed.items():
        seeds[split.name].append(seed)
    speakers = {
        each.id: record.SpeakerRecord(
            label=each.label,
            seconds=each.seconds,
            clips=each.clips,
            attributes=each.attributes,
            group=each.group,
            digests={name: speech_digest(each, name) for name in corpus.ready_backbones or [""]},
        )
        for each in corpus.speakers
    }
    splits = [record.SplitRecord.of(by_seed[own[0]], own, len(speakers)) for own in seeds.values()]
    return record.Inputs(speakers=speakers, splits=splits)


def record_of(
    study: Study,
    feature_sets: Sequence[FeatureSet],
    architectures: list[Architecture],
    inputs: dict[str, record.Inputs],
    arithmetic: record.Arithmetic,
    hardware: record.Hardware,
) -> record.Record:
    backbones = {
        each.name: record.BackboneRecord(
            checkpoint="a local folder" if Path(each.checkpoint).is_absolute() else each.checkpoint,
            revision=each.revision,
        )
        for each in (features.backbone for features in feature_sets)
    }
    corpora = {
        name: record.CorpusRecord(
            digest=digest_of({n: (s.label, s.digests) for n, s in inputs[name].speakers.items()}),
            speakers=len(corpus.speakers),
            positives=int(corpus.labels.sum()),
            backbones=[each.backbone.name for each in feature_sets if each.corpus.name == name],
            corrections=list(corpus.corrections),
        )
        for name, corpus in {each.corpus.name: each.corpus for each in feature_sets}.items()
    }
    settings = record.SettingsRecord(
        **study.model_dump(include={*Recipe.model_fields, "seeds", "protocol"}),
        metric=study.metric or PRIMARY_METRIC,
        against=study.against,
        halvings=study.halvings,
        **arithmetic.model_dump(),
        backbones=list(backbones),
        architectures=architectures,
        custom_splits=study.splits is not None,
    )
    return record.Record(
        synthetic=not study.corpora,
        settings=settings,
        corpora=corpora,
        backbones=backbones,
        libraries={"python": python_version(), **{name: version(name) for name in _LIBRARIES}},
        hardware=hardware,
        inputs=inputs,
    )
