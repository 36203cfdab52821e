"""Which speakers are one person, family or site, and so must stay on one side of a split."""

import re
from collections.abc import Mapping

import pandas as pd

from depool_stats.corpora.listing import Listing
from depool_stats.corpora.roles import option
from depool_stats.splits import FOLDS
from depool_stats.tabular.columns import fold, loosely, words
from depool_stats.tabular.numbers import is_missing, parse_numbers
from depool_stats.tabular.people import FAMILY, ID_ENDING, PERSON
from depool_stats.text import quoted

_MOST_ARMS = 3
# Columns with these words have many repeated values too, and name nobody who speaks.
_NOT_A_PERSON = re.compile(
    r"(age|year|month|week|day|date|time|score|total|education|income|height|weight|site|centre"
    r"|center|interviewer|clinician|rater|device|task|prompt|visit|wave|fold|split|icd\d*)s?"
)
_CODE = r"(?=.*[^\W\d_])(?=.*\d)[\w-]+|(?!(?:19|20)\d\d$)\d{4,}"  # P07 or 40213, but not a year
_VISIT = r"(?i)^(.+?)[\W_]*(?<![a-z])(?:v|visit|ses|sess|session|t|wave|week|day)[\W_]?\d+$"


def read_groups(
    listing: Listing, speakers: pd.Series, further: pd.DataFrame, chosen: Mapping[str, str]
) -> list[str]:
    """Give the listing's speakers their groups, and return the columns that name groups or people.

    `speakers` has each row's speaker, `further` the columns that have no other role, and `chosen`
    what --column says. Where the group is not plain, a problem is added that offers the choice.
    """
    cells = {name: _one_spelling(further[name]) for name in further.columns}
    by_speaker = pd.DataFrame(cells, further.index).groupby(speakers, sort=False)
    values, varies = by_speaker.first(), by_speaker.nunique() > 1
    labels = pd.Series({name: each.label for name, each in listing.speakers.items()}, dtype=float)
    named = [name for name in values if _names_groups(values[name], labels)]
    people = [name for name in values if _names_people(cells[name])]
    named += [name for name in people if _repeats(values[name]) and name not in named]

    if mixed := [name for name in _binding(chosen, [*named, *people]) if varies[name].any()]:
        listing.complain(
            str(varies[mixed[0]].idxmax()),
            f"the rows differ under {mixed[0]!r}, but a speaker is one person in one group. "
            f"Correct the rows, or add {option('speaker', mixed[0])} or {option('group')}",
        )
        return named
    listing.problems += [
        f"{name!r} is empty for many speakers, as under merged cells. Name the person in every "
        f"row or, if all speakers are unrelated, add {option('group')}"
        for name in _binding(chosen, people)
        if PERSON.fullmatch(fold(name)) and values[name].isna().mean() >= 1 / 3
    ]
    steady = values.loc[:, ~varies.any()]
    column = chosen["group"] if "group" in chosen else _choose(listing, steady, named, labels)
    if not column:
        listing.notes += [
            f"{name!r} is not used as the group. To use it, add {option('group', name)}"
            for name in named
        ]
        return [name for name in named if name in people or _few_speakers_each(values[name])]
    groups = values[column].fillna(values.index.to_series())
    for speaker, group in groups.items():
        listing.speakers[str(speaker)].group = group
    listing.reading.append(f"Groups from {column!r}: each stays on one side of every split.")
    if alone := values[column].isna().sum():
        listing.reading.append(f"Speakers with no {column!r} ({alone}) are groups of their own.")
    aliases = [name for name in steady if _is_alias(steady[name], groups)]
    return list(dict.fromkeys([column, *named, *aliases]))


def _binding(chosen: Mapping[str, str], found: list[str]) -> list[str]:
    """The columns that must not vary within a speaker: the chosen one, or else all those found."""
    if "group" not in chosen:
        return found
    return [chosen["group"]] if chosen["group"] else []


def _choose(listing: Listing, values: pd.DataFrame, named: list[str], labels: pd.Series) -> str:
    """The column whose groups hold those of every other candidate, as a family holds its members.

    `values` is [speakers, columns]. Returns "" if there are no groups, or the user must choose.
    """
    candidates = named + [
        name for name in values if name not in named and _may_name_people(values[name], labels)
    ]
    for name in named:
        if all(_holds(values[name], values[other]) for other in candidates):
            return name
    stems = values.index.to_series().str.extract(_VISIT)[0]
    if candidates:
        listing.problems.append(
            f"speakers share values under {quoted(candidates)}. If such speakers are one person or "
            "family, they must stay on one side of each split: add "
            f"{' or '.join(option('group', name) for name in candidates)}. If all speakers are "
            f"unrelated, add {option('group')}"
        )
    elif _few_speakers_each(stems):
        visits = stems.index[stems == stems.mode()[0]]
        listing.problems.append(
            f"the speakers {quoted(visits, 3)} look like visits of one person. If so, name each "
            f"speaker's person in a column 'person'. If not, add {option('group')}"
        )
    return ""


def _one_spelling(cells: pd.Series) -> pd.Series:
    """The cells with `P1` and `p1` written alike, and NaN where there is no value."""
    return cells.groupby(cells.map(loosely)).transform("first").mask(is_missing(cells))


def _repeats(values: pd.Series) -> bool:
    return bool(values.dropna().duplicated().any())


def _few_speakers_each(values: pd.Series) -> bool:
    """Whether values repeat as people's do: there are more values than speakers to a value."""
    distinct = values.nunique()
    return _repeats(values) and distinct >= max(FOLDS, values.count() / max(distinct, 1))


def _names_people(cells: pd.Series) -> bool:
    """Whether the column is called after a person or family, and is no answer of yes or no."""
    name = fold(str(cells.name))
    return bool(PERSON.fullmatch(name) or FAMILY.fullmatch(name)) and cells.nunique() > 2


def _names_groups(values: pd.Series, labels: pd.Series) -> bool:
    """Whether the column is called `group`, and holds neither a few arms nor the diagnosis."""
    is_called_so = re.fullmatch(f"group{ID_ENDING}?", fold(str(values.name)))
    if not is_called_so or values.nunique() <= _MOST_ARMS:
        return False
    in_class = values.groupby(labels).nunique()
    decides_label = in_class.sum() == values.nunique()
    are_words = not values.dropna().str.contains(r"\d").any()
    return not (decides_label and in_class.min() < (FOLDS if are_words else 2))


def _may_name_people(values: pd.Series, labels: pd.Series) -> bool:
    """Whether a column of another name behaves like the ids of people with several sessions."""
    known, name = values.dropna(), words(str(values.name))
    if not _few_speakers_each(known) or any(map(_NOT_A_PERSON.fullmatch, name)):
        return False
    is_called_id = any(re.fullmatch(f"{ID_ENDING}|case|record", word) for word in name)
    if is_called_id or str(values.name).endswith("ID") or known.str.fullmatch(_CODE).all():
        return True
    sizes = known.value_counts()
    if len(sizes) < 2 * FOLDS:
        return False
    # An age or a town is shared by chance, so unevenly, and by speakers of both labels.
    is_even = (sizes == sizes.median()).mean() >= 0.8 and sizes.median() > 1
    one_label = labels.groupby(known).nunique()[sizes.index[sizes > 1]] == 1
    follows_label = len(one_label) >= FOLDS and one_label.all()
    return bool(is_even or (follows_label and (_is_text(known) or _is_numbering(known, labels))))


def _is_numbering(values: pd.Series, labels: pd.Series) -> bool:
    """Whether the numbers run 1, 2, 3 without a gap, and are no score that gives the label."""
    numbers = parse_numbers(values)[0]
    ranges = numbers.groupby(labels).agg(["min", "max"])
    is_score = ranges["min"].max() > ranges["max"].min()
    return bool(not is_score and numbers.max() <= numbers.nunique())


def _is_text(values: pd.Series) -> bool:
    return bool(parse_numbers(values.dropna())[1].any())


def _holds(outer: pd.Series, inner: pd.Series) -> bool:
    """Whether speakers who share a value of `inner` always share one of `outer`."""
    own = outer.fillna(outer.index.to_series())
    return bool((own.groupby(inner).nunique() <= 1).all())


def _is_alias(values: pd.Series, groups: pd.Series) -> bool:
    """Whether a column of text quotes a group's name, or gives each a second one."""
    same_count = values.nunique() == groups[values.notna()].nunique()
    quotes = values.str.casefold().isin(groups.str.casefold()).any()
    return _is_text(values) and bool(quotes or (same_count and _holds(groups, values)))
