"""The few sentences that open the report: is the ranking real, and what follows?"""

import pandas as pd

from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Finding
from depool_stats.reporting.sections import diagnosis, optimism, remedies, shortcuts
from depool_stats.stats.ranking.result import Ranking
from depool_stats.text import counted, listed, number, percent

_MOST_CLAUSES = 3
_NEXT_STEPS = {
    "constant": "standardised features or a lower learning rate",
    "threshold": "a threshold set on validation speakers",
    "no_signal": "standardised features or another learning rate",
}


def findings(found: Analysis) -> list[Finding]:
    ranking = found.ranking
    parts = [("Answer", _answer(found), "ranking")]
    if ranking is not None and ranking.measured and len(ranking.pairs):
        parts += [
            ("What holds", _holds(found, ranking), "survival"),
            ("Not told apart", _open(ranking), "ranking"),
        ]
    if found.backbones is not None and found.backbones.measured and not found.results.unfinished:
        parts.append(("Backbones", found.backbones.headline, "ranking"))
    parts.append(("Collapse", _collapse(found), "collapse"))
    if found.remedies is not None and ranking is not None:
        parts.append(("Remedies", remedies.verdicts(found.remedies, ranking), "remedies"))
    parts += [("Beware", _cautions(found), ""), ("Run next", _next(found), "plan")]
    return [Finding(*part) for part in parts if part[1]]


def _answer(found: Analysis) -> str:
    ranking = found.ranking
    so_far = "Provisional, as the sweep is unfinished. " if found.results.unfinished else ""
    if ranking is None:
        return f"{so_far}There is no ranking. {found.reasons['ranking']}"
    verdicts = ranking.pairs["verdict"]
    decided, pairs = int(verdicts.isin(["better", "worse"]).sum()), len(verdicts)
    if not pairs:
        return f"{so_far}{ranking.headline}"
    if not ranking.measured:
        return f"{so_far}This study cannot say. {ranking.guarantee} {ranking.headline}"
    if decided == pairs:
        verdict = "Yes, the whole order holds." if pairs > 1 else "Yes, the order holds."
    elif decided:
        alone = len(ranking.could_be_best) == 1
        part = "The winner is real" if alone else "Only in part, and with no clear winner"
        verdict = f"{part}: the order holds for {decided} of the {pairs} pairs."
    elif verdicts.eq("equivalent").all():
        verdict = f"No: the architectures are equivalent, within {ranking.margin:g}."
    else:
        verdict = "Not on this evidence: no order is shown to hold."
    narrow = decided and {"speakers", "corpora"} <= set(_untested(found))
    limit = " That covers other seeds only, not other test data." if narrow else ""
    return f"{so_far}{verdict} {ranking.headline}{limit}"


def _untested(found: Analysis) -> list[str]:
    if found.survival is None:
        return []
    names = list(found.survival.variations.query("not tested")["variation"])
    if "corpora" not in names:  # new corpora bring new speakers
        names = [name for name in names if name != "speakers"]
    return [name for name in names if name != "backbones" or "backbone" in found.table.given]


def _holds(found: Analysis, ranking: Ranking) -> str:
    pairs, sentences = ranking.pairs, []
    decided = pairs[pairs["verdict"] == "better"]
    if len(decided):
        sentences += [f"{_orders(decided, ranking)}.", f"That holds for {ranking.covers}."]
        sentences += _across_backbones(found, decided)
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


def _open(ranking: Ranking) -> str:
    pairs, sentences = ranking.pairs, []
    undecided = pairs[pairs["verdict"] == "undecided"]
    if len(undecided):
        pair = undecided.iloc[0]
        share = "All" if len(undecided) == len(pairs) else f"{len(undecided)} of the"
        among = f"{share} {len(pairs)} pairs, such as " if len(undecided) > 1 else ""
        text = f"{among}{pair['a']} and {pair['b']}"
        if pd.notna(pair["detectable"]):
            text += (
                f": they differ by {number(pair['difference'])} (95% interval "
                f"{number(pair['low'])} to {number(pair['high'])}), and it takes a true gap of "
                f"{number(pair['detectable'])} to be found 4 times in 5"
            )
        sentences.append(f"{text}. That does not make them equal.")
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


def _cautions(found: Analysis) -> str:
    sentences, ranking = [str(each) for each in found.results.unfinished], found.ranking
    if ranking is not None and ranking.runs["skipped_cells"].any():
        sentences.append("An architecture is penalised for each cell that only others have run.")
    counts = found.unscored[["diverged", "failed"]].sum()
    lost = [f"{counted(int(count), 'run')} {status}" for status, count in counts.items() if count]
    if lost:
        sentences.append(f"{listed(lost)}.")
    if ranking is not None and ranking.depends_on_failures:
        sentences.append("The order of some pairs depends on how failed or missing runs count.")
    if ranking is not None and ranking.relative:
        sentences.append(
            "The corpora's scales differ, so each run scores the share of its corpus's runs that "
            "it beats."
        )
    if ranking is not None and ranking.exploratory:
        sentences.append(
            f"Ranking by {found.label} is exploratory: the study named another metric."
        )
    if found.table.selection == "unknown":
        sentences.append(
            "Selection is unknown: if epochs or settings were chosen on the test data, no verdict "
            "holds."
        )
    if found.table.design.chosen_on_test and found.optimism is not None:
        gain = optimism.sentence(found.optimism, "f1")
        sentences.append(f"From choosing the epoch on the test speakers, {gain}")
    return " ".join(filter(None, [*sentences, shortcuts.warning(found)]))


def _next(found: Analysis) -> str:
    ranking = found.ranking
    if found.results.unfinished or (found.results.study and found.unscored["failed"].any()):
        return "Run the sweep again: it adds only what is missing."
    if found.table.design.leaked:
        return "Sweep again into a new folder, which keeps each group on one side of every split."
    if found.table.design.chosen_on_test:
        how = " (--protocol crossval)" if found.results.study else ""
        return f"Choose epochs on validation speakers{how}, which allows a verdict."
    steps = []
    if ranking is not None and not ranking.measured:
        steps.append("Run ten seeds, so that there is a spread to measure.")
    elif ranking is not None and ranking.pairs.empty and found.backbones is None:
        steps.append("Add a second architecture to compare with.")
    elif ranking is not None and found.plan and ranking.pairs["verdict"].eq("undecided").any():
        steps.append(found.plan.headline)
    elif untested := _untested(found):
        steps.append(f"To claim more, test on other {listed(untested, last='or')}.")
    if found.remedies is None and found.diagnosis is not None and len(found.diagnosis.runs):
        cause = found.diagnosis.runs["cause"].value_counts().index[0]
        if cause in _NEXT_STEPS:
            steps.append(f"Against collapse, try a variant with {_NEXT_STEPS[cause]}.")
    return " ".join(steps)
