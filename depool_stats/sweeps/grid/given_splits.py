"""Reading `--splits`: who trains, validates and tests, as someone else decided."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from depool_stats.console import tell
from depool_stats.corpora.corpus import Corpus
from depool_stats.errors import InputError
from depool_stats.splits import ROLES, Design, Split
from depool_stats.tabular.columns import find_column, fold, require_column
from depool_stats.tabular.people import SIDES, SPEAKER_NAMES
from depool_stats.tabular.reading import read_table
from depool_stats.text import quoted

_SPEAKER_NAMES = (*SPEAKER_NAMES, "id")


def read_splits(
    path: Path, corpora: Sequence[Corpus], seeds: int, design: Design
) -> dict[str, dict[int, Split]]:
    """For each corpus, each seed's split: the one that lists the seed, or else the next in turn."""
    table, problems = _read(path), []
    if "corpus" not in table or (len(corpora) == 1 and table["corpus"].nunique() == 1):
        table["corpus"] = _owners(table["speaker"], corpora, path)
    by_seed = {}
    for corpus in corpora:
        rows = table[table["corpus"] == corpus.name]
        if rows.empty:
            problems.append(f"No row is for the corpus {corpus.name}")
            continue
        rows = _of_known_speakers(rows, corpus, problems)
        splits: list[Split] = []
        listed: dict[str, Split] = {}
        for name, own in rows.groupby("split", sort=False):
            splits.append(_split(str(name), own, corpus, design, problems))
            listed |= dict.fromkeys(" ".join(own["seeds"].unique()).split(), splits[-1])
        if splits:
            chosen = [listed.get(str(seed), splits[seed % len(splits)]) for seed in range(seeds)]
            by_seed[corpus.name] = dict(enumerate(chosen))
            if (used := len({split.name for split in chosen})) < len(splits):
                tell(f"{seeds} seeds use only {used} of the {len(splits)} splits of {corpus.name}.")
    if problems:
        raise InputError.listing(f"The splits in {path} cannot be used:", problems)
    return by_seed


def _read(path: Path) -> pd.DataFrame:
    """The file's rows, with the columns speaker, split, role and seeds, and perhaps corpus."""
    table = read_table(path, known=["speaker", "split", "role", *_SPEAKER_NAMES])
    found = {
        "speaker": require_column(table, "speaker", _SPEAKER_NAMES, source=path),
        "split": find_column(table, "split", ("fold",), source=path),
        "role": find_column(table, "role", ("set", "subset", "partition"), source=path),
        "corpus": find_column(table, "corpus", source=path),
        "seeds": find_column(table, "seeds", source=path),
    }
    if found["role"] is None:  # a single split, whose column holds train, dev and test
        found["role"] = found.pop("split") or require_column(table, "role", source=path)
    rows = pd.DataFrame({name: table[column] for name, column in found.items() if column})
    rows = rows.assign(split=rows.get("split", "0"), seeds=rows.get("seeds", ""))
    roles = rows["role"].map(fold).map(SIDES)
    if roles.isna().any():
        row = roles.index[roles.isna()][0]
        raise InputError(
            f"{path}, row {row}: {rows['role'][row]!r} is no role. The file needs the columns "
            "speaker, split and role, and a role is train, validation or test."
        )
    if (unnamed := rows["split"] == "").any():
        raise InputError(f"{path}, row {rows.index[unnamed][0]}: the split is empty. Fill it in.")
    return rows.assign(role=roles)


def _owners(speakers: pd.Series, corpora: Sequence[Corpus], path: Path) -> pd.Series:
    """The corpus that each of these speakers belongs to."""
    owners: dict[str, str] = {}
    for corpus in corpora:
        for speaker in corpus.speakers:
            if owners.setdefault(speaker.id, corpus.name) != corpus.name:
                raise InputError(
                    f"{owners[speaker.id]} and {corpus.name} both have a speaker {speaker.id!r}. "
                    f"Add a column `corpus` to {path}."
                )
    return speakers.map(owners).fillna(corpora[0].name)


def _of_known_speakers(rows: pd.DataFrame, corpus: Corpus, problems: list[str]) -> pd.DataFrame:
    known = rows["speaker"].isin([speaker.id for speaker in corpus.speakers])
    left_out = rows["speaker"].isin([correction.speaker for correction in corpus.corrections])
    if len(unknown := rows["speaker"][~known & ~left_out].unique()):
        problems.append(
            f"{corpus.name} has no speaker {quoted(unknown)}. Its ids look like "
            f"{corpus.speakers[0].id!r}"
        )
    elif unused := len(corpus.speakers) - rows["speaker"][known].nunique():
        tell(f"Speakers of {corpus.name} who are in no split, and take no part: {unused}.")
    return rows[known].drop_duplicates(["split", "speaker", "role"])


def _split(
    name: str, rows: pd.DataFrame, corpus: Corpus, design: Design, problems: list[str]
) -> Split:
    where = f"Split {name!r} of {corpus.name}"
    if len(twice := rows["speaker"][rows["speaker"].duplicated()]):
        problems.append(f"{where} gives two roles to speaker {quoted(twice.unique())}")
    ids = pd.Index([speaker.id for speaker in corpus.speakers])
    sides = (np.flatnonzero(ids.isin(rows["speaker"][rows["role"] == role])) for role in ROLES)
    split, needed = Split(name, *sides), list(ROLES)
    if design.chosen_on_test:
        split = split.merged()
        needed.remove("validation")
    if (groups := corpus.groups) is not None and (divided := split.divides(groups)):
        problems.append(
            f"{where} puts speakers of one group on two sides, so their scores would be too high: "
            f"{quoted(divided, 5)}. Give each group one role. If its speakers are unrelated, add "
            "--column group="
        )
    for role in needed:
        classes = len(set(corpus.labels[getattr(split, role)]))
        if role == "validation" and not classes:
            problems.append(
                f"{where} has no validation speakers to choose the epoch. Add some, or use "
                "--protocol paper, which chooses on the test speakers and gives no verdict"
            )
        elif classes < 2:
            problems.append(f"{where} needs both classes among its {role} speakers")
    return split
