"""Each run once, under one name; and nothing that sets runs apart goes unnoticed."""

import unicodedata

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.sheet import FILE, Sheet, counted
from depool_stats.results.importing.vocabulary import bare, is_metric
from depool_stats.results.schema import RUN_KEY
from depool_stats.tabular.columns import fold, loosely, quoted

_CELL = ["corpus", "backbone", "architecture"]


def require_keys(sheet: Sheet) -> None:
    """Rows with neither a system nor a score, such as MLflow's parent runs, are no runs."""
    scores = [column for column in sheet.free if is_metric(column)]
    if scores and (idle := (sheet.cells[["architecture", *scores]] == "").all(axis=1)).any():
        sheet.cells = sheet.cells[~idle]
        sheet.notes.append(f"Left out: {counted(idle.sum(), 'row')} with no system and no score.")
    for role in (role for role in (*RUN_KEY, "speaker") if role in sheet.roles):
        if (blank := sheet.cells[role] == "").any():
            raise sheet.error(
                f"the {role} ({sheet.roles[role]}) is empty, in {counted(blank.sum(), 'row')} in "
                "all. Fill it in on every row, also under merged cells, or delete such rows.",
                sheet.cells.index[blank][0],
            )
    for role in (role for role in ("seed", "split") if role in sheet.roles):
        numbered = sheet.cells[role].str.fullmatch(r"-?\d+([.,]0+|(\.\d+)?[eE]\+?\d+)?")
        if 0.5 < numbered.mean() < 1:
            raise sheet.error(
                f"{sheet.cells[role][~numbered].iloc[0]!r} is no {role}: the others are whole "
                "numbers. If the row sums up others, delete it; otherwise give it a number.",
                sheet.cells.index[~numbered][0],
            )


def unify_spellings(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """`1.0` is seed 1, and `MLP` is `mlp` unless both have the same run."""
    keys = [role for role in RUN_KEY if role in table]
    identity = [*keys, "speaker"] if "speaker" in table else keys
    for role in keys:
        codes, levels = pd.factorize(table[role])
        spelt = pd.Series([unicodedata.normalize("NFC", level) for level in levels], dtype=str)
        if role in ("seed", "split"):
            spelt = spelt.str.replace(r"^(\d+)[.,]0+$", r"\1", regex=True)
        table = table.assign(**{role: spelt.array.take(codes)})
        by_use = spelt.iloc[np.argsort(-np.bincount(codes), kind="stable")]
        first = by_use.groupby(by_use.map(loosely)).transform("first").sort_index()
        if (first != spelt).any():
            merged = table.assign(**{role: first.array.take(codes)})
            replicated = "seed" in table or "split" in table
            clash = merged.duplicated(identity).sum() > table.duplicated(identity).sum()
            if not (replicated and clash):
                notes.append(
                    f"One {role} in several spellings: {quoted(first[first != spelt].unique())}."
                )
                table = merged
    if (
        "seed" in table
        and pd.Series(table["seed"].unique()).str.fullmatch("0|[1-9][0-9]{0,17}").all()
    ):
        table = table.assign(seed=table["seed"].astype("int64"))
    return table


def one_row_a_run(
    runs: pd.DataFrame, scores: list[str], notes: list[str], *, anonymous: bool
) -> pd.DataFrame:
    """`anonymous` is the user's word that rows with no seed are independent runs."""
    keys = [role for role in RUN_KEY if role in runs]
    if "seed" not in runs and "split" not in runs:
        runs = _drop_copies(runs, notes) if _has_run_ids(runs) else runs
        if runs.duplicated(keys).any():
            if not anonymous:
                _refuse_doubtful_replicates(runs, keys, scores)
            notes.append("No column names the seed: each row counts as an independent run.")
            if ties := runs.drop(columns=FILE, errors="ignore").duplicated().sum():
                notes.append(f"Taken for ties, not copies: {counted(ties, 'identical row')}.")
        return runs
    runs = _drop_copies(runs, notes)
    finished = (runs["status"] != "failed").groupby([runs[key] for key in keys]).transform("sum")
    if (retried := (runs["status"] == "failed") & runs.duplicated(keys, keep=False)).any():
        retried &= (finished > 0) | runs.duplicated(keys)
        runs = runs[~retried]
        notes.append(f"Left out, since tried again: {counted(retried.sum(), 'failed run')}.")
    if not (anonymous and "seed" not in runs):
        refuse_duplicates(runs, keys, scores)
    runs = _drop_unshared_seed(runs, notes)
    if "seed" in runs and runs.groupby("seed")["architecture"].nunique().max() == 1:
        # With a seed of its own for every run, no duplicate betrays a factor that has no role.
        for column in _hidden_factors(runs, [key for key in keys if key != "seed"], scores):
            notes.append(f"A system's runs also differ in {column!r}, which plays no role here.")
    return runs


def _has_run_ids(runs: pd.DataFrame) -> bool:
    return any(fold(column) in ("runid", "id", "run", "runname") for column in runs)


def _drop_copies(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    # Files of different names may hold the same scores for different corpora, but hardly so.
    copies = table.drop(columns=FILE, errors="ignore").duplicated()
    if copies.any():
        notes.append(f"Counted once: {counted(copies.sum(), 'row')} that repeated another exactly.")
    return table[~copies]


def _varying(rows: pd.DataFrame, keys: list[str], scores: list[str]) -> list[str]:
    """Columns that are not outcomes and differ between rows of one key."""
    outcomes = {*keys, *scores, *vocabulary.ROLES}
    others = [column for column in rows if column not in outcomes and not is_metric(column)]
    levels = rows.groupby(keys)[others].nunique(dropna=False).max() if others else {}
    return [column for column in others if levels[column] > 1]


def _cure(column: str) -> str:
    name = column.removesuffix(" (unused)")
    if fold(bare(name)) in vocabulary.PROGRESS:
        return (
            f"They differ in {name!r}, and points of one training curve are not runs. Keep the "
            f"row that validation chose for each run, or add --where {name}=VALUE."
        )
    return (
        f"They differ in {name!r}. Say what that is with --column ROLE={name} (corpus, backbone, "
        f"seed or split), join it to the systems' names with --column architecture=NAME+{name}, "
        f"or keep one value with --where {name}=VALUE."
    )


def refuse_duplicates(
    table: pd.DataFrame, keys: list[str], scores: list[str], hint: str = ""
) -> None:
    twice = table[table.duplicated(keys, keep=False)]
    if twice.empty:
        return
    example = ", ".join(f"{key} {twice[key].iloc[0]}" for key in keys)
    varying = _varying(twice, keys, scores)
    # The likeliest cause tells every pair apart, with the fewest values.
    varying.sort(key=lambda c: (twice.duplicated([*keys, c]).sum(), twice[c].nunique()))
    cure = _cure(varying[0]) if varying else "Their values differ: delete the wrong ones."
    count = len(twice.drop_duplicates(keys))
    raise InputError(
        f"Duplicate rows for {counted(count, 'prediction' if 'speaker' in keys else 'run')}, "
        f"such as {example}. {cure} {hint}".strip()
    )


def _hidden_factors(runs: pd.DataFrame, cell: list[str], scores: list[str]) -> list[str]:
    """Columns that vary within a cell, with values that recur for every system."""
    systems, found = runs["architecture"].nunique(), []
    for column in _varying(runs, cell, scores):
        name = fold(bare(column))
        if name in vocabulary.PROGRESS:
            ordered = runs.groupby(cell)[column].agg(["nunique", "min"])
            is_factor = (ordered["nunique"] > 1).all() and ordered["min"].nunique() == 1
        else:
            sharing = runs.groupby(column, dropna=False)["architecture"].transform("nunique")
            shared = (sharing >= max(2, systems / 2)).mean() > 0.75
            is_factor = shared and name not in vocabulary.BOOKKEEPING - {"id"}
        found += [column] * bool(is_factor)
    return found


def _refuse_doubtful_replicates(runs: pd.DataFrame, keys: list[str], scores: list[str]) -> None:
    otherwise = "If the rows are independent runs all the same, add --column seed= with no name."
    if factors := _hidden_factors(runs, keys, scores):
        raise InputError(f"A system has several rows and no seed. {_cure(factors[0])} {otherwise}")
    rows = runs.drop(columns=FILE, errors="ignore")
    half = len(rows) // 2
    if rows.iloc[:half].reset_index(drop=True).equals(rows.iloc[half:].reset_index(drop=True)):
        raise InputError(
            f"The second half of the rows duplicates the first. Delete it. {otherwise}"
        )
    if scores and len(twins := _unlikely_twins(rows, keys, scores[0])):
        example = ", ".join(f"{name} {twins[name].iloc[0]}" for name in (*keys, scores[0]))
        raise InputError(
            f"{len(twins):,} rows duplicate others more exactly than chance would, such as "
            f"{example}. Delete the copies, or add a column of seeds. {otherwise}"
        )


def _unlikely_twins(rows: pd.DataFrame, keys: list[str], score: str) -> pd.DataFrame:
    """Small test sets tie often, so twins count as copies only far beyond what ties explain."""
    rows = rows[np.isfinite(rows[score])]
    occurrences = rows.groupby(score)[score].transform("size")
    twins = rows[rows.duplicated() & (occurrences == 2) & ~rows[score].isin([0, 0.5, 1])]
    cells = rows.groupby(keys)[score]
    corpus = rows["corpus"] if "corpus" in rows else np.zeros(len(rows))
    gaps = (
        rows[score]
        .groupby(corpus)
        .transform(lambda each: np.diff(np.unique(each)).min(initial=np.inf))
    )
    others = cells.transform("size") - 1
    chance = (gaps / cells.transform("std")).clip(upper=1).fillna(1)
    between_cells = rows.drop_duplicates([*keys, score]).duplicated(score).sum()
    expected = (others * chance).sum() / 2 + between_cells
    return twins if len(twins) > 2 + 3 * expected else twins[:0]


def _drop_unshared_seed(runs: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """With one run a fold, a seed that the systems do not share would only undo the pairing."""
    if "seed" not in runs or "split" not in runs:
        return runs
    cell = [role for role in _CELL if role in runs]
    shared_by = [role for role in (*cell, "split") if role != "architecture"]
    if runs.duplicated([*cell, "split"]).any():
        return runs
    if np.all(runs.groupby(shared_by)["seed"].nunique() == 1):
        return runs
    notes.append("Each fold has one run a system, so runs are paired by fold and not by seed.")
    return runs.drop(columns="seed")
