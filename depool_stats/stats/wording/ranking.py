"""The sentences that say what a ranking shows."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from depool_stats.metrics.names import metric_label, metric_named
from depool_stats.stats.wording.scope import LEAKED, TEST_SELECTED, UNMEASURED, confidence, risk
from depool_stats.text import counted, listed, number

if TYPE_CHECKING:
    from depool_stats.stats.ranking.result import Ranking


def guarantee(ranking: "Ranking") -> str:
    """What the table's risk of a wrong verdict covers."""
    if not ranking.measured:
        return _no_verdict(ranking)
    pairs = "this pair" if len(ranking.pairs) == 1 else f"all {len(ranking.pairs)} pairs together"
    if ranking.against is not None and len(ranking.pairs) > 1:
        pairs = f"the {len(ranking.pairs)} comparisons with {ranking.against} together"
    text = f"The {risk(ranking.alpha)} risk of a wrong verdict is for {pairs}, and covers"
    text = f"{'The interval covers' if ranking.pairs.empty else text} {ranking.covers}."
    if ranking.exploratory:
        return f"{text} Exploratory: it does not allow for other tables."
    return text


def headline(ranking: "Ranking") -> str:
    if ranking.beats_chance == []:
        return ranking.chance_warning
    said = [_lead(ranking) if ranking.leaders else _no_lead(ranking)]
    if ranking.chance_warning:
        said.insert(0, f"{ranking.chance_warning} If there are:")
    if ranking.cycle and ranking.leaders:
        said.append(f"Further down, {_cycle(ranking)}")
    if ranking.never_finished:
        said.append(f"{listed(ranking.never_finished, 5)} never finished a run.")
    passed = ranking.beats_chance
    if passed is not None and ranking.leaders and ranking.leaders[0] not in passed:
        # Such as one that always answers "positive", ranked by sensitivity.
        said.append(f"{ranking.leaders[0]} is not shown to beat chance.")
    return " ".join(said)


def _no_lead(ranking: "Ranking") -> str:
    """Why no system is ahead of all the others, and what is known all the same."""
    apart = ranking.pairs[ranking.pairs["difference"].isna()]
    if ranking.cycle:
        reason = _cycle(ranking)
    elif len(apart):
        reason = _no_common_corpus(*apart[["a", "b"]].iloc[0])
    else:
        reason = "they ran different cells, and none is ahead of every other."
    said = f"No {ranking.factor} leads: {reason}"
    if not ranking.measured:
        return said
    if ranking.against is not None and len(ranking.pairs) > 1:
        return f"{said} {_against_reference(ranking, ranking.against)}"
    return f"{said} The best could be {listed(ranking.could_be_best, last='or')}."


def _cycle(ranking: "Ranking") -> str:
    return (
        f"the verdicts on {listed(ranking.cycle, 5)} go round in a circle, because the pairs were "
        "compared on different cells."
    )


def _no_common_corpus(a: str, b: str) -> str:
    return f"{a} and {b} ran on no corpus in common, so they cannot be compared."


def _lead(ranking: "Ranking") -> str:
    first, rivals, pairs = ranking.table.iloc[0], ranking.could_be_best, ranking.pairs
    name, direction = first[ranking.factor], "" if ranking.higher_is_better else "; lower is better"
    score = f"{ranking.label} ({number(first['estimate'])}{direction})"
    if len(ranking.table) == 1:
        return f"{name} is the only {ranking.factor}, so its {score} has nothing to rank against."
    if not ranking.follows_means:
        score = f"{ranking.label} on the cells that each pair shares"
    verb = "share the lead" if len(ranking.leaders) > 1 else "leads"
    lead = f"{listed(ranking.leaders)} {verb} in {score}"
    if not ranking.measured:
        return f"{lead}."
    if ranking.against is not None and len(pairs) > 1:
        return f"{lead}. {_against_reference(ranking, ranking.against)}"
    if rivals == [name]:
        if first["rank_high"] == 1:
            return f"{lead}, and is better than every other {ranking.factor}."
        return f"{lead}, and every other {ranking.factor} is worse than some rival."
    if len(rivals) == len(ranking.table):
        everyone = "either" if len(rivals) == 2 else f"any of the {len(rivals)}"
        return f"{lead}, but {everyone} could be the best."
    return f"{lead}; the best is one of {listed(rivals)}."


def pair_sentence(ranking: "Ranking", pair: "pd.Series[Any]") -> str:
    """The verdict on one pair, with its size, its interval and its limits."""
    a, b, verdict, margin = pair["a"], pair["b"], pair["verdict"], ranking.margin
    if unfinished := [name for name in (a, b) if name in ranking.never_finished]:
        return f"{listed(unfinished)} never finished a run, so there is no verdict on {a} and {b}."
    if np.isnan(pair["difference"]):
        return _no_common_corpus(a, b)
    if pair.get("depends_on_failures") and np.isnan(pair["difference_finished"]):
        return f"{a} and {b} finished runs on no corpus in common, so there is no verdict."
    label = metric_label(pair["metric"]) if "metric" in pair else ranking.label
    size = f"{a} minus {b} is {number(pair['difference'])} in {label}"
    if np.isnan(pair["detectable"]):
        return f"{size}. {_no_verdict(ranking)}"
    claim = f"{a} is {verdict} than {b}"
    if verdict == "equivalent":
        claim = f"{a} and {b} are equivalent within {margin:g}"
    elif verdict == "undecided":
        claim = f"{a} and {b} cannot be told apart"
    interval = (
        f"{confidence(ranking.alpha)} interval {number(pair['low'])} to {number(pair['high'])}"
    )
    bounded = np.isfinite(pair["low"])  # too few finished runs leave no interval
    parts = [f"{claim}: {size} ({interval if bounded else 'with no interval'})."]
    if verdict == "undecided" and _is_hopeless(pair, pair.get("metric", ranking.metric)):
        parts.append("The study is too small to find a difference of any size 4 times in 5.")
    elif verdict == "undecided" and bounded:
        parts.append(
            f"A true difference of {number(pair['detectable'])} would be found 4 times in 5."
        )
    elif verdict != "equivalent" and max(-pair["low"], pair["high"]) < (margin or 0):
        parts.append(f"The difference is smaller than the margin of {margin:g}.")
    if pair.get("sign_differs"):
        corpora = counted(ranking.scope.corpora, "corpus", "corpora")
        parts.append(
            f"{a} is ahead in {pair['corpora_ahead']} of the {corpora}, "
            f"and {b} in {pair['corpora_behind']}."
        )
    if pair.get("depends_on_failures"):
        parts.append(
            "This depends on failed runs: without them the difference is "
            f"{number(pair['difference_finished'])}."
        )
    return " ".join(parts)


def _is_hopeless(pair: "pd.Series[Any]", metric: str) -> bool:
    """Whether the detectable difference is larger than any that the metric allows."""
    low, high = metric_named(metric, True).bounds
    return bool(max(-pair["low"], pair["high"]) <= high - low < pair["detectable"])


def _against_reference(ranking: "Ranking", reference: str) -> str:
    others = [name for name in ranking.table[ranking.factor] if name != reference]
    verdicts = {name: ranking.pair(name, reference)["verdict"] for name in others}
    parts = [
        f"{verdict.capitalize()} than {reference}: {listed(names)}."
        for verdict in ("better", "worse")
        if (names := [name for name in others if verdicts[name] == verdict])
    ]
    return " ".join(parts) or f"None is shown to be better or worse than {reference}."


def _no_verdict(ranking: "Ranking") -> str:
    if ranking.leaked:
        return LEAKED
    return TEST_SELECTED if ranking.selection == "test" else UNMEASURED
