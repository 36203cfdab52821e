"""From the paths that a user gives to validated corpora."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from depool_stats.corpora.corpus import Corpus, Speaker
from depool_stats.corpora.listing import Listing
from depool_stats.corpora.manifest import ROLES, read_manifest
from depool_stats.corpora.options import CorpusOptions
from depool_stats.corpora.validation import probe_files, refuse_small_classes, validate
from depool_stats.errors import InputError
from depool_stats.tabular.columns import refuse_unknown_roles

MOST_PROBLEMS_SHOWN = 100
_DEFAULTS = CorpusOptions()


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
    paths = [Path(path) for path in paths]
    listings = [_list(path, options) for path in paths]
    _name_apart(listings, paths)
    _refuse_unused_options(listings, options)
    inspections = []
    for listing in listings:
        speakers: list[Speaker] = validate(
            listing, probe_files(listing), skip=options.skip_unreadable
        )
        refuse_small_classes(listing, speakers)
        corpus = Corpus(listing.name, tuple(speakers), tuple(listing.corrections))
        inspections.append(Inspection(corpus, listing.reading, listing.problems))
    return inspections


def _list(path: Path, options: CorpusOptions) -> Listing:
    try:
        return read_manifest(path / "manifest.csv" if path.is_dir() else path, options)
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
    if not listings or not all(listing.people for listing in listings):
        return
    given = {role: f"--column {role}={name}" for role, name in options.columns.items() if name}
    given |= {"positive": f"--positive {options.positive}"} if options.positive else {}
    given |= (
        {} if options.threshold is None else {"threshold": f"--threshold {options.threshold:g}"}
    )
    used = set().union(*(listing.options_used for listing in listings))
    for name, option in given.items():
        if name not in used:
            what = {"positive": "such label", "threshold": "scores for labels"}.get(
                name, "such column"
            )
            listings[0].problems.append(
                f"{option} does not apply: there are no {what}. Correct or drop it".replace(
                    "are no such", "is no such"
                )
            )
