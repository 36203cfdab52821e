"""Reading a sweep's folder. `study.json` and the units are the truth; the CSV files follow."""

from dataclasses import replace
from pathlib import Path

from depool_stats.errors import InputError
from depool_stats.results.bundle import Results, Unfinished
from depool_stats.results.migration import migrated
from depool_stats.results.record import (
    FORMAT_VERSION,
    STUDY_FILE,
    Record,
    read_record,
    read_study_file,
)
from depool_stats.results.stored_runs import StoredRuns
from depool_stats.results.units import UNITS_FOLDER, read_units
from depool_stats.text import listed


def is_sweep(path: Path) -> bool:
    """Whether this is a sweep's own folder, of a format that we can read or of a newer one."""
    if (path / UNITS_FOLDER).is_dir():
        return (path / STUDY_FILE).is_file()
    content = read_study_file(path)
    return content is not None and content["format_version"] > FORMAT_VERSION


def open_record(folder: Path) -> Record:
    """The folder's record, in today's format whichever it was stored in."""
    record = read_record(folder)
    return migrated(record, folder) if record.format_version == 1 else record


def read_sweep(folder: Path) -> Results:
    """Every stored run of the folder's study, whether or not the sweep has finished."""
    record = open_record(folder)
    units = [unit for _, unit in read_units(folder, record.adopted)]
    whole, stored = [unit for unit in units if unit is not None], StoredRuns(record)
    tables = stored.tables(whole)
    foreign = sum(not unit.all_ties() & stored.runs_by_tie.keys() for unit in whole)
    if tables["runs"].empty:
        why = f" Its stored runs are not those of its {STUDY_FILE}." if foreign else ""
        raise InputError(f"No run in {folder} has finished yet.{why} Run its sweep command again.")
    notes, unfinished = [], []
    if missing := [run for run in stored.grid if run not in stored.seen]:
        unfinished.append(Unfinished(len(missing), len(stored.grid)))
        places = listed(list(dict.fromkeys(f"{r.backbone} on {r.corpus}" for r in missing)), 5)
        notes.append(f"{unfinished[0]} They are of {places}. A sweep of the whole grid adds them.")
    if damaged := sum(unit is None for unit in units):
        notes.append(f"Damaged files of stored runs were left out: {damaged}.")
    if foreign:
        notes.append(f"Files of another study's runs were left out: {foreign}.")
    if record.removed:
        notes.append(f"Architectures that were run, then removed: {len(record.removed)}.")
    leaked = any(inputs.divides(inputs.groups) for inputs in record.inputs.values())
    if leaked:
        notes.append(
            "This sweep was split without regard to the groups that its speakers' attributes or "
            "speech show. Sweep again with another --out, which keeps each group on one side."
        )
    return Results(
        **tables,
        study=record,
        unfinished=tuple(unfinished),
        design=replace(record.settings.design, leaked=leaked),
        metric=record.settings.metric,
        primary_metric=record.settings.metric,
        against=record.settings.against,
        synthetic=record.synthetic,
        folder=folder,
        notes=notes,
    )
