"""From the names in a study to the architectures that it trains."""

import tokenize
from collections import Counter
from pathlib import Path

from depool_stats.console import tell
from depool_stats.errors import InputError
from depool_stats.models.specification import POOLINGS, Architecture
from depool_stats.results.ties import architecture_digest
from depool_stats.sweeps.study import Study
from depool_stats.text import did_you_mean


def architectures_of(study: Study) -> list[Architecture]:
    """The architectures named, then the variants, each with the original that it is paired with."""
    names = study.architectures or POOLINGS
    chosen = [_named(name, study) for name in names if name not in study.variants]
    for name, variant in study.variants.items():
        if name.lower() in POOLINGS:
            raise InputError(f"A variant needs a name of its own, and {name} is built in.")
        if variant.threshold == "validation" and study.design.chosen_on_test:
            raise InputError(
                f"Variant {name} sets its threshold on validation speakers, and the paper's "
                "protocol has none. Leave it out, or use --protocol crossval."
            )
        if variant.of in study.variants:
            raise InputError(f"Variant {name} is of a variant. Give it all the changes itself.")
        original = next((each for each in chosen if each.name == variant.of), None)
        original = original or _named(variant.of, study)
        if original not in chosen:
            chosen.append(original)
        changes = variant.model_dump(exclude={"of"}, exclude_none=True)
        chosen.append(
            original.model_copy(update={**changes, "name": name, "variant_of": original.name})
        )
    if repeated := [name for name, n in Counter(each.name for each in chosen).items() if n > 1]:
        raise InputError(f"Two architectures are called {repeated[0]}. Give each name once.")
    return _distinct(chosen)


def _distinct(architectures: list[Architecture]) -> list[Architecture]:
    """Two names for one architecture would give the same runs, and be ranked twice."""
    by_digest: dict[str, Architecture] = {}
    for each in architectures:
        first = by_digest.setdefault(architecture_digest(each), each)
        if first is not each:
            tell(f"Variant {each.name} is left out, because it is the same as {first.name}.")
    return list(by_digest.values())


def _named(given: str, study: Study) -> Architecture:
    file, _, name = given.rpartition(":")
    source = None
    if file:
        source = _read_source(Path(file).expanduser())
    elif (name := given.lower()) not in POOLINGS:
        raise InputError(
            f"Unknown architecture {given!r}.{did_you_mean(name, [*POOLINGS, *study.variants])} "
            f"Give some of {', '.join(POOLINGS)}, or your own module as file.py:ClassName."
        )
    return Architecture(name=name, pooling=name, source=source, learning_rate=study.learning_rate)


def _read_source(path: Path) -> str:
    try:
        with tokenize.open(path) as file:
            return file.read()
    except (OSError, SyntaxError, UnicodeError) as error:
        raise InputError(f"The architecture's file {path} cannot be read: {error}") from error
