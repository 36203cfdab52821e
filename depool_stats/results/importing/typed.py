"""A DataFrame that is already shaped like `runs.csv` or `predictions.csv` needs no parsing.

A frame skips the steps that read text only if they would leave it as it is. Nothing is refused
here: every frame takes the same checks afterwards.
"""

from functools import lru_cache
from typing import get_args

import numpy as np
import pandas as pd

from depool_stats.metrics.definitions import KNOWN_METRICS
from depool_stats.metrics.names import is_share
from depool_stats.metrics.scoring import DEFAULT_THRESHOLD
from depool_stats.results import schema
from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.groups import FEW_GROUPS
from depool_stats.results.importing.names import IN_NAME
from depool_stats.results.importing.sheet import Sheet
from depool_stats.splits import Selection
from depool_stats.tabular.columns import fold

_WORDS = {"status": get_args(schema.Status), "selection": get_args(Selection)}
_FLAGS = ("label", "collapsed")
_OF_RUNS = [*schema.RUN_COLUMNS, *KNOWN_METRICS.keys() - {"recall"}, "test_share"]
_PREDICTED = {"speaker", "label", "probability"}


def is_ours(table: pd.DataFrame) -> bool:
    """Whether a sweep or `read_results` made the table, and no column was added since."""
    if "speaker" in table and not set(table) >= _PREDICTED:
        return False
    if "architecture" in table and set(table) <= set(table.attrs.get("columns", ())):
        return True
    filled = [*schema.RUN_KEY, "selection"]
    return set(filled) <= set(table) and bool(table["selection"].isin(_WORDS["selection"]).all())


def typed_sheet(frame: pd.DataFrame, source: str) -> Sheet | None:
    names = set(frame.columns)
    predicted = names >= _PREDICTED
    allowed = [*schema.PREDICTION_COLUMNS, "group"] if predicted else _OF_RUNS
    if "architecture" not in names or not names <= set(allowed) or frame.columns.has_duplicates:
        return None
    if frame.empty or any(frame.index.names) or frame.index.dtype.kind != "i":
        return None
    if "balanced_accuracy" not in names and {"sensitivity", "specificity"} <= names:
        return None
    ours, cells = is_ours(frame), {}
    if "group" in names and not ours and frame["group"].nunique() <= FEW_GROUPS:
        return None
    for name, column in frame.items():
        if name in (*schema.RUN_KEY, "speaker", "group", *_WORDS):
            if not all(_is_plain(name, level, ours, "seed" in names) for level in column.unique()):
                return None
            cells[name] = column.array
        elif name == "cause":
            cells[name] = column.astype(object).fillna("").astype(str).array
        elif (values := _plain_numbers(name, column, "threshold" in names)) is not None:
            cells[name] = values
        else:
            return None
    if predicted:
        cells.setdefault("threshold", np.full(len(frame), DEFAULT_THRESHOLD))
    roles = {name: repr(name) for name in cells if name in vocabulary.ROLES}
    table = pd.DataFrame(cells, index=pd.RangeIndex(1, len(frame) + 1))
    return Sheet(source, table, ours=ours, roles=roles, origins={role: role for role in roles})


@lru_cache(maxsize=4096, typed=True)
def _is_plain(role: str, level: object, ours: bool, seeded: bool) -> bool:
    """Whether a name can be nothing but the name of a run's corpus, system, seed or speaker."""
    if role in _WORDS:
        return level in _WORDS[role]
    if not isinstance(level, str):
        return isinstance(level, int | np.integer) and not isinstance(level, bool)
    if not (level[:1].isalnum() and level[-1:].isalnum()):
        return False
    is_pooling = role == "architecture" and seeded and level in vocabulary.POOLINGS
    if ours or is_pooling or role in ("speaker", "group"):
        return True
    if role in ("seed", "split"):
        return level.isdigit()
    return not (
        fold(level) in vocabulary.PARTS
        or vocabulary.is_summary_row(level)
        or vocabulary.may_sum_up(level)
        or any(pattern.search(level) for pattern in IN_NAME.values())
    )


def _plain_numbers(name: str, column: pd.Series, has_threshold: bool) -> np.ndarray | None:
    is_flag = name in _FLAGS and column.dtype.kind == "b"
    if not is_flag and column.dtype.name.lower() not in ("float64", "int64", "int32", "int8"):
        return None
    values = column.to_numpy(float, na_value=np.nan)
    known = values if name in ("label", "threshold") else values[~np.isnan(values)]
    if name in _FLAGS:
        plain = ((known == 0) | (known == 1)).all()
    elif is_share(name) or (name == "probability" and not has_threshold):
        plain = ((known >= 0) & (known <= 1)).all()
    else:
        plain = np.isfinite(known).all()
    if not plain:
        return None
    return values.astype(int) if name == "label" else np.asarray(values)
