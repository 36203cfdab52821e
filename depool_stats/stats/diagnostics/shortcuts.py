"""Whether the label can be told without listening, from the attributes of the speakers."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from depool_stats.console import one_line
from depool_stats.corpora.corpus import SPEAKER_COLUMNS
from depool_stats.errors import InputError
from depool_stats.metrics.definitions import METRICS
from depool_stats.metrics.scoring import Predictions
from depool_stats.results.bundle import Results
from depool_stats.stats.diagnostics.disclosure import SMALLEST_GROUP, PrivateText, names_staff
from depool_stats.stats.diagnostics.subgroups import subgroup_rates
from depool_stats.stats.uncertainty.intervals import ALPHA

AMOUNT = "amount of speech"
MOST_GROUPS = 12
_UNKNOWN = {"", "na", "n/a", "nan", "none", "null", "unknown", "?", "-"}
_COLUMNS = ["corpus", "attribute", "positive_when", "speakers", "auc", "low", "high", "p"]


@dataclass(frozen=True)
class Shortcuts:
    """`predictors` has the AUC of each attribute alone, strongest first within a corpus.

    `positive_when` is `higher`, `lower`, or the group that best marks the positives. `p_adjusted`
    covers every attribute, group and corpus tried. `subgroups` has each architecture's
    sensitivity and specificity, with intervals over speakers. Both tables can be shared: a name
    that holds an id or a path is replaced, and a figure that tells of a few speakers is NaN.

    If speakers are `grouped`, as a person's visits are, every count is of those groups. One speaker
    then stands for each in `predictors`, and each has the same weight in `subgroups`.
    """

    predictors: pd.DataFrame
    subgroups: pd.DataFrame
    grouped: bool


def shortcuts(results: Results, left_out: Iterable[str] = (), alpha: float = ALPHA) -> Shortcuts:
    """`left_out` holds the ids of people who are not among the speakers, to keep private too."""
    from statsmodels.stats.multitest import multipletests

    if results.speakers is None:
        raise InputError("Only a sweep stores the speakers' attributes and amounts of speech.")
    corpora = [
        _with_people(speakers, results.predictions)
        for _, speakers in results.speakers.groupby("corpus", sort=False)
    ]
    people = pd.concat([people for _, people in corpora])
    names = [*results.speakers["speaker"], *people, *left_out, *_staff(results.speakers)]
    private, rows, members = PrivateText(names), [], []
    for speakers, person in corpora:
        for name, values, of_staff in _attributes(speakers, private):
            drawn = _one_of_each(person[values.index])
            positive = speakers["label"][drawn].to_numpy() == 1
            if min(positive.sum(), (~positive).sum()) < SMALLEST_GROUP:
                continue
            groups = _groups(values, drawn, private, of_staff)
            if groups.isna().all():
                continue
            about = {"corpus": speakers["corpus"].iloc[0], "attribute": name}
            rows.append(about | _best(values[drawn], groups[drawn], positive, alpha))
            groups = _with_the_rest(groups.reindex(speakers.index), person)
            groups = groups.sort_values(kind="stable")
            named = speakers.loc[groups.index, ["corpus", "speaker"]]
            members.append(named.assign(attribute=name, group=groups))
    if not rows:
        raise InputError(
            "The speakers differ neither in amount of speech nor in any attribute, or too few do. "
            "A group of speakers counts as one."
        )
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table["p_adjusted"] = multipletests(table.pop("p"), method="holm")[1]
    table["shortcut"] = table["p_adjusted"] < alpha
    table = table.iloc[np.lexsort([-table["auc"], pd.factorize(table["corpus"])[0]])]
    who = results.speakers[["corpus", "speaker"]].assign(person=people)
    subgroups = subgroup_rates(results, pd.concat(members).dropna(), who, alpha)
    grouped = bool(who.duplicated(["corpus", "person"]).any())
    return Shortcuts(table.reset_index(drop=True), subgroups, grouped)


def _with_people(
    speakers: pd.DataFrame, predictions: pd.DataFrame | None
) -> tuple[pd.DataFrame, pd.Series]:
    """One corpus's speakers, and the person, family or site behind each.

    The predictions say who is grouped: among the speakers, `group` may be a mere attribute.
    """
    ids = speakers["speaker"].astype(object)
    if predictions is None or "group" not in predictions:
        return speakers, ids
    tested = predictions[predictions["corpus"] == speakers["corpus"].iloc[0]]
    people = ids.map(tested.groupby("speaker")["group"].first().astype(object))
    known = people.notna()
    if "group" in speakers and known.any() and speakers["group"][known].eq(people[known]).all():
        return speakers.drop(columns="group"), speakers["group"].astype(object).fillna(ids)
    return speakers, people.fillna(ids)


def _one_of_each(people: pd.Series) -> pd.Index:
    """The rows of one speaker of each person, drawn alike every time. They are independent."""
    return people.sample(frac=1, random_state=0).drop_duplicates().sort_index().index


def _staff(speakers: pd.DataFrame) -> list[str]:
    """The names in columns of staff, which other columns may quote. Short codes name nobody."""
    cells = speakers[[column for column in speakers if names_staff(str(column))]]
    names = {one_line(cell) for cell in cells.to_numpy().ravel() if pd.notna(cell)}
    return [name for name in names if len(name) > 2 and name.replace(" ", "").isalpha()]


def _attributes(
    speakers: pd.DataFrame, private: PrivateText
) -> Iterator[tuple[str, pd.Series, bool]]:
    """Each attribute that varies: its name, its known values, and whether they are of staff.

    The values are numbers if all are numbers, and else text.
    """
    amount = "seconds" if speakers["seconds"].notna().all() else "clips"
    names = {amount: AMOUNT}
    for number, column in enumerate(speakers.columns.difference(SPEAKER_COLUMNS, sort=False), 1):
        name = one_line(column)
        names[column] = f"unnamed attribute {number}" if private.in_heading(name) else name
    for column, name in names.items():
        text = speakers[column].dropna().map(one_line).astype(str)
        text = text[~text.str.lower().isin(_UNKNOWN)]
        if column != amount and text.eq(speakers["speaker"].astype(str)[text.index]).all():
            continue  # the ids under another name
        numbers = pd.to_numeric(text, errors="coerce").astype(float)
        if np.isfinite(numbers).all() and (numbers.nunique() > 2 or column == amount):
            values = numbers
        else:  # "F" and "f" are one group
            values = text.groupby(text.str.casefold()).transform("first")
        if values.nunique() > 1:
            yield name, values, names_staff(str(column))


def _groups(values: pd.Series, drawn: pd.Index, private: PrivateText, of_staff: bool) -> pd.Series:
    """Each speaker's group under a name that can be shared; NaN if it, or the rest, is too small.

    Only the speakers `drawn` are counted. Numbers are cut in two as evenly as ties allow. The cut
    is not named: it is somebody's value.
    """
    if values.dtype == float:
        levels, counts = np.unique(values[drawn], return_counts=True)
        cut = levels[np.abs(counts.cumsum() - len(drawn) / 2).argmin()]
        values = (values <= cut).map({True: "lower values", False: "higher values"})
        private, of_staff = PrivateText([]), False
    sizes = values[drawn].value_counts()
    kept = sizes.index[sizes.between(SMALLEST_GROUP, len(drawn) - SMALLEST_GROUP)][:MOST_GROUPS]
    names = {
        name: f"unnamed group {letter}" if of_staff or private.in_value(name) else name
        for name, letter in zip(kept, ascii_uppercase, strict=False)
    }
    return values.map(names).astype(object)


def _with_the_rest(groups: pd.Series, people: pd.Series) -> pd.Series:
    """A few people with no group join the largest, or its figures would have to be withheld."""
    if not 0 < people[groups.isna()].nunique() < SMALLEST_GROUP:
        return groups
    largest = groups.value_counts().index[0]
    return groups.mask(groups.isna() | (groups == largest), f"{largest} and the rest")


def _best(
    values: pd.Series, groups: pd.Series, positive: np.ndarray, alpha: float
) -> dict[str, object]:
    """The direction, or the group against the rest, that best predicts the label."""
    if values.dtype == float:
        rules = {"higher": values, "lower": -values}
    else:
        names = sorted(groups.dropna().unique())
        rules = {name: groups == name for name in names}
        if values.nunique() > 2 or len(names) == 1:
            rules |= {f"not {name}": groups != name for name in names}
    fits = {name: _auc(scores.to_numpy(float), positive, alpha) for name, scores in rules.items()}
    name = min(fits, key=lambda name: fits[name]["p"])
    p = min(fits[name]["p"] * len(rules), 1.0)  # each rule's test is one-sided
    return fits[name] | {"positive_when": name, "speakers": len(values), "p": p}


def _auc(scores: np.ndarray, positive: np.ndarray, alpha: float = ALPHA) -> dict[str, float]:
    """AUC, DeLong's interval on the logit scale, and the one-sided p of no association."""
    from scipy.stats import fisher_exact, mannwhitneyu
    from statsmodels.stats.proportion import proportion_confint

    marked = scores == scores.max()
    one_run = Predictions(1, np.zeros(len(scores), int), positive, scores, marked)
    auc = float(one_run.scores(["auc"])["auc"][0])
    error = np.linalg.norm(one_run.influence(METRICS["auc"]))
    if error > 0:
        half = ndtri(1 - alpha / 2) * error / (auc * (1 - auc))
        low, high = expit(logit(auc) + np.array([-half, half]))
    else:  # the classes do not overlap, which a small sample does not prove
        fewer = one_run.class_sizes.min()
        low, high = proportion_confint(auc * fewer, fewer, alpha, method="wilson")
    if len(np.unique(scores)) == 2:
        counts = np.bincount(2 * marked + positive, minlength=4).reshape(2, 2)
        test = fisher_exact(counts, "greater")
    else:
        above, below = scores[positive], scores[~positive]
        test = mannwhitneyu(above, below, alternative="greater", method="asymptotic")
    return {"auc": auc, "low": float(low), "high": float(high), "p": float(test.pvalue)}
