"""Who trains, validates and tests for each seed.

Not scikit-learn's splitters: stored sweeps resume only while these folds stay the same, and NumPy
freezes the stream of RandomState.
"""

from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np

from depool_stats.errors import InputError
from depool_stats.targets import BINARY, Target

Protocol = Literal["crossval", "paper"]
Selection = Literal["validation", "test", "unknown"]
ROLES = ("train", "validation", "test")
FOLDS, FEWEST_FOLDS = 5, 3
PASSES_PER_DRAW = 2  # through the folds, before they are drawn afresh
SEEDS_PER_HALVING, MOST_HALVINGS = 10, 10
FIRST_HALF_SEED = 1_000_000  # the main runs' seeds stay below it


@dataclass(frozen=True)
class Split:
    """Indices of speakers. With no validation speakers, the test speakers choose the epoch."""

    name: str
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray
    _: KW_ONLY
    draw: int | None = None  # these two are set only inside one of a corpus's disjoint halves
    half: int | None = None

    @property
    def held_out(self) -> np.ndarray:
        return np.concatenate([self.validation, self.test])

    def divides(self, groups: np.ndarray) -> list[str]:
        """Of each speaker's `groups`, those that are on more than one side."""
        train, validation, test = (set(groups[s]) for s in (self.train, self.validation, self.test))
        return sorted(train & validation | train & test | validation & test)

    def merged(self) -> "Split":
        """The paper's form: the validation speakers train too."""
        train = np.sort(np.concatenate([self.train, self.validation]))
        return Split(self.name, train, self.validation[:0], self.test)


@dataclass(frozen=True)
class Design:
    """How a set of runs was made. A sweep declares it; for a table, the importer infers it.

    Its methods take one label for each speaker. `groups`, if given, names each speaker's group,
    which stays on one side of every split.
    """

    selection: Selection = "unknown"  # whose scores chose the epoch
    folds: int | None = None  # of a rotation in which each run validates on one and tests on one
    declared: bool = False  # within a corpus, a split's name then stands for one set of speakers
    leaked: bool = False  # some split has speakers of one group on two of its sides

    def __post_init__(self) -> None:
        if self.folds is not None and self.folds < FEWEST_FOLDS:
            raise InputError(
                f"{self.folds} folds are too few: one tests, one validates and the rest train, "
                f"so give at least {FEWEST_FOLDS}."
            )

    @property
    def chosen_on_test(self) -> bool:
        """That rewards an unstable learner, so such runs are described and get no verdict."""
        return self.selection == "test"

    @property
    def gives_verdicts(self) -> bool:
        return not (self.chosen_on_test or self.leaked)

    def splits(
        self,
        labels: np.ndarray,
        seeds: int,
        groups: np.ndarray | None = None,
        target: Target = BINARY,
    ) -> dict[int, Split]:
        """The main runs' splits, by seed. Seed `s` tests on fold `s mod folds`.

        The paper's protocol, which chooses on test, gives every seed the first split.
        """
        if seeds > FIRST_HALF_SEED:
            raise InputError(f"There can be at most {FIRST_HALF_SEED:,} seeds, not {seeds:,}.")
        count, strata = self.folds or FOLDS, target.strata(labels)
        if shortage := _shortage(strata, groups, count):
            raise InputError(shortage)
        per_draw, rotations = PASSES_PER_DRAW * count, []
        for draw in range(1 if self.chosen_on_test else (seeds - 1) // per_draw + 1):
            folds = deal(strata, groups, count, np.random.RandomState(draw))
            rotations.append(
                [Split(str(draw * count + at), *_roles(folds, at)) for at in range(count)]
            )
        if self.chosen_on_test:
            return dict.fromkeys(range(seeds), rotations[0][0].merged())
        return {seed: rotations[seed // per_draw][seed % count] for seed in range(seeds)}

    def halvings(self, seeds: int) -> int:
        """How many draws of disjoint halves go with so many main seeds."""
        if seeds < 2 or self.folds is None or self.chosen_on_test:
            return 0
        return min(max(seeds // SEEDS_PER_HALVING, 1), MOST_HALVINGS)

    def half_splits(
        self,
        labels: np.ndarray,
        seeds: int,
        groups: np.ndarray | None = None,
        target: Target = BINARY,
    ) -> dict[int, Split]:
        """The splits of the runs in disjoint halves that go with `seeds` main seeds, by seed.

        Each draw cuts the speakers in two, and makes one pass of the folds inside each half. More
        seeds only add draws. There are none with one seed, without rotating folds, or where a
        half is too small for the folds.
        """
        strata = target.strata(labels)
        splits: list[Split] = []
        for draw in range(self.halvings(seeds)):
            if not (more := _passes_in_halves(strata, groups, self.folds or FOLDS, draw)):
                break
            splits += more
        return dict(enumerate(splits, FIRST_HALF_SEED))


def design_of(protocol: Protocol, given_splits: bool = False) -> Design:
    """The design that a sweep declares."""
    if protocol == "paper":
        return Design("test", declared=True)
    return Design("validation", None if given_splits else FOLDS, declared=True)


def split_for_seed(labels: np.ndarray, seed: int, protocol: Protocol = "crossval") -> Split:
    """One seed's split, for five folds of ungrouped speakers."""
    return design_of(protocol).splits(labels, seed + 1)[seed]


def deal(
    strata: np.ndarray, groups: np.ndarray | None, parts: int, random: np.random.RandomState
) -> np.ndarray:
    """Each speaker's part. Without groups, sizes differ by at most one, overall and by stratum."""
    if groups is not None and len(set(groups)) < len(groups):
        return _deal_groups(strata, groups, parts, random)
    shuffled = random.permutation(len(strata))
    by_stratum = shuffled[np.argsort(strata[shuffled], kind="stable")]
    part = np.empty(len(strata), dtype=int)
    part[by_stratum] = np.arange(len(strata)) % parts
    return part


def _deal_groups(
    strata: np.ndarray, groups: np.ndarray, parts: int, random: np.random.RandomState
) -> np.ndarray:
    """Large groups first, each to the part that has least of the strata that it brings."""
    group, members = _members(strata, groups)
    order = random.permutation(len(members))
    order = order[np.argsort(-members[order].sum(1), kind="stable")]
    # A group with every stratum can complete a part by itself, so each part starts with one.
    complete = order[members[order].all(1)][:parts]
    order = np.concatenate([complete, order[~np.isin(order, complete)]])
    held, part = np.zeros((parts, members.shape[1]), int), np.empty(len(members), int)
    totals = members.sum(0)
    scales = totals.prod() // np.maximum(totals, 1)  # of shares, as whole numbers with exact ties
    for each in order:
        crowding = (held * scales.astype(float) * (members[each] * scales)).sum(1)
        part[each] = np.lexsort((held.sum(1), crowding))[0]
        held[part[each]] += members[each]
    return np.asarray(random.permutation(parts)[part[group]])


def _members(strata: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each speaker's group as a number, and the count of speakers in [group, stratum].

    Groups are numbered as they first appear, so that renaming them changes no split.
    """
    numbers: dict[object, int] = {}
    group = np.array([numbers.setdefault(name, len(numbers)) for name in groups], dtype=int)
    members = np.zeros((len(numbers), strata.max(initial=1) + 1), int)
    np.add.at(members, (group, strata), 1)
    return group, members


def _shortage(strata: np.ndarray, groups: np.ndarray | None, folds: int) -> str | None:
    """Why some fold would lack a class, if one would."""
    if groups is None:
        unit, counts = "speakers", np.bincount(strata, minlength=2)
    else:
        unit, counts = "groups", (_members(strata, groups)[1] > 0).sum(0)
    if (fewest := counts.min()) >= folds:
        return None
    cure = f"Use at most {fewest} folds" if fewest >= FEWEST_FOLDS else f"Add {unit} of that class"
    return (
        f"Too few {unit}: each of {folds} folds needs both classes, and the "
        f"{'positive' if counts.argmin() else 'negative'} class is found in only {fewest}. {cure}."
    )


def _roles(folds: np.ndarray, test_fold: int) -> list[np.ndarray]:
    """Who trains, validates and tests. The fold after the test fold validates."""
    test, validation = folds == test_fold, folds == (test_fold + 1) % (folds.max() + 1)
    return [mask.nonzero()[0] for mask in (~test & ~validation, validation, test)]


def _passes_in_halves(
    strata: np.ndarray, groups: np.ndarray | None, count: int, draw: int
) -> list[Split]:
    random = np.random.RandomState([FIRST_HALF_SEED, draw])
    side, splits = deal(strata, groups, 2, random), []
    for half in (0, 1):
        inside = np.flatnonzero(side == half)
        own_groups = None if groups is None else groups[inside]
        if _shortage(strata[inside], own_groups, count):
            return []
        folds = deal(strata[inside], own_groups, count, random)
        for at in range(count):
            sides = (inside[who] for who in _roles(folds, at))
            splits.append(Split(f"half {draw}.{half}.{at}", *sides, draw=draw, half=half))
    return splits
