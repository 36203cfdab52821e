"""Whether the label can be told without listening, and how the models treat each subgroup."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from string import ascii_uppercase

import numpy as np
import pandas as pd
from scipy.special import expit, logit, ndtri

from depool_stats.console import printable
from depool_stats.errors import InputError
from depool_stats.metrics.definitions import METRICS
from depool_stats.metrics.scoring import DEFAULT_THRESHOLD, Predictions
from depool_stats.results.bundle import Results
from depool_stats.results.schema import SPEAKER_COLUMNS
from depool_stats.stats.diagnostics.disclosure import SMALLEST_GROUP, PrivateText, safe_groups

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
    """

    predictors: pd.DataFrame
    subgroups: pd.DataFrame


def shortcuts(results: Results, left_out: Iterable[str] = ()) -> Shortcuts:
    """`left_out` holds the ids of people who are not among the speakers, to keep private too."""
    from statsmodels.stats.multitest import multipletests

    if results.speakers is None:
        raise InputError("Only a sweep stores the speakers' attributes and amounts of speech.")
    private = PrivateText([*results.speakers["speaker"], *left_out])
    rows, members = [], []
    for corpus, speakers in results.speakers.groupby("corpus", sort=False, observed=True):
        for name, values in _attributes(speakers, private):
            positive = speakers["label"][values.index].to_numpy() == 1
            groups = _groups(values, private)
            if min(positive.sum(), (~positive).sum()) < SMALLEST_GROUP or groups.isna().all():
                continue
            rows.append({"corpus": corpus, "attribute": name} | _best(values, groups, positive))
            groups = _with_the_rest(groups.reindex(speakers.index)).sort_values(kind="stable")
            grouped = speakers.loc[groups.index, ["corpus", "speaker"]]
            members.append(grouped.assign(attribute=name, group=groups))
    if not rows:
        raise InputError(
            "The speakers differ neither in amount of speech nor in any attribute, or too few do."
        )
    table = pd.DataFrame(rows, columns=_COLUMNS)
    table["p_adjusted"] = multipletests(table.pop("p"), method="holm")[1]
    table["shortcut"] = table["p_adjusted"] < 0.05
    table = table.iloc[np.lexsort([-table["auc"], pd.factorize(table["corpus"])[0]])]
    return Shortcuts(table.reset_index(drop=True), _subgroups(results, pd.concat(members).dropna()))


def _attributes(speakers: pd.DataFrame, private: PrivateText) -> Iterator[tuple[str, pd.Series]]:
    """The known values of each attribute that varies: numbers if all are numbers, else text."""
    amount = "seconds" if speakers["seconds"].notna().all() else "clips"
    names = {amount: AMOUNT}
    for number, column in enumerate(speakers.columns.difference(SPEAKER_COLUMNS, sort=False), 1):
        name = _one_line(column)
        names[column] = f"unnamed attribute {number}" if private.in_heading(name) else name
    for column, name in names.items():
        text = speakers[column].dropna().map(_one_line).astype(str)
        text = text[~text.str.lower().isin(_UNKNOWN)]
        if column != amount and text.eq(speakers["speaker"].astype(str)[text.index]).all():
            continue  # the ids under another name
        numbers = pd.to_numeric(text, errors="coerce").astype(float)
        if np.isfinite(numbers).all() and (numbers.nunique() > 2 or column == amount):
            values = numbers
        else:  # "F" and "f" are one group
            values = text.groupby(text.str.casefold()).transform("first")
        if values.nunique() > 1:
            yield name, values


def _one_line(value: object) -> str:
    return printable(" ".join(str(value).split()))


def _groups(values: pd.Series, private: PrivateText) -> pd.Series:
    """Each speaker's group under a name that can be shared; NaN if it, or the rest, is too small.

    Numbers are cut in two as evenly as ties allow. The cut is not named: it is somebody's value.
    """
    if values.dtype == float:
        levels, counts = np.unique(values, return_counts=True)
        cut = levels[np.abs(counts.cumsum()[:-1] - len(values) / 2).argmin()]
        values = (values <= cut).map({True: "lower values", False: "higher values"})
        private = PrivateText([])
    sizes = values.value_counts()
    kept = sizes.index[sizes.between(SMALLEST_GROUP, len(values) - SMALLEST_GROUP)][:MOST_GROUPS]
    names = {
        name: f"unnamed group {letter}" if private.in_value(name) else name
        for name, letter in zip(kept, ascii_uppercase, strict=False)
    }
    return values.map(names).astype(object)


def _with_the_rest(groups: pd.Series) -> pd.Series:
    """A few speakers with no group join the largest, or its figures would have to be withheld."""
    if not 0 < groups.isna().sum() < SMALLEST_GROUP:
        return groups
    largest = groups.value_counts().index[0]
    return groups.mask(groups.isna() | (groups == largest), f"{largest} and the rest")


def _best(values: pd.Series, groups: pd.Series, positive: np.ndarray) -> dict[str, object]:
    """The direction, or the group against the rest, that best predicts the label."""
    if values.dtype == float:
        rules = {"higher": values, "lower": -values}
    else:
        names = sorted(groups.dropna().unique())
        rules = {name: groups == name for name in names}
        if values.nunique() > 2 or len(names) == 1:
            rules |= {f"not {name}": groups != name for name in names}
    fits = {name: _auc(scores.to_numpy(float), positive) for name, scores in rules.items()}
    name = min(fits, key=lambda name: fits[name]["p"])
    p = min(fits[name]["p"] * len(rules), 1.0)  # each rule's test is one-sided
    return fits[name] | {"positive_when": name, "speakers": len(values), "p": p}


def _auc(scores: np.ndarray, positive: np.ndarray) -> dict[str, float]:
    """AUC, DeLong's interval on the logit scale, and the one-sided p of no association."""
    from scipy.stats import fisher_exact, mannwhitneyu
    from statsmodels.stats.proportion import proportion_confint

    marked = scores == scores.max()
    one_run = Predictions(1, np.zeros(len(scores), int), positive, scores, marked)
    auc = float(one_run.scores(["auc"])["auc"][0])
    error = np.linalg.norm(one_run.influence(METRICS["auc"]))
    if error > 0:
        half = ndtri(0.975) * error / (auc * (1 - auc))
        low, high = expit(logit(auc) + np.array([-half, half]))
    else:  # the classes do not overlap, which a small sample does not prove
        fewer = one_run.class_sizes.min()
        low, high = proportion_confint(auc * fewer, fewer, method="wilson")
    if len(np.unique(scores)) == 2:
        counts = np.bincount(2 * marked + positive, minlength=4).reshape(2, 2)
        test = fisher_exact(counts, "greater")
    else:
        above, below = scores[positive], scores[~positive]
        test = mannwhitneyu(above, below, alternative="greater", method="asymptotic")
    return {"auc": auc, "low": float(low), "high": float(high), "p": float(test.pvalue)}


def _subgroups(results: Results, members: pd.DataFrame) -> pd.DataFrame:
    """Sensitivity and specificity of each architecture in each group of `members`.

    A speaker counts once, by the share of runs that got them right, however many tested them.
    """
    from statsmodels.stats.proportion import proportion_confint

    if results.predictions is None:
        return pd.DataFrame()
    tested = results.predictions.dropna(subset="probability")
    called = tested["probability"] > tested.get("threshold", DEFAULT_THRESHOLD)
    speaker = ["corpus", "architecture", "speaker", "label"]
    right = (called == (tested["label"] == 1)).rename("right")
    right = right.groupby([tested[name] for name in speaker], sort=False, observed=True).mean()
    group = ["corpus", "architecture", "attribute", "group"]
    joined = members.merge(right.reset_index(), on=["corpus", "speaker"])
    if joined.empty:
        return pd.DataFrame()
    joined["sensitivity"] = joined["right"].where(joined["label"] == 1)
    joined["specificity"] = joined["right"].where(joined["label"] != 1)
    groups = joined.groupby(group, sort=False, observed=True)
    table = pd.DataFrame()
    for label, rate, speakers in [(1, "sensitivity", "positives"), (0, "specificity", "negatives")]:
        counts = groups[rate].count()
        shown = counts.index.isin(_shown(right.reset_index(), joined, label)) | (counts == 0)
        table[speakers], table[rate] = counts.where(shown), groups[rate].mean().where(shown)
        limits = proportion_confint(table[rate] * counts, counts.clip(1), method="wilson")
        table[f"{rate}_low"], table[f"{rate}_high"] = limits
    return table[table[["sensitivity", "specificity"]].notna().any(axis=1)].reset_index()


def _shown(tested: pd.DataFrame, joined: pd.DataFrame, label: int) -> list[tuple[str, ...]]:
    """Each (corpus, architecture, attribute, group) whose speakers of one class may be shown."""
    cell, shown = ["corpus", "architecture"], []
    everyone = tested[tested["label"] == label].groupby(cell, observed=True)["speaker"]
    for key, rows in joined[joined["label"] == label].groupby(cell, observed=True):
        attributes: dict[str, dict[str, set[str]]] = {}
        for attribute, group, speaker in rows[["attribute", "group", "speaker"]].to_numpy():
            attributes.setdefault(attribute, {}).setdefault(group, set()).add(speaker)
        shown += [(*key, *safe) for safe in safe_groups(set(everyone.get_group(key)), attributes)]
    return shown
