"""A run's tie: a digest of all that its training depends on, and of no name.

A stored run counts only in a study that gives the same tie. So another study's runs never count,
and a corpus or a variant can be renamed. Who trains and who is held out is part of the tie, so a
new kind of split needs no change here.

Ties are part of the stored format. A setting that is added later must stay out of the digest for
as long as it has the value that earlier runs were trained with.
"""

from collections import defaultdict

from depool_stats.features.cache import digest_of
from depool_stats.models.specification import Architecture, Recipe
from depool_stats.results.record import Arithmetic, Record, RunKey

_SHARED_SETTINGS = {*Recipe.model_fields, *Arithmetic.model_fields}


def ties_of(record: Record) -> dict[RunKey, str]:
    """The tie of every run in the record's grid."""
    shared = digest_of(record.settings.model_dump(include=_SHARED_SETTINGS))
    architectures = {each.name: architecture_digest(each) for each in record.settings.architectures}
    feature_sets = {
        (corpus, backbone): features_digest(record, corpus, backbone)
        for corpus, found in record.corpora.items()
        for backbone in found.backbones
    }
    roles = {
        (corpus, seed): split.roles
        for corpus, inputs in record.inputs.items()
        for split in inputs.splits
        for seed in split.seeds
    }
    return {
        run: digest_of(
            shared,
            feature_sets[run.corpus, run.backbone],
            architectures[run.architecture],
            run.seed,
            roles[run.corpus, run.seed],
        )
        for run in record.runs()
    }


def runs_by_tie(record: Record) -> dict[str, list[RunKey]]:
    """The runs that have each tie. There are several if a study gives one thing two names."""
    runs = defaultdict(list)
    for run, tie in ties_of(record).items():
        runs[tie].append(run)
    return dict(runs)


def architecture_digest(architecture: Architecture) -> str:
    return digest_of(architecture.model_dump(exclude={"name", "variant_of"}))


def features_digest(record: Record, corpus: str, backbone: str) -> str:
    """A digest of the checkpoint, and of each speaker's label and speech, in their order."""
    speakers = [(s.label, s.speech(backbone)) for s in record.inputs[corpus].speakers.values()]
    return digest_of(record.backbones[backbone].revision, speakers)
