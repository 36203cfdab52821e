"""The record of a study, and its reconciliation with the runs that a folder already holds."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any

import numpy as np

from depool_stats.corpora.corpus import Corpus
from depool_stats.errors import InputError
from depool_stats.features.cache import digest_of, speech_digest
from depool_stats.models.specification import Architecture, Recipe
from depool_stats.results.record import (
    BackboneRecord,
    CorpusRecord,
    Hardware,
    Inputs,
    Record,
    RunKey,
    SettingsRecord,
    SpeakerRecord,
    SplitRecord,
)
from depool_stats.sweeps.cells import Cell
from depool_stats.sweeps.engine import Arithmetic
from depool_stats.sweeps.given_splits import read_splits
from depool_stats.sweeps.study import Study
from depool_stats.tabular.columns import quoted
from depool_stats.training.splits import Split, split_for_seed

_LIBRARIES = ("numpy", "pandas", "ray", "scipy", "soundfile", "soxr", "torch", "transformers")
_MAY_CHANGE = {"seeds", "backbones", "architectures", "metric"}


def inputs_of(study: Study, corpora: Sequence[Corpus], seeds: int) -> dict[str, Inputs]:
    if study.splits:
        given = read_splits(study.splits.expanduser(), corpora, seeds, study.protocol)
        return {corpus.name: _inputs(corpus, given[corpus.name]) for corpus in corpora}
    inputs = {}
    for corpus in corpora:
        labels = np.array([speaker.label for speaker in corpus.speakers])
        splits = [split_for_seed(labels, seed, study.protocol) for seed in range(seeds)]
        inputs[corpus.name] = _inputs(corpus, splits)
    return inputs


def _inputs(corpus: Corpus, by_seed: Sequence[Split]) -> Inputs:
    seeds = defaultdict(list)
    for seed, split in enumerate(by_seed):
        seeds[split.name].append(seed)
    speakers = {
        each.id: SpeakerRecord(
            label=each.label,
            seconds=each.seconds,
            clips=each.clips,
            attributes=each.attributes,
            digests={name: speech_digest(each, name) for name in corpus.ready_backbones or [""]},
        )
        for each in corpus.speakers
    }
    splits = [SplitRecord.of(by_seed[own[0]], own, len(speakers)) for own in seeds.values()]
    return Inputs(speakers=speakers, splits=splits)


def record_of(
    study: Study,
    cells: Sequence[Cell],
    architectures: list[Architecture],
    inputs: dict[str, Inputs],
    arithmetic: Arithmetic,
    hardware: Hardware,
) -> Record:
    backbones = {
        each.name: BackboneRecord(
            checkpoint="a local folder" if Path(each.checkpoint).is_absolute() else each.checkpoint,
            revision=each.revision,
        )
        for each in (cell.backbone for cell in cells)
    }
    corpora = {
        name: CorpusRecord(
            digest=digest_of({n: (s.label, s.digests) for n, s in inputs[name].speakers.items()}),
            speakers=len(corpus.speakers),
            positives=int(inputs[name].labels.sum()),
            backbones=[cell.backbone.name for cell in cells if cell.corpus.name == name],
            corrections=list(corpus.corrections),
        )
        for name, corpus in {cell.corpus.name: cell.corpus for cell in cells}.items()
    }
    settings = SettingsRecord(
        **study.model_dump(include={*Recipe.model_fields, "seeds", "protocol", "metric"}),
        **asdict(arithmetic),
        backbones=list(backbones),
        architectures=architectures,
        custom_splits=study.splits is not None,
    )
    return Record(
        synthetic=not study.corpora,
        settings=settings,
        corpora=corpora,
        backbones=backbones,
        libraries={"python": python_version(), **{name: version(name) for name in _LIBRARIES}},
        hardware=hardware,
        inputs=inputs,
    )


def reconcile(new: Record, old: Record | None, stored: Collection[RunKey], folder: Path) -> Record:
    """The new record widened to cover every stored run, or an error that names what differs."""
    if old is None or not stored:
        return new
    cells = {run[:2] for run in stored}
    names = {run.architecture for run in stored}
    architectures = {each.name: each for each in old.settings.architectures if each.name in names}
    backbones = {n: each for n, each in old.backbones.items() if n in {b for _, b in cells}}
    seeds = {run.seed for run in stored}

    differences = list(_changes("", _fixed(old.settings), _fixed(new.settings)))
    for each in new.settings.architectures:
        before = architectures.get(each.name, each)
        differences += _changes(f"{each.name}'s ", before.model_dump(), each.model_dump())
    for name, backbone in new.backbones.items():
        if (revision := backbones.get(name, backbone).revision) != backbone.revision:
            differences.append(f"{name}'s checkpoint was {revision}, and is {backbone.revision}")
    for corpus in sorted({corpus for corpus, _ in cells}):
        if corpus in new.inputs:
            differences += _changed_inputs(corpus, old.inputs[corpus], new.inputs[corpus], seeds)
        else:
            differences.append(f"the corpus {corpus} is not given")
    if differences:
        raise InputError.listing(
            f"{folder} holds runs of a different study, and they must not be mixed. Choose "
            "another --out, or undo these changes:",
            differences,
        )

    architectures |= {each.name: each for each in new.settings.architectures}
    backbones |= new.backbones
    wider = {
        "seeds": max(new.settings.seeds, max(seeds) + 1),
        "architectures": list(architectures.values()),
        "backbones": list(backbones),
    }
    corpora = {
        name: corpus.model_copy(
            update={
                "backbones": [b for b in backbones if b in corpus.backbones or (name, b) in cells]
            }
        )
        for name, corpus in new.corpora.items()
    }
    for name, inputs in new.inputs.items():
        for speaker, earlier in old.inputs.get(name, inputs).speakers.items():
            if now := inputs.speakers.get(speaker):
                now.digests = earlier.digests | now.digests
    return new.model_copy(
        update={
            "settings": new.settings.model_copy(update=wider),
            "backbones": backbones,
            "corpora": corpora,
            "libraries": {n: _both(old.libraries.get(n, v), v) for n, v in new.libraries.items()},
        }
    )


def _both(earlier: str, now: str) -> str:
    """Every version that the runs may have come from."""
    return " and ".join(dict.fromkeys([*earlier.split(" and "), now]))


def _fixed(settings: SettingsRecord) -> dict[str, Any]:
    fixed = settings.model_dump(exclude=_MAY_CHANGE)
    return {**fixed.pop("sizes"), **fixed}


def _changes(owner: str, before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    for name, value in now.items():
        if name == "source" and value != before[name]:
            yield f"{owner}file has changed"
        elif value != before[name]:
            yield f"{owner}{name} was {before[name]}, and is {value}"


def _changed_inputs(corpus: str, before: Inputs, now: Inputs, seeds: set[int]) -> list[str]:
    kept = {n: (s, now.speakers[n]) for n, s in before.speakers.items() if n in now.speakers}
    speakers = {
        "speakers are new": [name for name in now.speakers if name not in kept],
        "speakers are gone": [name for name in before.speakers if name not in kept],
        "speakers have another label": [n for n, (a, b) in kept.items() if a.label != b.label],
        "speakers have other audio, spans or features": [
            name
            for name, (a, b) in kept.items()
            if a.digests | b.digests != b.digests | a.digests
            or ("" in a.digests) != ("" in b.digests)
        ],
    }
    changes = [f"in {corpus}, these {how}: {quoted(who)}" for how, who in speakers.items() if who]
    old, new = (
        {seed: (each.name, each.roles) for each in inputs.splits for seed in each.seeds}
        for inputs in (before, now)
    )
    if not changes and (moved := [seed for seed in sorted(seeds) if old[seed] != new[seed]]):
        changes.append(f"in {corpus}, the split of seed {moved[0]} has changed")
    return changes
