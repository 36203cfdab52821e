"""The few sentences that open the report: is the ranking real, and what follows?"""

import pandas as pd

from depool_stats.reporting import limits
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Finding
from depool_stats.reporting.sections import chance, diagnosis, remedies
from depool_stats.reporting.sections.ranking import headline, inside_margin
from depool_stats.reporting.sections.survival import with_half_the_data
from depool_stats.stats.ranking.result import Ranking
from depool_stats.stats.uncertainty.scope import Reach
from depool_stats.stats.wording.scope import confidence
from depool_stats.text import counted, listed, number, percent

_MOST_CLAUSES = 3


def findings(found: Analysis) -> list[Finding]:
    ranking = found.ranking
    parts = [("Answer", _answer(found), "chance" if found.only_chance else "ranking")]
    if ranking is not None and ranking.measured:
        if not found.only_chance:
            parts += [
                ("What holds", _holds(found, ranking), "survival"),
                ("Not told apart", _open(ranking), "ranking"),
                ("Chance", chance.verdict(found, ranking), "chance"),
            ]
        if len(ranking.pairs) or ranking.chance is not None:
            parts.append(("Scope", limits.scope(ranking), "ranking"))
    if found.backbones is not None and found.backbones.measured and not found.results.unfinished:
        parts.append(("Backbones", headline(found, found.backbones), "ranking"))
    parts.append(("Collapse", _collapse(found), "collapse"))
    if found.remedies is not None and ranking is not None:
        parts.append(("Remedies", remedies.verdicts(found, found.remedies, ranking), "remedies"))
    parts += [
        ("Beware", limits.cautions(found), ""),
        ("Run next", limits.next_steps(found), "plan"),
    ]
    return [Finding(*part) for part in parts if part[1]]


def _answer(found: Analysis) -> str:
    ranking = found.ranking
    so_far = "Provisional, as the sweep is unfinished." if found.results.unfinished else ""
    if ranking is None:
        sentences = [so_far, "There is no ranking.", found.reasons["ranking"]]
    elif found.nothing_learnt:
        sentences = [headline(found, ranking), so_far]
    elif found.only_chance or ranking.pairs.empty:
        sentences = [so_far, headline(found, ranking)]
    elif not ranking.measured:
        sentences = [so_far, "This study cannot say.", ranking.guarantee, ranking.headline]
    elif ranking.chance_warning:
        sentences = [ranking.headline, so_far, *_provisos(ranking)]
    else:
        sentences = [so_far, _verdict(ranking), ranking.headline, *_provisos(ranking)]
    return " ".join(filter(None, sentences))


def _verdict(ranking: Ranking) -> str:
    verdicts, reference = ranking.pairs["verdict"], ranking.against
    decided, pairs = int(verdicts.isin(["better", "worse"]).sum()), len(verdicts)
    if reference is not None and pairs > 1:
        if verdicts.eq("equivalent").all():
            return f"No: the others are equivalent to {reference}, within {ranking.margin:g}."
        some = f"{decided or 'none'} of the {pairs} comparisons"
        return f"Against {reference}, an order holds in {some if decided < pairs else 'each case'}."
    if ranking.cycle:
        if len(ranking.could_be_best) == 1:
            return "The winner is real, but the whole order is not."
        return "No single order holds."
    if decided == pairs:
        return "Yes, the whole order holds." if pairs > 1 else "Yes, the order holds."
    if decided:
        alone = len(ranking.could_be_best) == 1
        part = "The winner is real" if alone else "Only in part, and with no clear winner"
        return f"{part}: the order holds for {decided} of the {pairs} pairs."
    if verdicts.eq("equivalent").all():
        return f"No: the architectures are equivalent, within {ranking.margin:g}."
    return "Not on this evidence: no order is shown to hold."


def _provisos(ranking: Ranking) -> list[str]:
    """What must not be missed by someone who quotes an order that holds."""
    decided, sentences = ranking.pairs["verdict"].eq("better").sum(), []
    if small := inside_margin(ranking.pairs, ranking).sum():
        gaps = "the gap" if decided == 1 else f"in {small} of the {decided} orders the gap"
        sentences.append(f"But {gaps} is inside the margin of {ranking.margin:g}.")
    if decided and ranking.scope.reach == Reach.SEEDS:
        same = "these speakers" if ranking.scope.resplit else "other seeds"
        sentences.append(f"That covers {same} only, not other test data.")
    return sentences


def _holds(found: Analysis, ranking: Ranking) -> str:
    decided = ranking.pairs[ranking.pairs["verdict"] == "better"]
    if decided.empty:
        return ""
    footing = "Each pair on its own cells: " if ranking.cycle or not ranking.follows_means else ""
    sentences = [f"{footing}{_orders(decided, ranking)}."]
    sentences += [*_across_backbones(found, decided), *_in_halves(found, decided)]
    disputed = decided["sign_differs"].sum()
    if found.few_corpora and disputed:
        sentences.append(f"The corpora disagree on {disputed} of these orders.")
    return " ".join(sentences)


def _orders(decided: pd.DataFrame, ranking: Ranking) -> str:
    """Winners that beat the same rivals share a clause."""
    order = list(ranking.table[ranking.factor])
    winners: dict[tuple[str, ...], list[str]] = {}
    for name, rivals in decided.groupby("a", sort=False)["b"]:
        winners.setdefault(tuple(rivals), []).append(str(name))
    clauses, said = [], 0
    for beaten, names in list(winners.items())[:_MOST_CLAUSES]:
        rest = len(beaten) > 3 and list(beaten) == order[-len(beaten) :]
        whom = f"{beaten[0]} and all below it" if rest else listed(beaten, 5)
        clauses.append(f"{listed(names, 5)} {'beat' if len(names) > 1 else 'beats'} {whom}")
        said += len(names) * len(beaten)
    if said < len(decided):
        clauses.append(f"and {counted(len(decided) - said, 'more order')}")
    return "; ".join(clauses)


def _across_backbones(found: Analysis, decided: pd.DataFrame) -> list[str]:
    if found.survival is None:
        return []
    rows = found.survival.pairs.query("variation == 'backbones' and verdict != 'untested'")
    rows = rows.merge(decided[["a", "b"]])
    if rows.empty:
        return []
    holds = int(rows["verdict"].eq("better").sum())
    if holds in (0, len(rows)):
        return [f"It is {'also' if holds else 'not'} shown for other backbones."]
    also = counted(holds, "also holds", "also hold")
    return [f"Of these {len(rows)} orders, {also} for other backbones."]


def _in_halves(found: Analysis, decided: pd.DataFrame) -> list[str]:
    halves = with_half_the_data(found.survival) if found.survival else None
    if halves is None:
        return []
    turned = int(halves.merge(decided[["a", "b"]])["reversed"].sum())
    if len(decided) == 1:
        return [f"With half the training data it {'reverses' if turned else 'does not reverse'}."]
    count = counted(turned, "reverses", "reverse") if turned else "none reverses"
    return [f"With half the training data, {count}."]


def _open(ranking: Ranking) -> str:
    pairs, sentences = ranking.pairs, []
    apart = pairs["difference"].isna()
    undecided = pairs[(pairs["verdict"] == "undecided") & ~apart]
    if len(undecided):
        pair = undecided.iloc[0]
        share = "All" if len(undecided) == len(pairs) else f"{len(undecided)} of the"
        noun = "pairs" if ranking.against is None else "comparisons"
        among = f"{share} {len(pairs)} {noun}, such as " if len(undecided) > 1 else ""
        text = f"{among}{pair['a']} and {pair['b']}"
        if pd.notna(pair["detectable"]):
            text += (
                f": they differ by {number(pair['difference'])} ({confidence(ranking.alpha)} "
                f"interval {number(pair['low'])} to {number(pair['high'])}), and it takes a true "
                f"gap of {number(pair['detectable'])} to be found 4 times in 5"
            )
        sentences.append(f"{text}. That does not make them equal.")
    if apart.any():
        sentences.append(f"{counted(apart.sum(), 'pair')} cannot be compared at all.")
    equal = pairs[pairs["verdict"] == "equivalent"]
    if len(equal):
        names = [f"{a} with {b}" for a, b in zip(equal["a"], equal["b"], strict=True)]
        sentences.append(f"Equivalent within {ranking.margin:g}: {listed(names, 3)}.")
    return " ".join(sentences)


def _collapse(found: Analysis) -> str:
    model = found.collapse
    if model is None or not model.runs:
        return ""
    if not model.collapsed:
        return model.summary[0]
    what = " gave every test speaker the same answer" if found.table.predictions else " collapsed"
    rate = percent(model.rates["rate"].iloc[0])
    text = f"{model.collapsed:,} of {counted(model.runs, 'run')} ({rate}){what}"
    if keys := found.varying("architecture", "backbone"):
        counts = model.cells.groupby(keys, sort=False)[["collapsed", "runs"]].sum().reset_index()
        worst = counts[counts["collapsed"] == counts["collapsed"].max()]
        places = [
            f"{' on '.join(row[key] for key in keys)} ({row['collapsed']:,} of {row['runs']:,})"
            for row in worst.to_dict("records")
        ]
        if len(worst) < len(counts):
            text += f", most often {listed(places, 3)}"
    if found.diagnosis is None or found.diagnosis.runs.empty:
        return f"{text}."
    return f"{text}. {diagnosis.main_cause(found.diagnosis)}"
