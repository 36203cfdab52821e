"""Labels as people write them become 0 and 1, or a question."""

from dataclasses import dataclass, replace

import pandas as pd

from depool_stats.errors import InputError
from depool_stats.tabular.columns import fold, loosely
from depool_stats.tabular.numbers import describe_bad, is_missing, parse_numbers
from depool_stats.tabular.options import option
from depool_stats.text import quoted

TRUE = {"true", "yes", "y", "t", "wahr", "vrai", "verdadero"}
FALSE = {"false", "no", "n", "f", "falsch", "faux", "falso"}
_POSITIVE = {
    *TRUE,
    *("mdd", "depressed", "depression", "depressive", "dep"),
    *("patient", "pt", "case", "positive", "pos"),
}
_NEGATIVE = {
    *FALSE,
    *("hc", "nc", "control", "ctrl", "healthy", "healthycontrol", "normal", "negative", "neg"),
    *("notdepressed", "nondepressed", "nodepression", "nondepression", "nonmdd"),
}


@dataclass(frozen=True)
class Labels:
    values: pd.Series  # 0, 1, or NaN where the cell is empty
    rule: str
    option: str | None = None  # the option that settled it


def read_labels(
    cells: pd.Series, positive: str | None, threshold: float | None, *, scores_allowed: bool = True
) -> Labels:
    """Raise InputError, with the option to add, where the positive class would be a guess."""
    distinct = cells.drop_duplicates()
    labels = _read_distinct(distinct, positive, threshold, scores_allowed)
    values = labels.values.to_numpy()[pd.Index(distinct).get_indexer(cells)]
    return replace(labels, values=pd.Series(values, index=cells.index))


def _read_distinct(
    cells: pd.Series, positive: str | None, threshold: float | None, scores_allowed: bool
) -> Labels:
    numbers, not_numbers = parse_numbers(cells)
    # One spelling for each label: `1.0` is `1`, and `Mdd` is `MDD`.
    spelt = cells.map(loosely).astype(str).mask(numbers.notna(), numbers.map("{:.15g}".format))
    wanted = set() if positive is None else {positive, *positive.split(",")}
    wanted = {loosely(name) for name in wanted}
    present = ~is_missing(cells)
    # `None` is a gap among numbers or a familiar pair, but a class beside `mild` and `severe`.
    if spelt[present].nunique() == 1 or spelt[not_numbers].map(_familiar_class).isna().any():
        present |= spelt == "none"
    first_spellings = cells[present].groupby(spelt[present], sort=False).first()
    kinds, shown = list(first_spellings.index), quoted(first_spellings)

    if chosen := [kind for kind in kinds if kind in wanted]:
        if len(kinds) > 2 or len(chosen) > 1:
            raise InputError(
                f"--positive picks one of two labels, and {cells.name!r} holds {shown}. "
                "Keep the rows of two of them"
            )
        rule = f"{first_spellings[chosen[0]]!r} is positive"
        return Labels((spelt == chosen[0]).astype(float).where(present), rule, "positive")
    classes = {kind: _familiar_class(kind) for kind in kinds}
    if None not in classes.values():
        ones = [first_spellings[kind] for kind in kinds if classes[kind]]
        rule = f"{quoted(ones) or 'nothing'} is positive"
        return Labels(spelt.map(classes).astype(float).where(present), rule)
    if threshold is not None and numbers.notna().any():
        if not_numbers.any():
            row = cells.index[not_numbers][0]
            raise InputError(f"row {row}: {describe_bad(cells.name, cells[row])}")
        rule = f"{threshold:g} or more is positive"
        return Labels((numbers >= threshold).astype(float).where(present), rule, "threshold")
    if len(kinds) == 2:
        cure = f"Say which is positive with {option('positive', 'LABEL')}"
    elif scores_allowed and not not_numbers.any():
        cure = (
            f"If these are scores ({numbers.min():g} to {numbers.max():g}), add --threshold SCORE: "
            "that score or more is positive"
        )
    else:
        odd = [kind for kind in kinds if classes[kind] is None][-1]
        cure = f"A label takes one of two values; look for {first_spellings[odd][:60]!r}"
    raise InputError(f"the column {cells.name!r} holds {shown}. {cure}")


def _familiar_class(label: str) -> int | None:
    if label in ("0", "1"):
        return int(label)
    forms = {fold(label), fold(label).removesuffix("s")}
    return 1 if forms & _POSITIVE else 0 if forms & _NEGATIVE else None
