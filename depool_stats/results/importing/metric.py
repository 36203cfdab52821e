"""Which column is ranked, and which way. Neither is guessed."""

import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import PRIMARY_METRIC
from depool_stats.metrics.names import known_direction, metric_family
from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.vocabulary import bare, column_meant, is_metric
from depool_stats.tabular.columns import words
from depool_stats.tabular.options import option
from depool_stats.text import quoted


def _numeric(runs: pd.DataFrame) -> list[str]:
    kinds = runs.dtypes.items()
    return [name for name, dtype in kinds if dtype.kind in "iuf" and name not in vocabulary.ROLES]


def score_columns(runs: pd.DataFrame) -> list[str]:
    """Every column that may hold scores, whether or not its name is known."""
    numeric = [name for name in _numeric(runs) if not vocabulary.is_no_score(name)]
    numeric = [name for name in numeric if runs[name].notna().any()]
    if not any(map(is_metric, numeric)):
        return numeric
    return [name for name in numeric if is_metric(name) or _is_measured(runs, name)]


def _is_measured(runs: pd.DataFrame, name: str) -> bool:
    """Counts, and what is fixed for each system or corpus, describe runs and do not score them."""
    if "test" in words(name):
        return True
    for owner in runs.filter(["architecture", "corpus"]):
        groups = runs.groupby(owner)[name]
        if groups.count().min() > 1 and groups.nunique().max() == 1:
            return False
    return bool((runs[name].dropna() % 1).any())


def choose_metric(runs: pd.DataFrame, asked: str | None) -> str | None:
    """The column that was asked for; else balanced accuracy, or the only score, or None."""
    numeric = _numeric(runs)
    if asked is None:
        choices = _without_training(score_columns(runs))
        if PRIMARY_METRIC in choices:
            return PRIMARY_METRIC
        return choices[0] if len(choices) == 1 else None
    found = column_meant(numeric, asked) or column_meant(numeric, bare(asked))
    found = found or vocabulary.canonical_metric(asked)
    if found is None or found not in numeric:
        raise InputError(f"There is no metric {asked!r}. {ask_for_metric(runs)}")
    return found


def _without_training(names: list[str]) -> list[str]:
    """Nobody means `train_score` where there is also `test_score`."""
    held_out = [name for name in names if not {"train", "training"}.intersection(words(name))]
    families = set(map(metric_family, held_out)) - {None}
    return [name for name in names if name in held_out or metric_family(name) not in families]


def ask_for_metric(runs: pd.DataFrame) -> str:
    if not (choices := score_columns(runs)):
        return "No column holds scores."
    question = f"Choose one with {option('metric', 'NAME')}: {quoted(choices, 40)}."
    may_be_corpora = not any(is_metric(name) or vocabulary.is_summary(name) for name in choices)
    if len(choices) > 1 and "corpus" not in runs and may_be_corpora:
        question += f" If each is a corpus, add {option('wide', 'corpus')}."
    return question


def direction(metric: str, stated: bool | None) -> bool:
    higher = known_direction(metric) if stated is None else stated
    if higher is None:
        raise InputError(
            f"Is a higher or a lower {metric!r} better? Add --higher-is-better or "
            "--lower-is-better (in Python, higher_is_better=True or False)."
        )
    return bool(higher)


def refuse_mixed_directions(runs: pd.DataFrame, metric: str) -> None:
    """A general column, such as `result`, may copy a score on some rows and a loss on others."""
    copied = []
    for name in _numeric(runs):
        same = runs[name][runs[name] == runs[metric]]
        is_copied = name != metric and same.nunique() > 2 and len(same) > runs[name].count() / 4
        if is_copied and not vocabulary.is_general(name):
            copied.append(name)
    gains = [name for name in copied if known_direction(name) is True]
    losses = [name for name in copied if known_direction(name) is False]
    if gains and losses:
        raise InputError(
            f"{metric!r} is {gains[-1]} on some rows and {losses[-1]} on others, so higher "
            "is sometimes better and sometimes worse. Choose another metric, or negate the losses."
        )
