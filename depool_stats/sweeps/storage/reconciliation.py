"""Joining what a command asks for to the study that its folder already holds."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import Any

from depool_stats.errors import InputError
from depool_stats.models.specification import Architecture
from depool_stats.results.record import Failure, Inputs, Record, RunKey, SettingsRecord
from depool_stats.results.ties import architecture_digest, features_digest, runs_by_tie, ties_of
from depool_stats.text import quoted

_MAY_CHANGE = {"seeds", "backbones", "architectures", "halvings", "metric", "against"}


def reconcile(new: Record, old: Record | None, stored: Collection[RunKey], folder: Path) -> Record:
    """The new record, widened to cover the old one's `stored` runs and its failures.

    What is the same under another name takes the new name. Anything that differs is an error.
    """
    if old is None:
        return new
    corpora = _todays_names(new, old, stored)
    _refuse_differences(new, old, stored, corpora, folder)
    joined = new.model_copy(deep=True, update={"adopted": old.adopted})
    _add_backbones(joined, old, stored, corpora)
    joined.failures = _lasting_failures(joined, old, stored) if old.failures else []
    _add_architectures(joined, old, [*stored, *(failure.run for failure in joined.failures)])
    names = {each.name for each in joined.settings.architectures}
    joined.removed = [name for name in old.removed if name not in names]
    if stored:
        joined.libraries = {n: _both(old.libraries.get(n, v), v) for n, v in new.libraries.items()}
    return joined


def _todays_names(new: Record, old: Record, stored: Collection[RunKey]) -> dict[str, str]:
    """Today's name for each corpus that has stored runs: found by content, or else by name."""
    earlier = sorted({run.corpus for run in stored})

    def same(before: str, now: str) -> bool:
        return not _changed_speakers(now, old.inputs[before], new.inputs[now])

    names = {name: name for name in earlier if name in new.inputs and same(name, name)}
    for name in [name for name in earlier if name not in names]:
        free = [each for each in new.inputs if each not in names.values()]
        if found := [each for each in free if same(name, each)]:
            names[name] = found[0]
    return {n: n for n in earlier if n in new.inputs and n not in names.values()} | names


def _refuse_differences(
    new: Record, old: Record, stored: Collection[RunKey], corpora: Mapping[str, str], folder: Path
) -> None:
    if not stored:
        return
    differences = list(_changes("", _fixed(old.settings), _fixed(new.settings)))
    for name in sorted({run.backbone for run in stored} & new.backbones.keys()):
        if (before := old.backbones[name].revision) != (now := new.backbones[name].revision):
            differences.append(f"{name}'s checkpoint was {before}, and is {now}")
    for corpus in sorted({run.corpus for run in stored}):
        if today := corpora.get(corpus):
            seeds = sorted({run.seed for run in stored if run.corpus == corpus})
            inputs = today, old.inputs[corpus], new.inputs[today]
            speakers = _changed_speakers(*inputs)
            if not speakers and old.inputs[corpus].divides(new.inputs[today].groups):
                raise InputError(
                    f"The runs in {folder} cannot be continued: they were split without regard to "
                    f"the groups of {today}, so speakers of one group both trained and were "
                    "tested, and the scores are too high. Choose another --out. If those speakers "
                    "are unrelated, add --column group="
                )
            differences += speakers or _changed_splits(*inputs, seeds)
        else:
            differences.append(f"the corpus {corpus} is not given")

    asked = {each.name: each for each in new.settings.architectures}
    changed = [each for each in _not_asked(new, old, stored) if each.name in asked]
    cure = "Choose another --out, or undo these changes:"
    if changed and not differences:
        names = ",".join(each.name for each in changed)
        cure = f"To train afresh what has changed, add --redo {names}. {cure}"
    for each in changed:
        differences += _changes(f"{each.name}'s ", each.model_dump(), asked[each.name].model_dump())
    if differences:
        raise InputError.listing(
            f"{folder} holds runs of a different study, and they must not be mixed. {cure}",
            differences,
        )


def _not_asked(new: Record, old: Record, runs: Collection[RunKey]) -> list[Architecture]:
    """The old architectures of these runs that the new record has under no name."""
    names = {run.architecture for run in runs}
    asked = {architecture_digest(each) for each in new.settings.architectures}
    return [
        each
        for each in old.settings.architectures
        if each.name in names and architecture_digest(each) not in asked
    ]


def _add_backbones(
    joined: Record, old: Record, stored: Collection[RunKey], corpora: Mapping[str, str]
) -> None:
    """Add the backbones that have stored runs, and that this command does not ask for."""
    asked = {
        (corpus, features_digest(joined, corpus, backbone))
        for corpus, found in joined.corpora.items()
        for backbone in found.backbones
    }
    for corpus, backbone in {(run.corpus, run.backbone) for run in stored}:
        today = corpora[corpus]
        if (today, features_digest(old, corpus, backbone)) not in asked:
            joined.backbones.setdefault(backbone, old.backbones[backbone])
            joined.corpora[today].backbones.append(backbone)
            for name, speaker in joined.inputs[today].speakers.items():
                speaker.digests = old.inputs[corpus].speakers[name].digests | speaker.digests
    order = [name for name in old.backbones | joined.backbones if name in joined.backbones]
    joined.backbones = {name: joined.backbones[name] for name in order}
    joined.settings = joined.settings.model_copy(update={"backbones": order})
    for found in joined.corpora.values():
        found.backbones = [name for name in order if name in found.backbones]


def _add_architectures(joined: Record, old: Record, runs: Collection[RunKey]) -> None:
    """Add the seeds, halves and architectures of these runs. The old ones keep their order."""
    asked, earlier = joined.settings.architectures, old.settings.architectures
    names = {each.name for each in asked}
    others = [each for each in _not_asked(joined, old, runs) if each.name not in names]
    by_name = {each.name: at for at, each in enumerate(earlier)}
    by_digest = {architecture_digest(each): at for at, each in enumerate(earlier)}
    wider = sorted(
        [*asked, *others],
        key=lambda a: by_name.get(a.name, by_digest.get(architecture_digest(a), len(earlier))),
    )
    seeds, halvings = map(max, old.extent(runs), (joined.settings.seeds, joined.settings.halvings))
    joined.settings = joined.settings.model_copy(
        update={"seeds": seeds, "halvings": halvings, "architectures": wider}
    )


def _lasting_failures(joined: Record, old: Record, stored: Collection[RunKey]) -> list[Failure]:
    """The old failures, under today's names, of runs that would still be trained the same way."""
    failed = {each.run: each.cause for each in old.failures if each.run not in stored}
    widest = joined.model_copy()
    _add_architectures(widest, old, [*stored, *failed])
    before, now = ties_of(old), runs_by_tie(widest)
    causes = {run: why for was, why in failed.items() for run in now.get(before.get(was, ""), ())}
    return [Failure(run=run, cause=cause) for run, cause in causes.items()]


def _both(earlier: str, now: str) -> str:
    """Name every version of a library that the runs may have come from."""
    return " and ".join(dict.fromkeys([*earlier.split(" and "), now]))


def _fixed(settings: SettingsRecord) -> dict[str, Any]:
    """The settings that all of a folder's runs must share, with each size as one of them."""
    fixed = settings.model_dump(exclude=_MAY_CHANGE)
    return {**fixed.pop("sizes"), **fixed}


def _changes(owner: str, before: Mapping[str, Any], now: Mapping[str, Any]) -> Iterator[str]:
    for name, value in now.items():
        if name == "source" and value != before[name]:
            yield f"{owner}file has changed"
        elif value != before[name]:
            yield f"{owner}{name} was {before[name]}, and is {value}"


def _changed_speakers(corpus: str, before: Inputs, now: Inputs) -> list[str]:
    kept = {n: (s, now.speakers[n]) for n, s in before.speakers.items() if n in now.speakers}
    speakers = {
        "speakers are new": [name for name in now.speakers if name not in kept],
        "speakers are gone": [name for name in before.speakers if name not in kept],
        "speakers have another label": [n for n, (a, b) in kept.items() if a.label != b.label],
        "speakers have other audio, spans or features": [
            name
            for name, (a, b) in kept.items()
            if any(b.digests.get(key, digest) != digest for key, digest in a.digests.items())
            or ("" in a.digests) != ("" in b.digests)
        ],
    }
    return [f"in {corpus}, these {how}: {quoted(who)}" for how, who in speakers.items() if who]


def _changed_splits(corpus: str, before: Inputs, now: Inputs, seeds: list[int]) -> list[str]:
    old, new = (
        {seed: (each.name, each.roles) for each in inputs.splits for seed in each.seeds}
        for inputs in (before, now)
    )
    moved = [seed for seed in seeds if old[seed] != new.get(seed)]
    return [f"in {corpus}, the split of seed {moved[0]} has changed"] if moved else []
