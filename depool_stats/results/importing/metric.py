"""Which column is ranked, and which way."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.roles import column_meant
from depool_stats.results.importing.vocabulary import bare, is_metric, sounds_like_loss
from depool_stats.results.schema import PRIMARY_METRIC
from depool_stats.tabular.columns import fold, quoted


def score_columns(runs: pd.DataFrame, aliases: Mapping[str, str]) -> list[str]:
    """The columns that could be ranked: those that sound like metrics, if there are any."""
    numeric = [
        name
        for name in runs.select_dtypes("number")
        if name not in (*vocabulary.ROLES, *aliases)
        and not name.endswith(" (unused)")
        and fold(bare(name)) not in vocabulary.BOOKKEEPING
        and runs[name].notna().any()
    ]
    return [name for name in numeric if is_metric(name)] or numeric


def choose_metric(runs: pd.DataFrame, asked: str | None, aliases: Mapping[str, str]) -> str | None:
    choices = score_columns(runs, aliases)
    if asked is None:
        if PRIMARY_METRIC in choices:
            return PRIMARY_METRIC
        return choices[0] if len(choices) == 1 else None
    numeric = [name for name in runs.select_dtypes("number") if name not in vocabulary.ROLES]
    found = column_meant(numeric, asked) or vocabulary.canonical_metric(asked)
    if found is None or found not in numeric:
        raise InputError(f"There is no metric {asked!r}. {ask_for_metric(choices)}")
    return aliases.get(found, found)


def ask_for_metric(choices: list[str]) -> str:
    if not choices:
        return "No column holds scores."
    wide = (
        ""
        if any(map(is_metric, choices))
        else " If each is a corpus, add --wide corpus (or backbone, seed or split)."
    )
    return f"Choose one with --metric NAME: {quoted(choices, 40)}.{wide}"


def direction(runs: pd.DataFrame, metric: str, stated: bool | None, notes: list[str]) -> bool:
    """Also looks at the columns that a general one, such as `result`, was copied from."""
    values = runs[metric].to_numpy(float)
    explained, sources = np.zeros(len(runs), bool), {}
    if not vocabulary.is_share(metric) and not sounds_like_loss(metric):
        for name in runs.select_dtypes("float"):
            if not is_metric(name) or not (vocabulary.is_share(name) or sounds_like_loss(name)):
                continue
            for sign in (1, -1):
                same = (values == sign * runs[name].to_numpy()) & ~explained
                if same.sum() >= max(0.05 * len(runs), 3) and np.unique(values[same]).size > 2:
                    explained |= same
                    sources[f"{'minus ' * (sign < 0)}{name}"] = (sign < 0) == sounds_like_loss(name)
    if explained.sum() < 0.95 * np.isfinite(values).sum():
        sources = {}
    if len(set(sources.values())) > 1:
        raise InputError(
            f"{metric!r} is {' on some rows and '.join(sources)} on others, so higher is sometimes "
            "better and sometimes worse. Choose another metric, or negate the losses."
        )
    if len(sources) > 1:
        notes.append(f"{metric!r} has unlike scales: {' on some rows, '.join(sources)} on others.")
    if stated is None and (sounds_like_loss(metric) or False in sources.values()):
        raise InputError(
            f"{metric!r} looks like a loss or an error. Add --lower-is-better, or "
            "--higher-is-better if it is not (in Python, higher_is_better=False or True)."
        )
    return stated is None or stated
