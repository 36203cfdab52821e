"""Which column is the architecture, the corpus, the seed; and which rows are meant."""

import re
from collections.abc import Collection

import pandas as pd

from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.sheet import FILE, Sheet, TableOptions, counted
from depool_stats.results.importing.vocabulary import PARTS, bare
from depool_stats.tabular.columns import fold, named_column, quoted
from depool_stats.tabular.numbers import parse_numbers

_FOLD = r"(?i)(?:cv|k)?[ _-]?(?:fold|split)[ _-]?\d+"
_NESTED = {
    "seed": re.compile(r"(?i)(?<!data)(?<!split)[./]seed$"),
    "split": re.compile(r"(?i)(?<!per)[._/ -]fold$"),
}


def column_meant(columns: Collection[str], name: str) -> str | None:
    """`named_column`, with or without a tracker's prefix."""
    plain = [column for column in columns if fold(bare(column)) == fold(name)]
    return named_column(columns, name) or (plain[0] if len(plain) == 1 else None)


def keep_rows(sheet: Sheet, options: TableOptions) -> None:
    for name, value in options.where.items():
        if (column := column_meant(sheet.cells.columns, name)) is None:
            raise sheet.error(f"--where names no column: {name!r}. {_choices(sheet)}")
        cells = sheet.cells[column]
        number = parse_numbers(pd.Series([str(value)], dtype=str))[0].iloc[0]
        keep = cells.str.casefold() == str(value).casefold()
        keep = keep if keep.any() else parse_numbers(cells)[0] == number
        if not keep.any():
            raise sheet.error(f"no row has {column} = {value!r}, only {quoted(cells.unique())}.")
        sheet.cells = sheet.cells[keep]
        sheet.notes.append(f"Only the {counted(keep.sum(), 'row')} chosen by {column!r} are used.")
    for name in options.ignore:
        if (column := column_meant(sheet.cells.columns, name)) is not None:
            sheet.cells = sheet.cells.drop(columns=column)
        elif FILE not in sheet.cells:  # otherwise it may be meant for another of the files
            raise sheet.error(f"--ignore names no column: {name!r}. {_choices(sheet)}")
    _keep_test_rows(sheet, options)


def _keep_test_rows(sheet: Sheet, options: TableOptions) -> None:
    """A column that says train, validation or test is no split, whatever it is called."""
    names = {"split", "set", "subset", "partition", "phase", "stage", "part", "role", "mode"}
    chosen = {column_meant(sheet.cells.columns, name) for name in options.where}
    for column in sheet.cells.columns:
        if fold(bare(column)) not in {*names, "dataset", "data", "datasplit", "evalset", "fold"}:
            continue
        cells = sheet.cells[column]
        parts = {cell: fold(cell) for cell in cells.unique() if cell}
        if not parts or not set(parts.values()) <= PARTS["test"] | PARTS["other"]:
            continue
        tested = [cell for cell, part in parts.items() if part in PARTS["test"]]
        if not tested and column not in chosen and len(parts) > 1:
            raise sheet.error(
                f"{column!r} holds {quoted(parts)} and no test rows. Add --where {column}=VALUE."
            )
        if not tested:
            sheet.notes.append(f"These are {quoted(parts)} scores, which may have guided tuning.")
        elif (other := ~cells.isin([*tested, ""])).any():
            sheet.cells = sheet.cells[~other]
            left_out = counted(other.sum(), "training or validation row")
            sheet.notes.append(f"Left out: {left_out}.")
        sheet.cells = sheet.cells.drop(columns=column)


def find_roles(sheet: Sheet, options: TableOptions) -> None:
    _apply_overrides(sheet, options)
    open_roles = [
        role for role in vocabulary.ROLES if role not in options.columns and role != options.wide
    ]
    for role in (*vocabulary.KEY_ALIASES, *vocabulary.RUN_ALIASES):
        if role in open_roles:
            _recognise(sheet, role, vocabulary.ROLES[role])
    _recognise_nested(sheet, open_roles)
    offered = {role for role in vocabulary.PREDICTION_ALIASES if _offers(sheet, role, options)}
    if {"speaker", "label"} <= offered:
        for role in vocabulary.PREDICTION_ALIASES:
            if role in open_roles:
                _recognise(sheet, role, vocabulary.ROLES[role])
    elif "label" in offered and offered & {"probability", "prediction"}:
        raise sheet.error(
            "predictions need to say whose they are. Add --column speaker=NAME, or --column label= "
            f"with no name if these are scores of runs. {_choices(sheet)}"
        )
    elif "speaker" in sheet.roles or (offered >= {"speaker"} and _has_outputs(sheet)):
        raise sheet.error(
            f"predictions need the true labels. Add --column label=NAME. {_choices(sheet)}"
        )
    if "seed" in open_roles:
        _recognise_replicates(sheet)
    _folds_are_splits(sheet, options)
    sheet.cells = sheet.cells.rename(
        columns={role: f"{role} (unused)" for role in vocabulary.ROLES if role not in sheet.roles}
    )


def _has_outputs(sheet: Sheet) -> bool:
    outputs = ["probability", "prediction"]
    names = {*outputs, *(name for role in outputs for name in vocabulary.ROLES[role])}
    return bool(_matches(sheet, names - {"score", "p"}))


def _choices(sheet: Sheet) -> str:
    return f"The columns are {quoted(sheet.free, 40)}."


def _apply_overrides(sheet: Sheet, options: TableOptions) -> None:
    chosen = {}
    used: set[str | None] = set()
    for role, name in options.columns.items():
        if not name:
            continue
        whole = column_meant(sheet.cells.columns, name)
        parts = (
            [whole] if whole else [column_meant(sheet.cells.columns, n) for n in name.split("+")]
        )
        if None in parts:
            if FILE in sheet.cells and role in map(fold, sheet.cells.columns):
                continue  # meant for another of the files
            raise sheet.error(f"there is no column {name!r} for the {role}. {_choices(sheet)}")
        if twice := used.intersection(parts):
            raise sheet.error(f"--column gives {quoted(twice)} two roles. Keep one.")
        used.update(parts)
        first, *more = (sheet.cells[part] for part in parts)
        cells = first.str.cat(more, sep=" / ").str.strip(" /") if more else first
        chosen[role] = (cells, " and ".join(map(repr, parts)))
    sheet.cells = sheet.cells.drop(columns=list(used))
    sheet.cells = sheet.cells.rename(columns={role: f"{role} (unused)" for role in chosen})
    for role, (cells, origin) in chosen.items():
        sheet.cells[role], sheet.roles[role] = cells, origin
    if "architecture" not in sheet.roles and "architecture" in options.columns:
        _recognise(sheet, "architecture", [])


def _matches(sheet: Sheet, names: Collection[str]) -> list[str]:
    found = [column for column in sheet.free if fold(bare(column)) in names]
    return [column for column in found if (sheet.cells[column] != "").any()]


def _offers(sheet: Sheet, role: str, options: TableOptions) -> bool:
    if role in sheet.roles or role in options.columns:
        return role in sheet.roles
    return bool(_matches(sheet, [role, *vocabulary.ROLES[role]]))


def _recognise_nested(sheet: Sheet, open_roles: list[str]) -> None:
    """Such as `trainer.seed` from a nested configuration, or `val_fold`."""
    for role, pattern in _NESTED.items():
        found = [c for c in sheet.free if pattern.search(c) and sheet.cells[c].nunique() > 1]
        if role in open_roles and role not in sheet.roles and len(found) == 1:
            sheet.assign(role, found[0])


def _recognise(sheet: Sheet, role: str, aliases: Collection[str]) -> None:
    found = _matches(sheet, [role, *aliases])
    if role in ("architecture", "backbone", "corpus"):
        # In a wide table `encoder` may be a system, with scores under it.
        found = [c for c in found if fold(c) == role or not _holds_scores(sheet.cells[c])]
    if len(found) > 1 and role in vocabulary.KEY_ALIASES:
        found = [c for c in found if len(set(sheet.cells[c].unique()) - {""}) > 1] or found
    found = [column for column in found if fold(bare(column)) == role] or found
    if len(found) > 1:
        levels = sheet.cells[found].nunique()
        if role not in vocabulary.KEY_ALIASES or (
            (levels != len(sheet.cells[found].drop_duplicates())).any()
        ):
            both = f", or {role}={found[0]}+{found[1]} for both" * (role in vocabulary.KEY_ALIASES)
            raise sheet.error(
                f"the {role} could be any of {quoted(found)}. Add --column {role}=NAME{both}."
            )
        found.sort(key=lambda column: fold(column).endswith("id"))  # they agree: prefer the name
    if found:
        sheet.assign(role, found[0])


def _holds_scores(cells: pd.Series) -> bool:
    values, bad = parse_numbers(cells.head(200))
    return bool(not bad.any() and (values.dropna() % 1 != 0).any())


def _recognise_replicates(sheet: Sheet) -> None:
    repeats = _matches(sheet, vocabulary.REPEAT_ALIASES)
    if "split" in sheet.roles and len(repeats) == 1:
        # Repeated cross-validation draws new folds each time.
        repeat, folds = sheet.cells[repeats[0]], sheet.cells["split"]
        if repeat.nunique() > 1 and (count := sum(map(str.isdigit, map(fold, folds.unique())))) > 1:
            whole = (repeat != "") & (folds != "")
            sheet.cells = sheet.cells.assign(
                split=(repeat + "/" + folds).where(whole, folds), test_share=repr(1 / count)
            ).drop(columns=repeats)
            sheet.roles["split"] += f" within {repeats[0]!r}"
            return
    if "seed" in sheet.roles:
        return
    names = []
    for column in _matches(sheet, [*vocabulary.REPLICATE_ALIASES, *vocabulary.REPEAT_ALIASES]):
        cells = sheet.cells[column]
        is_id = cells.is_unique and "architecture" in sheet.roles
        counts_steps = "iteration" in fold(column) and parse_numbers(cells)[0].max() > 100
        if not is_id and not counts_steps:
            names.append(fold(bare(column)))
    _recognise(sheet, "seed", names)


def _folds_are_splits(sheet: Sheet, options: TableOptions) -> None:
    if "seed" not in sheet.roles:
        return
    levels = pd.Series(sheet.cells["seed"].unique(), dtype=str)
    if "fold" not in fold(sheet.roles["seed"]) and levels.str.fullmatch(_FOLD).mean() < 0.5:
        return
    if "seed" in options.columns or "split" in sheet.roles:
        raise sheet.error(
            f"{sheet.roles['seed']} holds folds, which share training data and so are not "
            "independent seeds. Name that column with --column split=NAME."
        )
    origin = sheet.roles.pop("seed")
    sheet.assign("split", "seed")
    sheet.roles["split"] = origin
