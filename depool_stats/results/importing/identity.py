"""Each run once, under one name."""

import re
import unicodedata

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.sheet import Sheet, group_numbers, in_words
from depool_stats.results.importing.vocabulary import may_be_factor, plain_name
from depool_stats.tabular.columns import loosely
from depool_stats.tabular.options import option
from depool_stats.text import counted, quoted


def unify_spellings(sheet: Sheet) -> None:
    """Make the names of runs and speakers text, in one spelling each, and whole seeds numbers."""
    spelt = {}
    for role in sheet.cells.columns.intersection([*sheet.identity, "group"]):
        codes, levels = sheet.cells[role].array.factorize()
        names = [unicodedata.normalize("NFC", str(level)) for level in levels]
        if role in ("seed", "split"):
            names = [re.sub(r"^(\d+)[.,]0+$", r"\1", name) for name in names]
        if role in sheet.keys and not sheet.ours:
            names = _commonest_spellings(sheet, role, names, codes)
        if role == "seed" and all(re.fullmatch("0|[1-9][0-9]{0,17}", name) for name in names):
            spelt[role] = np.array(names, "int64").take(codes)
        else:
            spelt[role] = pd.array(names, dtype=str).take(codes, allow_fill=True)
    sheet.cells = sheet.cells.assign(**spelt)


def _commonest_spellings(sheet: Sheet, role: str, names: list[str], codes: np.ndarray) -> list[str]:
    """`MLP` is `mlp`, unless both have the same run. `codes` has each row's place in `names`."""
    rarest_first = np.argsort(-np.bincount(codes), kind="stable")[::-1]
    commonest = {loosely(names[at]): names[at] for at in rarest_first}
    merged = [commonest[loosely(name)] for name in names]
    if merged == names:
        return names
    # A log has many rows for a run, which differ in their step or in what they fill.
    rows = sheet.cells[[*sheet.identity, *filter(vocabulary.is_progress, sheet.cells)]]
    rows = rows.join(sheet.cells.isna().add_prefix("lacks "))
    before = rows.assign(**{role: np.take(names, codes)}).duplicated().sum()
    after = rows.assign(**{role: np.take(merged, codes)}).duplicated().sum()
    if after > before and {"seed", "split"} & set(sheet.keys):
        return names
    changed = sorted({commonest[loosely(name)] for name in set(names) - set(merged)})
    sheet.notes.append(f"One {role} in several spellings: {quoted(changed)}.")
    return merged


def one_row_a_run(sheet: Sheet, *, anonymous: bool) -> None:
    """Drop copies, and refuse other duplicates. If `anonymous`, rows with no seed are runs."""
    keys = sheet.keys
    replicated = "seed" in keys or "split" in keys
    if sheet.cells.duplicated(keys).any():
        if replicated or vocabulary.has_run_ids(sheet.cells):
            drop_copies(sheet)
        if replicated:
            _drop_retried(sheet)
        if "seed" in keys or (replicated and not anonymous):
            refuse_duplicates(sheet, keys)
    if "seed" in keys and "split" in keys and not sheet.ours:
        _drop_unshared_seed(sheet)


def drop_copies(sheet: Sheet) -> None:
    sheet.leave_out(sheet.written.duplicated(), "row", "that repeated another")


def _drop_retried(sheet: Sheet) -> None:
    runs, failed = sheet.cells, sheet.cells["status"] == "failed"
    finished = (~failed).groupby(group_numbers(runs, sheet.keys)).transform("any")
    sheet.leave_out(failed & (finished | runs.duplicated(sheet.keys)), "failed run", "tried again")


def varying(rows: pd.DataFrame, keys: list[str]) -> list[str]:
    """Columns with no role, and no metric's name, that differ between rows of one key."""
    others = [c for c in rows if c not in vocabulary.ROLES and not vocabulary.is_metric(c)]
    levels = rows.groupby(keys)[others].nunique(dropna=False).max() if others else {}
    return [column for column in others if levels[column] > 1]


def ask_about(sheet: Sheet, column: str) -> str:
    """The ways to say what a column means that tells a system's rows apart."""
    name = column.removesuffix(" (unused)")
    cures = [f"keep one value with {option('where', name, 'VALUE')}"]
    if vocabulary.is_progress(name):
        return f"They differ in {name!r}, and a training curve is one run: {cures[0]}."
    is_session = plain_name(name) in {*vocabulary.SESSIONS, "id"}
    if is_session and (speakers := sheet.origins.get("speaker")):
        each = option("columns", "speaker", f"{speakers}+{name}")
        return f"They differ in {name!r}: score each, with the person as its group, with {each}."
    if systems := sheet.origins.get("architecture"):
        joined = option("columns", "architecture", f"{systems}+{name}")
        cures.append(f"make each value a system with {joined}")
    if (corpus := sheet.origins.get("corpus")) and not vocabulary.is_setting(name):
        joined = option("columns", "corpus", f"{corpus}+{name}")
        cures.append(f"make each value a corpus with {joined}")
    roles = [role for role in ("corpus", "backbone", "seed", "split") if role not in sheet.roles]
    if roles and not vocabulary.is_setting(name):
        cures.append(f"say what it is with {option('columns', 'ROLE', name)} ({', '.join(roles)})")
    return f"They differ in {name!r}: {', or '.join(cures[::-1])}."


def refuse_duplicates(sheet: Sheet, keys: list[str], hint: str = "") -> None:
    twice = sheet.cells[sheet.cells.duplicated(keys, keep=False)]
    if twice.empty:
        return
    example = in_words(twice.iloc[0], keys)
    # The likeliest cause tells every pair apart, with the fewest values. A score is no cause.
    causes = [c for c in varying(twice, keys) if c != "index" and may_be_factor(twice[c])]
    causes.sort(key=lambda c: (twice.duplicated([*keys, c]).sum(), twice[c].nunique()))
    cure = ask_about(sheet, causes[0]) if causes else "Their values differ: delete the wrong ones."
    count = counted(len(twice.drop_duplicates(keys)), "prediction" if "speaker" in keys else "run")
    raise InputError(f"Duplicate rows for {count}, such as {example}. {cure} {hint}".strip())


def _drop_unshared_seed(sheet: Sheet) -> None:
    """With one run a fold, a seed that the systems do not share would only undo the pairing."""
    runs, others = sheet.cells, [key for key in sheet.keys if key != "seed"]
    if runs.duplicated(others).any():
        return
    folds = [key for key in others if key != "architecture"]
    if group_numbers(runs, [*folds, "seed"]).max() > group_numbers(runs, folds).max():
        sheet.notes.append("Each fold has one run a system, so runs are paired by fold, not seed.")
        sheet.cells = runs.drop(columns="seed")
        del sheet.roles["seed"]
