"""Scores become numbers on one scale; statuses and collapse flags become ours."""

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import PRIMARY_METRIC
from depool_stats.metrics.names import is_share, metric_family
from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.sheet import FILE, Sheet, corpora
from depool_stats.results.importing.vocabulary import STATUSES, bare, canonical_metric, is_metric
from depool_stats.tabular.columns import fold, words
from depool_stats.tabular.labels import FALSE, TRUE
from depool_stats.tabular.numbers import describe_bad, is_missing, parse_numbers
from depool_stats.tabular.options import option
from depool_stats.text import quoted

_STATUS_OF = {word: status for status, found in STATUSES.items() for word in found}
_ROUNDING = 1e-6
# These are often given in percent, whereas returns and losses may truly differ a hundredfold.
_OFTEN_IN_PERCENT = ("score", "error", "wer", "cer", "eer", "der", "fpr", "fnr", "bleu", "rouge")


def parse_scores(cells: pd.Series) -> tuple[pd.Series, pd.Series, pd.Series]:
    """Values, cells that are no score, and cells that say `diverged`. `OOM` is a missing score."""
    values, bad = parse_numbers(cells)
    if not bad.any():
        return values, bad, bad
    said = cells.str.lower()
    diverged = said.isin(STATUSES["diverged"])
    return values, bad & ~diverged & ~said.isin(STATUSES["failed"]), diverged


def read_scores(sheet: Sheet, asked: str | None) -> None:
    """Numbers for every column that holds them, and the benchmark's metrics under their names."""
    columns = dict(sheet.cells.items())
    for name in sheet.free:
        cells = sheet.cells[name]
        wanted = asked is not None and fold(asked) in (fold(name), fold(bare(name)))
        values, bad, diverged = parse_scores(cells)
        is_text = name == FILE or not (wanted or values.notna().any() or is_metric(name))
        if bad.any() and (wanted or (is_metric(name) and cells.str.match(r"[-+.,]?\d").any())):
            row, cell = cells.index[bad][0], cells[bad].iloc[0]
            sheet.faults[name] = str(sheet.error(f"{describe_bad(name, cell)}.", row))
        elif bad.any() or is_text:
            continue
        values = values.mask(diverged, np.inf)
        columns[name] = _as_fractions(sheet, name, values) if is_share(name) else values
    sheet.cells = pd.DataFrame(columns)
    if not sheet.ours:
        _name_metrics(sheet)
    halves = sheet.cells.filter(["sensitivity", "specificity"]).select_dtypes("float")
    if len(set(halves) - set(sheet.faults)) == 2 and PRIMARY_METRIC not in sheet.cells:
        sheet.cells[PRIMARY_METRIC] = halves.mean(axis=1, skipna=False)
    read_statuses(sheet)
    if "collapsed" in sheet.roles:
        flags = dict.fromkeys(["1", "collapsed", *TRUE], 1.0) | dict.fromkeys(["0", *FALSE], 0.0)
        sheet.cells["collapsed"] = _translate(sheet, "collapsed", flags | {"": np.nan})


def read_statuses(sheet: Sheet) -> None:
    if "status" in sheet.roles:
        sheet.cells["status"] = _translate(sheet, "status", _STATUS_OF)
    if "selection" in sheet.roles:
        said = dict.fromkeys(vocabulary.TUNING_PARTS, "validation") | {"test": "test"}
        sheet.cells["selection"] = sheet.cells["selection"].str.lower().map(said).fillna("unknown")


def _translate(sheet: Sheet, role: str, meanings: dict[str, str] | dict[str, float]) -> pd.Series:
    cells = sheet.cells[role]
    said = cells.mask(is_missing(cells), "").str.lower().str.replace(r"[.,]0+$", "", regex=True)
    unknown = ~said.isin(list(meanings))
    usual = "ok, diverged or failed" if role == "status" else "0 or 1"
    sheet.refuse(
        unknown,
        f"{sheet.roles[role]} holds {quoted(cells[unknown].unique(), 3)}. Write {usual}, "
        f"or add {option('columns', role, '')} to ignore the column.",
    )
    return said.map(meanings)


def _as_fractions(sheet: Sheet, name: str, values: pd.Series) -> pd.Series:
    cells = sheet.cells[name]
    plain = np.isfinite(values) & ~cells.str.endswith("%")
    large = plain & (values > 1 + _ROUNDING)
    small = plain & ~large & (values > 0)
    outside = np.isfinite(values) & ~values.between(0, 100 + _ROUNDING)
    if outside.any():
        wrong = outside
        fault = f"{name!r} cannot be {cells[wrong].iloc[0]}. Leave a failed run's cell empty."
    elif large.any() and small.any():
        wrong = large if large.sum() < small.sum() else small
        fault = _mixed(name, cells[large].iloc[0], cells[small].iloc[0])
    else:
        if large.any():
            sheet.notes.append(f"{name!r} was given in percent, and is shown as a fraction.")
        return values.mask(large, np.round(values / 100, 15))
    sheet.faults.setdefault(name, str(sheet.error(fault, cells.index[wrong][0])))
    return values


def _mixed(name: str, large: object, small: object) -> str:
    return (
        f"{name!r} mixes percentages, such as {large}, with fractions, such as {small}. "
        "Use one scale, or put % after each percentage."
    )


def refuse_mixed_scales(runs: pd.DataFrame, metric: str) -> None:
    """Stop if a metric that may be a share has scores a hundredfold apart within a corpus."""
    family, values = metric_family(metric), runs[metric][np.isfinite(runs[metric])]
    if family not in (None, *_OFTEN_IN_PERCENT) or not values.between(0, 100).all():
        return
    for _, own in values.groupby(corpora(runs)):
        large, small = own[own > 1 + _ROUNDING], own[own.between(0, 1 + _ROUNDING, "right")]
        if family is None and len(small) < 3 < len(large):  # a run or two that went badly
            continue
        if large.min() > 5 and 40 <= large.median() / small.median() <= 250:
            raise InputError(
                f"{_mixed(metric, large.iloc[0], small.iloc[0])} If they are on one scale, name "
                "the column for what it is, such as 'return' or 'loss'."
            )


def _name_metrics(sheet: Sheet) -> None:
    """`metrics.test_acc` becomes `accuracy`, unless two columns have an equal claim to the name."""
    numeric = [name for name in sheet.free if sheet.cells[name].dtype.kind == "f"]
    offers: dict[str, list[str]] = {}
    for name in numeric:
        if not vocabulary.is_setting(name):
            offers.setdefault(canonical_metric(name) or bare(name), []).append(name)
    for metric, names in offers.items():
        # Beside `test_acc`, a plain `acc` is the training score.
        names = [name for name in names if "test" in words(name)] or names
        if len(names) > 1 or names == [metric] or metric in vocabulary.ROLES:
            continue
        if metric in sheet.cells:
            sheet.notes.append(f"{metric!r} means the column {names[0]!r}.")
        renamed = {metric: f"{metric} (unused)", names[0]: metric}
        sheet.cells = sheet.cells.rename(columns=renamed)
        sheet.faults = {renamed.get(name, name): fault for name, fault in sheet.faults.items()}
    recalls = [name for name in sheet.free if fold(name) in ("recall", "testrecall")]
    usable = len(recalls) == 1 and recalls[0] not in sheet.faults
    if usable and "specificity" in sheet.cells and "sensitivity" not in sheet.cells:
        sheet.cells["sensitivity"] = sheet.cells[recalls[0]]
