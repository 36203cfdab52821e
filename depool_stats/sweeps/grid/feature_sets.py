"""The features that a study trains on: each corpus, seen through each backbone."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from depool_stats.corpora.corpus import Corpus, Speaker
from depool_stats.corpora.demo import demo_corpora
from depool_stats.corpora.loading import load_corpora
from depool_stats.errors import InputError
from depool_stats.features.cache import Cache, Extractor, speech_digest
from depool_stats.features.checkpoints import (
    KNOWN,
    LOGMEL,
    PAPER_BACKBONES,
    READY,
    Backbone,
    find_backbone,
)
from depool_stats.sweeps.study import Study
from depool_stats.text import quoted

DEMO_BACKBONES = (LOGMEL, "whisper-tiny", "whisper-base")


@dataclass(frozen=True)
class FeatureSet:
    """One corpus through one backbone. The features may or may not be in the cache yet."""

    corpus: Corpus
    backbone: Backbone
    cache: Cache
    precision: str = "float32"

    @property
    def names(self) -> tuple[str, str]:
        return self.corpus.name, self.backbone.name

    @cached_property
    def extractor(self) -> Extractor:
        """A checkpoint that has not been seen is taken for a large one, with nothing cached."""
        checkpoint, revision = self.backbone.checkpoint, self.backbone.revision
        shape = self.backbone.shape or KNOWN["wavlm-large"].shape
        return Extractor(checkpoint, revision or checkpoint, self.precision, *shape)

    @cached_property
    def speeches(self) -> list[str]:
        """The digest of each speaker's speech."""
        return [speech_digest(speaker, self.backbone.name) for speaker in self.corpus.speakers]

    @property
    def keys(self) -> list[str]:
        """Each speaker's entry in the cache."""
        return [self.extractor.key(speech) for speech in self.speeches]

    def uncached(self) -> dict[str, Speaker]:
        """The speakers still to extract, by the digest of their speech."""
        return {
            speech: speaker
            for speech, speaker in zip(self.speeches, self.corpus.speakers, strict=True)
            if not self.cache.holds(self.extractor.key(speech))
        }


def corpora_of(study: Study, cache: Cache) -> list[Corpus]:
    """Speakers are sorted, so that the order of a manifest's rows changes no split."""
    paths = [path.expanduser() for path in study.corpora]
    corpora = load_corpora(paths, study.corpus_options) if paths else demo_corpora(cache.demo)
    return [
        replace(corpus, speakers=tuple(sorted(corpus.speakers, key=lambda speaker: speaker.id)))
        for corpus in corpora
    ]


def feature_sets_of(
    study: Study, corpora: Sequence[Corpus], cache: Cache, revisions: Mapping[str, str | None]
) -> list[FeatureSet]:
    """`revisions` names, by backbone, the checkpoints that stored runs used and new ones must."""
    ready = {name for corpus in corpora for name in corpus.ready_backbones}
    of_audio: list[Backbone] = []
    if any(not corpus.ready_backbones for corpus in corpora):
        names = study.backbones or (PAPER_BACKBONES if study.corpora else DEMO_BACKBONES)
        names = [name for name in names if name in (*KNOWN, LOGMEL) or name not in ready]
        of_audio = [_locate(name, revisions.get(name), cache) for name in names]
    elif unknown := [name for name in study.backbones or () if name not in ready]:
        raise InputError(
            f"There is no audio for the backbone {quoted(unknown)}, only ready features called "
            f"{quoted(sorted(ready))}. Name those, or leave --backbones out."
        )
    if twice := [name for name, n in Counter(each.name for each in of_audio).items() if n > 1]:
        raise InputError(f"Two backbones are called {twice[0]}. Give each name once.")

    feature_sets = []
    for corpus in corpora:
        shapes = {part.backbone: part.shape[1:] for part in corpus.speakers[0].ready}
        backbones = [
            Backbone(name, READY, READY, shape)
            for name, shape in shapes.items()
            if study.backbones is None or name in study.backbones
        ]
        if not (backbones := backbones if shapes else of_audio):
            raise InputError(f"None of the backbones is for the corpus {corpus.name}. Add one.")
        feature_sets += [FeatureSet(corpus, backbone, cache) for backbone in backbones]
    return feature_sets


def _locate(name: str, revision: str | None, cache: Cache) -> Backbone:
    """Features that were extracted elsewhere stand in for a checkpoint that is not here."""
    backbone = find_backbone(name, revision)
    for cached in cache.extractors() if backbone.needs_download else []:
        if cached.checkpoint == backbone.checkpoint and revision in (None, cached.revision):
            return replace(backbone, revision=cached.revision, shape=(cached.layers, cached.width))
    return backbone


def to_download(feature_sets: Sequence[FeatureSet]) -> list[Backbone]:
    """The backbones that extraction needs and this machine lacks."""
    lacking = [each for each in feature_sets if each.backbone.needs_download and each.uncached()]
    return list(dict.fromkeys(each.backbone for each in lacking))
