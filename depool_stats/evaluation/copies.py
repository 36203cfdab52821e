"""Rows that are copies of each other, and would stand on both sides of a split."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from depool_stats.errors import InputError
from depool_stats.evaluation.rows import Rows, take_rows
from depool_stats.text import counted

_RARE = 1e-6  # the chance of any such match among all the rows
_CHANCE_OF_FINE_VALUE = 1e-4  # that another speaker matches a value of many digits or letters
_FINE_LENGTH = 8
_AGREEING = 0.75
_MOST_EXAMINED = 20


def refuse_copies(features: Any, rows: Rows) -> None:
    """Stop where equal rows in different groups are plainly no coincidence.

    Few or coarse features make equal rows by chance. Copies match on more than chance explains,
    and mostly agree in their label too.
    """
    numbers = rows.labelled
    features = take_rows(features, numbers)
    kind = _kinds_of_row(features)
    if kind.max() + 1 == len(kind):
        return
    groups = numbers if rows.groups is None else rows.groups[numbers]
    divided = np.flatnonzero(pd.Series(groups).groupby(kind).nunique() > 1)
    distinct = take_rows(features, np.unique(kind, return_index=True)[1])
    pairs = len(kind) ** 2 / 2
    unlikely = [
        numbers[kind == each]
        for each in divided[:_MOST_EXAMINED]
        if _log_chance(distinct, each) < np.log(_RARE / pairs)
    ]
    agreeing = [copies for copies in unlikely if np.ptp(rows.labels[copies]) == 0]
    if agreeing and len(agreeing) >= _AGREEING * len(unlikely):
        first, *others = agreeing[0]
        if rows.groups is not None:
            others = [row for row in others if rows.groups[row] != rows.groups[first]]
        raise InputError(
            f"Rows {first} and {others[0]} of X are exact copies but not in one group "
            f"({counted(len(divided), 'such set')} in all), so a model would be tested on what it "
            "was trained on. Keep one row of each, or put copies in one group with groups=. "
            "To oversample, do it inside the estimator."
        )


def _kinds_of_row(features: Any) -> np.ndarray:
    """A number for each row, from 0 in order of appearance, that equal rows share."""
    if sparse.issparse(features):
        features = features.sorted_indices()
        features.eliminate_zeros()
        parts = (
            np.split(each, features.indptr[1:-1]) for each in (features.indices, features.data)
        )
        keys = [at.tobytes() + values.tobytes() for at, values in zip(*parts, strict=True)]
    elif (values := np.asarray(features)).dtype == object:
        keys = [repr(row).encode() for row in values.tolist()]
    else:
        keys = [row.tobytes() for row in values]
    return np.asarray(pd.factorize(np.array(keys, object))[0])


def _log_chance(distinct: Any, row: int) -> float:
    """Of another speaker matching one of the distinct rows, were the columns independent."""
    if sparse.issparse(distinct):
        distinct = distinct[:, distinct[[row]].indices].toarray()
    values = np.asarray(distinct).reshape(distinct.shape[0], -1)
    if values.dtype == object:
        values = values.astype(str)
    matches = (values == values[row]).sum(0)
    fine = (matches == 1) & (np.strings.str_len(values[row].astype(str)) >= _FINE_LENGTH)
    shares = np.where(matches == 0, 1, matches / len(values))  # NaN matches nothing
    return float(np.log(np.where(fine, np.minimum(shares, _CHANCE_OF_FINE_VALUE), shares)).sum())
