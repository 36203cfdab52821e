"""Which column is the architecture, the corpus, the seed, the label."""

import re
from collections.abc import Collection

import pandas as pd

from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.groups import find_group
from depool_stats.results.importing.sheet import FILE, ROW, Sheet, TableOptions
from depool_stats.results.importing.vocabulary import ROLES, bare, column_meant, plain_name
from depool_stats.tabular.columns import fold
from depool_stats.tabular.numbers import parse_numbers
from depool_stats.tabular.options import option
from depool_stats.tabular.people import PERSON
from depool_stats.text import quoted

_FOLD = r"(?i)(?:cv|k)?[ _-]?(?:fold|split)[ _-]?\d+"
# Such as `trainer.seed` from a nested configuration, or `val_fold`.
_NESTED = {
    "seed": re.compile(r"(?i)(?<!data)(?<!split)[./]seed$"),
    "split": re.compile(r"(?i)(?<!per)[._/ -]fold$"),
}


def find_roles(sheet: Sheet, options: TableOptions) -> None:
    """Rename each column that plays a role, by the user's word or else by its name."""
    _apply_overrides(sheet, options)
    open_roles = [role for role in ROLES if role not in options.columns and role != options.wide]
    for role in (*vocabulary.KEY_ALIASES, *vocabulary.RUN_ALIASES):
        if role in open_roles:
            _recognise(sheet, role, ROLES[role])
    for role, pattern in _NESTED.items():
        found = [c for c in sheet.free if pattern.search(c) and sheet.cells[c].nunique() > 1]
        if role in open_roles and role not in sheet.roles and len(found) == 1:
            sheet.assign(role, found[0])
    _recognise_predictions(sheet, [r for r in vocabulary.PREDICTION_ALIASES if r in open_roles])
    if "group" in open_roles and {"speaker", "label"} <= set(sheet.roles):
        find_group(sheet)
    elif "group" in sheet.roles and "speaker" not in sheet.roles:
        raise sheet.error("only predictions have groups. Give each speaker's, or name no group.")
    if "seed" in open_roles:
        _recognise_replicates(sheet)
    _check_seeds(sheet, options)
    sheet.cells = sheet.cells.rename(
        columns={role: f"{role} (unused)" for role in ROLES if role not in sheet.roles}
    )


def _apply_overrides(sheet: Sheet, options: TableOptions) -> None:
    chosen = {}
    used: set[str] = set()
    for role, name in options.columns.items():
        whole = column_meant(sheet.cells.columns, name)
        if not name or (whole is None and (role, name) == ("split", ROW)):
            continue
        names = [whole] if whole else name.split("+")
        parts = [column_meant(sheet.cells.columns, each) or "" for each in names]
        if not all(parts):
            if FILE in sheet.cells and role in map(fold, sheet.cells.columns):
                continue  # meant for another of the files
            raise sheet.error(f"there is no column {name!r} for the {role}. {sheet.choices}")
        # A person's column may be both the group and a part of the speaker's name.
        is_joined = role == "speaker" and not whole
        taken = [p for p in parts if not (is_joined and PERSON.fullmatch(plain_name(p)))]
        if twice := used.intersection(taken):
            raise sheet.error(f"{quoted(twice)} is given two roles. Keep one.")
        used.update(taken)
        first, *more = (sheet.cells[part] for part in parts)
        chosen[role] = first.str.cat(more, sep=" / ").str.strip(" /") if more else first
        sheet.roles[role], sheet.origins[role] = " and ".join(map(repr, parts)), name
    moved_aside = {role: f"{role} (unused)" for role in chosen}
    sheet.cells = sheet.cells.drop(columns=list(used)).rename(columns=moved_aside).assign(**chosen)
    if "architecture" in options.columns:
        _recognise(sheet, "architecture", [])


def _matches(sheet: Sheet, names: Collection[str]) -> list[str]:
    found = [column for column in sheet.free if plain_name(column) in names]
    return [column for column in found if (sheet.cells[column] != "").any()]


def _recognise(sheet: Sheet, role: str, aliases: Collection[str]) -> None:
    found = _matches(sheet, [role, *aliases]) if role not in sheet.roles else []
    if role in ("architecture", "backbone", "corpus"):
        # In a wide table `encoder` may be a system, with scores under it.
        found = [c for c in found if fold(c) == role or not _holds_scores(sheet.cells[c])]
    if len(found) > 1 and role in vocabulary.KEY_ALIASES:
        found = [c for c in found if len(set(sheet.cells[c].unique()) - {""}) > 1] or found
    found = [column for column in found if fold(bare(column)) == role] or found
    if len(found) > 1:
        agree = (sheet.cells[found].nunique() == len(sheet.cells[found].drop_duplicates())).all()
        if role not in vocabulary.KEY_ALIASES or not agree:
            cure = option("columns", role, "NAME")
            if role in vocabulary.KEY_ALIASES:
                cure += f", or {option('columns', role, '+'.join(found))} to join them"
            raise sheet.error(f"the {role} could be any of {quoted(found)}. Add {cure}.")
        found.sort(key=lambda column: fold(column).endswith("id"))  # prefer the name
    if found:
        sheet.assign(role, found[0])


def _holds_scores(cells: pd.Series) -> bool:
    values, bad = parse_numbers(cells.head(200))
    return bool(not bad.any() and (values.dropna() % 1 != 0).any())


def _recognise_predictions(sheet: Sheet, open_roles: list[str]) -> None:
    offered = {*sheet.roles, *(r for r in open_roles if _matches(sheet, ROLES[r]))}
    outputs = (ROLES["probability"] | ROLES["prediction"]) - {"score", "p"}
    if {"speaker", "label"} <= offered:
        for role in open_roles:
            _recognise(sheet, role, ROLES[role])
    elif "label" in sheet.roles and not sheet.keys and FILE not in sheet.cells:
        sheet.cells["speaker"] = sheet.cells.index.astype(str)  # a column for each system
        sheet.roles["speaker"] = "the rows"
    elif "label" in offered and offered & {"probability", "prediction"}:
        raise sheet.error(
            f"predictions need to say whose they are. Add {option('columns', 'speaker', 'NAME')}, "
            f"or {option('columns', 'label', '')} if these are scores of runs. {sheet.choices}"
        )
    elif "speaker" in sheet.roles or ("speaker" in offered and _matches(sheet, outputs)):
        raise sheet.error(f"predictions need the true labels. {offer_labels(sheet, sheet.free)}")


def offer_labels(sheet: Sheet, columns: list[str]) -> str:
    """The option that names the true labels, with the column if only one can hold them."""
    found = [c for c in columns if sheet.cells[c].nunique() == 2 and not vocabulary.is_item(c)]
    found = [c for c in found if vocabulary.sounds_like_label(c)] or found
    if len(found) == 1:
        return f"If {found[0]!r} holds them, add {option('columns', 'label', found[0])}."
    return f"Add {option('columns', 'label', 'NAME')}. {sheet.choices}"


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
        numbers = parse_numbers(sheet.cells[column])[0]
        is_id = sheet.cells[column].is_unique and "architecture" in sheet.roles
        # Repeats are counted one by one, and steps of training seldom are.
        is_counted = not numbers.max() > min(numbers.nunique(), 100)
        if not is_id and (is_counted or not vocabulary.is_progress(column)):
            names.append(fold(bare(column)))
    _recognise(sheet, "seed", names)


def _check_seeds(sheet: Sheet, options: TableOptions) -> None:
    """Folds and epochs are never seeds, even on the user's word."""
    if "seed" not in sheet.roles:
        return
    origin = sheet.origins["seed"]
    if vocabulary.is_progress(origin) and fold(bare(origin)) not in vocabulary.REPLICATE_ALIASES:
        raise sheet.error(f"{origin!r} marks a training curve, not seeds. Give each run once.")
    levels = pd.Series(sheet.cells["seed"].unique(), dtype=str)
    if "fold" not in fold(origin) and levels.str.fullmatch(_FOLD).mean() < 0.5:
        return
    if "seed" in options.columns or "split" in sheet.roles:
        raise sheet.error(
            f"{origin!r} holds folds, which share training data and so are not independent seeds. "
            f"Give it as {option('columns', 'split', origin)}."
        )
    sheet.assign("split", "seed")
    sheet.roles["split"] = sheet.roles.pop("seed")
    sheet.origins["split"] = sheet.origins.pop("seed")
