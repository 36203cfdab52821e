"""Scores become numbers on one scale; statuses and collapse flags become ours."""

import numpy as np
import pandas as pd

from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.sheet import FILE, Sheet
from depool_stats.results.importing.vocabulary import STATUSES, bare, canonical_metric, is_metric
from depool_stats.results.schema import PRIMARY_METRIC
from depool_stats.tabular.columns import fold, quoted
from depool_stats.tabular.labels import FALSE, TRUE
from depool_stats.tabular.numbers import describe_bad, is_missing, parse_numbers

_STATUS_OF = {word: status for status, found in STATUSES.items() for word in found}
_ROUNDING = 1e-6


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
    columns = {role: sheet.cells[role] for role in sheet.roles}
    for name in sheet.free:
        cells = sheet.cells[name]
        wanted = asked is not None and fold(asked) in (fold(name), fold(bare(name)))
        values, bad, diverged = parse_scores(cells)
        is_text = name == FILE or not (wanted or values.notna().any() or is_metric(name))
        if bad.any() and (wanted or (is_metric(name) and cells.str.match(r"[-+.,]?\d").any())):
            row, cell = cells.index[bad][0], cells[bad].iloc[0]
            sheet.faults[name] = str(sheet.error(f"{describe_bad(name, cell)}.", row))
        elif bad.any() or is_text:
            columns[name] = cells
            continue
        values = values.mask(diverged, np.inf)
        columns[name] = _on_one_scale(sheet, name, values) if wanted or is_metric(name) else values
    sheet.cells = pd.DataFrame(columns)
    _name_metrics(sheet)
    halves = sheet.cells.filter(["sensitivity", "specificity"]).select_dtypes("float")
    if len(set(halves) - set(sheet.faults)) == 2 and PRIMARY_METRIC not in sheet.cells:
        sheet.cells[PRIMARY_METRIC] = halves.mean(axis=1, skipna=False)
    if "status" in sheet.roles:
        sheet.cells["status"] = _translate(sheet, "status", _STATUS_OF)
    if "selection" in sheet.roles:
        said = dict.fromkeys(vocabulary.PARTS["other"], "validation") | {"test": "test"}
        sheet.cells["selection"] = sheet.cells["selection"].str.lower().map(said).fillna("unknown")
    if "collapsed" in sheet.roles:
        flags = dict.fromkeys(["1", "collapsed", *TRUE], 1.0) | dict.fromkeys(["0", *FALSE], 0.0)
        sheet.cells["collapsed"] = _translate(sheet, "collapsed", flags | {"": np.nan})


def _translate(sheet: Sheet, role: str, meanings: dict[str, str] | dict[str, float]) -> pd.Series:
    cells = sheet.cells[role]
    said = cells.mask(is_missing(cells), "").str.lower().str.replace(r"[.,]0+$", "", regex=True)
    if (unknown := ~said.isin(list(meanings))).any():
        usual = "ok, diverged or failed" if role == "status" else "0 or 1"
        raise sheet.error(
            f"{sheet.roles[role]} holds {quoted(cells[unknown].unique(), 3)}. Write {usual}, "
            f"or add --column {role}= to ignore the column.",
            cells.index[unknown][0],
        )
    return said.map(meanings)


def _on_one_scale(sheet: Sheet, name: str, values: pd.Series) -> pd.Series:
    cells, numbers = sheet.cells[name], values.to_numpy()
    signed = cells.str.endswith("%").to_numpy()
    large = np.isfinite(numbers) & (numbers > 1 + _ROUNDING) & ~signed
    small = (numbers > 0) & (numbers <= 1 + _ROUNDING) & ~signed

    def fault(message: str, where: np.ndarray) -> pd.Series:
        sheet.faults.setdefault(name, str(sheet.error(message, cells.index[where][0])))
        return values

    def mixed(large: np.ndarray, small: np.ndarray) -> pd.Series:
        return fault(
            f"{name!r} mixes percentages, such as {cells[large].iloc[0]}, with fractions, such as "
            f"{cells[small].iloc[0]}. Use one scale, or put % after each percentage.",
            large if large.sum() < small.sum() else small,
        )

    if vocabulary.is_share(name):
        outside = np.isfinite(numbers) & ((numbers < 0) | (numbers > 100 + _ROUNDING))
        if outside.any() and canonical_metric(name) not in (None, "utility"):
            return fault(
                f"{name!r} cannot be {cells[outside].iloc[0]}. Leave a failed run's cell empty.",
                outside,
            )
        if outside.any() or not large.any():
            return values
        if small.any():
            return mixed(large, small)
        sheet.notes.append(f"{name!r} was given in percent, and is shown as a fraction.")
        return values.mask(large, np.round(values / 100, 15))
    found = percent_among_fractions(name, numbers, sheet.cells.get("corpus"))
    return values if found is None else mixed(*found)


def percent_among_fractions(
    name: str, numbers: np.ndarray, corpora: pd.Series | None
) -> tuple[np.ndarray, np.ndarray] | None:
    """Of an unknown metric, only a gap of about a hundredfold within one corpus tells."""
    large = np.isfinite(numbers) & (numbers > 1 + _ROUNDING)
    small = (numbers > 0) & (numbers <= 1 + _ROUNDING)
    if not (vocabulary.may_be_percentage(name) and large.any() and small.any()):
        return None
    corpus = np.zeros(len(numbers)) if corpora is None else pd.factorize(corpora)[0]
    high, low = (pd.Series(numbers[side]).groupby(corpus[side]) for side in (large, small))
    gap = high.median() / low.median()
    mixed = gap.index[
        (gap.between(40, 250) & (high.min() > 5) & (high.max() <= 100)).reindex(gap.index)
    ]
    return (large & (corpus == mixed[0]), small & (corpus == mixed[0])) if len(mixed) else None


def _name_metrics(sheet: Sheet) -> None:
    numeric = [name for name in sheet.free if sheet.cells[name].dtype.kind == "f"]
    offers: dict[str, list[str]] = {}
    for name in numeric:
        offers.setdefault(canonical_metric(name) or bare(name), []).append(name)
    recalls = [name for name in numeric if fold(bare(name)) in ("recall", "testrecall")]
    if "specificity" in offers and recalls:
        offers.setdefault("sensitivity", recalls)
    for metric, names in offers.items():
        # Beside `test_acc`, a plain `acc` is the training score.
        names = [name for name in names if "test" in vocabulary.words(name)] or names
        if len(names) > 1 or names == [metric] or metric in vocabulary.ROLES:
            continue
        if metric in sheet.cells:
            sheet.cells[f"{metric} (unused)"] = sheet.cells[metric]
            sheet.faults.pop(metric, None)
        sheet.cells[metric] = sheet.cells[names[0]]
        sheet.aliases[names[0]] = metric
        if names[0] in sheet.faults:
            sheet.faults[metric] = sheet.faults[names[0]]
