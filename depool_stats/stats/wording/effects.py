"""The sentences that the collapse and score models share."""

import pandas as pd

from depool_stats.stats.effects.factor_tests import PAIRING
from depool_stats.stats.effects.replication import NOTHING
from depool_stats.stats.effects.variance_shares import Share
from depool_stats.stats.uncertainty.intervals import ALPHA
from depool_stats.text import listed

CHOSEN_ON_TEST = "Epochs were chosen on the test speakers, so this describes and nothing is tested."


def factor_sentences(subject: str, tests: pd.DataFrame) -> list[str]:
    sentences = []
    for covers, rows in tests.dropna(subset="p").groupby("covers", sort=False):
        found = rows["p"] < ALPHA
        if found.any():
            sentences.append(f"{subject} depends on {_listed(rows[found], 'and')}, over {covers}.")
        if not found.all():
            sentences.append(
                f"{subject} is not shown to depend on {_listed(rows[~found], 'or')}, over {covers}."
            )
    narrower = tests[(tests["p"] >= ALPHA) & (tests["p_these_speakers"] < ALPHA)]
    if len(narrower):
        factors = _listed(narrower.assign(p=narrower["p_these_speakers"]), "and")
        sentences.append(f"Among these speakers alone it does depend on {factors}.")
    if tests["p"].count() > 1:
        sentences.append("Each of these tests has a 5% of its own.")
    return sentences


def luck_sentences(luck: Share | None, tests: pd.DataFrame) -> list[str]:
    """Where nothing could be tested, the design cannot tell luck from the factors."""
    if luck is None or tests["p"].isna().all():
        return []
    share, low, high = (f"{value:.0%}" for value in luck)
    return [f"Split, seed and single runs make {share} of the variance ({low} to {high})."]


def covered(tests: pd.DataFrame, otherwise: str = NOTHING) -> str:
    made = tests.dropna(subset="p")
    return str(made["covers"].iloc[0]) if len(made) else otherwise


def _listed(tests: pd.DataFrame, conjunction: str) -> str:
    parts = [
        f"the {'pairing of architecture and backbone' if factor == PAIRING else factor} "
        f"({'p < 0.001' if p < 0.001 else f'p = {p:.3f}'})"
        for factor, p in zip(tests["factor"], tests["p"], strict=True)
    ]
    return listed(parts, last=conjunction)
