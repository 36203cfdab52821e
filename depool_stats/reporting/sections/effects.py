"""What collapse and the score depend on: odds ratios, tests and variance shares."""

import numpy as np
import pandas as pd

from depool_stats.reporting import charts, tables
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Figure, Omission, Section, Table
from depool_stats.stats.effects.result import CollapseModel, ScoreModel
from depool_stats.stats.wording.effects import luck_sentences
from depool_stats.stats.wording.notes import Note, Remark
from depool_stats.text import percent

TITLE = "Architecture, backbone or luck"
_ODDS = ["odds_ratio", "low", "high"]


def section(found: Analysis) -> Section | Omission:
    both: dict[str, ScoreModel | CollapseModel | None]
    both = {"score": found.scores, "collapse": found.collapse}
    models = {response: model for response, model in both.items() if model is not None}
    odds = _odds_ratios(found)
    shares = {name: model.variance for name, model in models.items() if len(model.variance) > 1}
    tests = {name: m.tests for name, m in models.items() if m.tests["p"].notna().any()}
    notes = list(dict.fromkeys(note for model in models.values() for note in model.notes))
    if not (shares or tests or len(odds)):
        one_cell = not found.varying("corpus", "backbone", "architecture")
        reason = "One cell has no factor to compare." if one_cell else " ".join(notes[:1])
        return Omission(TITLE, reason or "There are too few runs to fit a model.")
    blocks: list[Block] = []
    if found.scores is not None and found.ranking is not None:
        about = f"What makes runs differ in {found.ranking.label}?"
        luck = luck_sentences(found.scores)
        if luck:
            blocks.append(" ".join([about, *luck]))
    if shares:
        blocks.append(_share_figure(found, shares))
    if len(odds) and odds["low"].notna().any():
        blocks.append(_odds_figure(found, odds))
    if "collapse" in tests or (tests and found.varying("backbone", "corpus")):
        blocks.append(_tests(found, tests))
    blocks += [_shares(found, shares)] if shares else []
    blocks += [_odds(found, odds)] if len(odds) else []
    if found.scores is not None and found.collapse is not None and found.collapse.collapsed:
        blocks.append(_parts(found, found.scores))
    said = found.ranking.notes if found.ranking else []
    said = [*said, Note.of(Remark.COLLAPSE_UNKNOWN)]
    unsaid = [note for note in notes if note not in said]
    if unsaid:
        blocks.append(" ".join(unsaid))
    return Section("sources", TITLE, blocks)


def _spelt_out(name: str) -> str:
    return name.replace(":", " × ")


def _aligned(by_response: dict[str, pd.DataFrame], key: str) -> dict[str, pd.DataFrame]:
    """Each table with a row for every value of `key` in any of them, in one order."""
    keys = list(dict.fromkeys(level for table in by_response.values() for level in table[key]))
    return {name: table.set_index(key).reindex(keys) for name, table in by_response.items()}


def _long(by_response: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return tables.stacked(table.assign(response=name) for name, table in by_response.items())


def _share_figure(found: Analysis, shares: dict[str, pd.DataFrame]) -> Figure:
    aligned = _aligned(shares, "source")
    names = list(map(_spelt_out, next(iter(aligned.values())).index))
    series = {name: t[["share", "low", "high"]].to_numpy(float) for name, t in aligned.items()}
    of = " and of ".join(f"the {name}" if name == "score" else name for name in shares)
    return Figure(
        "variance",
        f"Each source's share of the variance of {of}, with {found.confidence} intervals. Split, "
        "seed and residual are luck.",
        lambda: charts.intervals(names, series, "Sources of variation", "Share", scale="percent"),
    )


def _shares(found: Analysis, shares: dict[str, pd.DataFrame]) -> Table:
    aligned = _aligned(shares, "source")
    labels = {"source": map(_spelt_out, next(iter(aligned.values())).index)}
    values = {
        response.capitalize(): tables.with_interval(rows, "share", percent)
        for response, rows in aligned.items()
    }
    caption = (
        f"Shares of the variance between runs, from mixed models, with {found.confidence} "
        "intervals."
    )
    return tables.build("variance", caption, _long(shares), labels, values, folded=True)


def _tests(found: Analysis, tests: dict[str, pd.DataFrame]) -> Table:
    aligned = _aligned(tests, "factor")
    covers = _long(tests).dropna(subset="p").groupby("factor")["covers"].first()
    factors = next(iter(aligned.values())).index
    values = {f"p, {name}": tables.column(t["p"], tables.p_value) for name, t in aligned.items()}
    labels = {
        "factor": map(_spelt_out, factors),
        "over": covers.reindex(factors, fill_value=tables.EMPTY),
    }
    caption = f"Does each factor matter? Each test has its own {found.risk}."
    if "score" in aligned:
        caption += " The score's p for a ranked factor is the smallest adjusted p of its pairs."
    return tables.build("tests", caption, _long(tests), labels, values)


def _odds_ratios(found: Analysis) -> pd.DataFrame:
    """Both models' rows, as ratios. Many corpora would bury the rest, and stay in the JSON."""
    if found.collapse is None:
        return pd.DataFrame()
    models = {"mixed": found.collapse.mixed, "Firth": found.collapse.firth}
    rows = tables.stacked(table.assign(model=name) for name, table in models.items())
    if rows.empty:
        return rows
    rows = rows[rows["factor"].ne("corpus") | found.few_corpora].reset_index(drop=True)
    rows[_ODDS] = np.exp(rows[["log_odds", "low", "high"]].to_numpy(float))
    # An interval that leaves out 1 is a verdict, which scores chosen on the test do not get.
    bare = rows["reference"].astype(bool) | (not found.table.design.gives_verdicts)
    rows.loc[bare, ["low", "high"]] = np.nan
    return rows


def _odds_figure(found: Analysis, odds: pd.DataFrame) -> Figure:
    model = odds.loc[odds["low"].notna(), "model"].iloc[0]
    rows = odds[odds["model"] == model].head(charts.MOST_ROWS)
    rows = rows.iloc[np.lexsort([~rows["reference"].astype(bool), pd.factorize(rows["factor"])[0]])]
    names = [
        f"{row.level} (reference)" if row.reference else row.level for row in rows.itertuples()
    ]
    series = {"": rows[_ODDS].to_numpy(float)}
    design = "allow" if rows["allows_for_design"].all() else "do not allow"
    return Figure(
        "odds",
        f"Odds of collapse against each factor's reference, from the {model} model. The "
        f"{found.confidence} intervals {design} for runs that share splits and speakers, and are "
        "not adjusted for their number.",
        lambda: charts.intervals(names, series, "Odds of collapse", "Odds ratio", 1, "log"),
    )


def _odds(found: Analysis, odds: pd.DataFrame) -> Table:
    rows, values = odds.drop_duplicates(["factor", "level"]), {}
    for model, part in odds.groupby("model", sort=False):
        part = rows[["factor", "level"]].merge(part, how="left")
        ratios = tables.with_interval(part, "odds_ratio", tables.significant)
        values[f"{tables.capital(str(model))} model"] = np.where(
            part["reference"].eq(True), "reference", ratios
        )
    caption = (
        f"Odds ratios of collapse, with {found.confidence} intervals. Firth's model takes runs as "
        "independent, so its intervals can be too narrow, and they decide nothing."
    )
    if odds["low"].isna().all():
        caption = "Odds ratios of collapse. They describe these runs, and decide nothing."
    return tables.build("odds", caption, odds, rows[["factor", "level"]], values, folded=True)


def _parts(found: Analysis, model: ScoreModel) -> Table:
    rows = model.parts[model.parts["factor"].ne("corpus") | found.few_corpora]
    values = {
        "Training works": tables.with_interval(rows, "works", percent, "works_"),
        "Score when it does": tables.column(rows["score_when_working"]),
    }
    caption = (
        "The score in two parts: how often training works, and how good it is then. The second "
        "part selects runs by their outcome, so it only describes."
    )
    labels = rows[["factor", "level"]]
    return tables.build("score-parts", caption, model.parts, labels, values, folded=True)
