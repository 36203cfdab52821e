"""From the paths that a user gives to validated corpora."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from depool_stats.corpora.corpus import Corpus
from depool_stats.corpora.known.recognition import read_known
from depool_stats.corpora.listing import Listing
from depool_stats.corpora.manifest import read_manifest
from depool_stats.corpora.options import CorpusOptions
from depool_stats.corpora.overlap import match_speakers, separate_cohorts
from depool_stats.corpora.roles import ROLES
from depool_stats.corpora.validation import refuse_small_classes, validate
from depool_stats.errors import InputError
from depool_stats.tabular.columns import refuse_unknown_roles

MOST_PROBLEMS_SHOWN = 100
_DEFAULTS = CorpusOptions()
_MANIFEST = re.compile(r"manifest\.(csv|tsv|xlsx|parquet|jsonl)", re.IGNORECASE)


@dataclass(frozen=True)
class Inspection:
    """What was found. The corpus is fit for use only if there are no problems."""

    corpus: Corpus
    reading: list[str]
    problems: list[str]


def load_corpora(paths: Sequence[Path], options: CorpusOptions = _DEFAULTS) -> list[Corpus]:
    """Read and validate every corpus, or raise one InputError that lists all the problems."""
    inspections = inspect_corpora(paths, options)
    refuse_problems(inspections)
    return [inspection.corpus for inspection in inspections]


def refuse_problems(inspections: Sequence[Inspection]) -> None:
    problems = [
        f"{each.corpus.name}: {problem}" if len(inspections) > 1 else problem
        for each in inspections
        for problem in each.problems
    ]
    if not problems:
        return
    names = " and ".join(each.corpus.name for each in inspections if each.problems)
    shown = problems[:MOST_PROBLEMS_SHOWN]
    if hidden := len(problems) - len(shown):
        shown.append(f"and {hidden:,} more; `depool-stats check --json` lists them all")
    count = "a problem" if len(problems) == 1 else f"{len(problems):,} problems"
    raise InputError.listing(f"Found {count} in {names}:", shown)


def inspect_corpora(paths: Sequence[Path], options: CorpusOptions = _DEFAULTS) -> list[Inspection]:
    refuse_unknown_roles(options.columns, ROLES)
    paths = [_manifest_in(Path(path)) for path in paths]
    listings = _list_all(paths, options)
    _name_apart(listings, paths)
    _refuse_unused_options(listings, options)
    separate_cohorts(listings)
    everyone = [validate(listing, skip=options.skip_unreadable) for listing in listings]
    everyone = match_speakers(listings, everyone)
    inspections = []
    for listing, speakers in zip(listings, everyone, strict=True):
        refuse_small_classes(listing, speakers)
        corpus = Corpus(
            listing.name, tuple(speakers), tuple(listing.corrections), notes=tuple(listing.notes)
        )
        inspections.append(Inspection(corpus, listing.reading, listing.problems))
    return inspections


def _manifest_in(path: Path) -> Path:
    """A folder's manifest, in any format and letter case; otherwise the path itself."""
    manifests = sorted(
        (file for file in path.glob("*.*") if _MANIFEST.fullmatch(file.name)),
        key=lambda file: (file.suffix.lower() != ".csv", file.name),
    )
    return manifests[0] if manifests else path


def _list_all(paths: list[Path], options: CorpusOptions) -> list[Listing]:
    manifests = {at: _list(path, options) for at, path in enumerate(paths) if not path.is_dir()}
    # A threshold for a manifest's scores is not meant for a known corpus's own scale.
    if any("threshold" in listing.options_used for listing in manifests.values()):
        options = replace(options, threshold=None)
    return [manifests.get(at) or _list(path, options) for at, path in enumerate(paths)]


def _list(path: Path, options: CorpusOptions) -> Listing:
    try:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give a manifest, or a corpus's folder")
        return read_known(path, options) if path.is_dir() else read_manifest(path, options)
    except InputError as error:
        return Listing(path.name, problems=[str(error)])


def _name_apart(listings: list[Listing], paths: list[Path]) -> None:
    """Corpora of one name take their folder's name too, and failing that a number."""
    seen: set[Path] = set()
    counts = Counter(listing.name.casefold() for listing in listings)
    taken: Counter[str] = Counter()
    for listing, path in zip(listings, paths, strict=True):
        whole = path.resolve()
        whole = whole.parent if whole.stem.lower() == "manifest" else whole
        if whole in seen:
            listing.problems.append(f"{path} is given twice. Give each corpus once")
        seen.add(whole)
        if counts[listing.name.casefold()] > 1:
            listing.name = f"{whole.parent.name}-{listing.name}"
        taken[listing.name.casefold()] += 1
        if (number := taken[listing.name.casefold()]) > 1:
            listing.name = f"{listing.name}-{number}"


def _refuse_unused_options(listings: list[Listing], options: CorpusOptions) -> None:
    """A mistyped option must not leave the labels to a default."""
    if not listings or any(listing.problems for listing in listings):
        return
    complaints = {
        role: f"--column {role}={name} names no column of a manifest"
        for role, name in options.columns.items()
        if name
    }
    if options.positive:
        complaints["positive"] = f"--positive {options.positive} is none of a manifest's labels"
    if options.threshold is not None:
        complaints["threshold"] = "--threshold is for scores, and these labels are classes"
    used = set().union(*(listing.options_used for listing in listings))
    listings[0].problems += [
        f"{complaint}. Correct or drop it"
        for name, complaint in complaints.items()
        if name not in used
    ]
