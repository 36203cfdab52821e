"""Reading a sweep's folder. `study.json` and the units are the truth; the CSV files follow."""

from pathlib import Path

from depool_stats.errors import InputError
from depool_stats.results.bundle import Results
from depool_stats.results.record import FORMAT_VERSION, STUDY_FILE, read_record, read_study_file
from depool_stats.results.store import UNITS_FOLDER, read_units
from depool_stats.results.tabulation import Tabulation


def is_sweep(path: Path) -> bool:
    """Whether `read_sweep` is the way to read this, or to say why it cannot be read."""
    if (path / UNITS_FOLDER).is_dir():
        return (path / STUDY_FILE).is_file()
    content = read_study_file(path)
    return content is not None and content["format_version"] > FORMAT_VERSION


def read_sweep(folder: Path) -> Results:
    """Every stored run, whether or not the sweep has finished."""
    record, units = read_record(folder), [unit for _, unit in read_units(folder)]
    tabulation = Tabulation(record)
    tables = tabulation.tables(unit for unit in units if unit is not None)
    if tables["runs"].empty:
        raise InputError(f"No run in {folder} has finished yet. Run its sweep command again.")
    notes = []
    if missing := [run for run in tabulation.grid if run not in tabulation.seen]:
        cells = list(dict.fromkeys(f"{run.backbone} on {run.corpus}" for run in missing))
        others = f" and {len(cells) - 4} more" if len(cells) > 4 else ""
        notes.append(
            f"The sweep is unfinished: {len(missing):,} of {len(tabulation.grid):,} runs are "
            f"missing, for {', '.join(cells[:4])}{others}. A sweep of the whole grid adds them."
        )
    if damaged := sum(unit is None for unit in units):
        notes.append(f"Damaged files of stored runs were left out: {damaged}.")
    return Results(
        **tables,
        study=record.model_dump(mode="json", exclude={"inputs"}),
        selection=tabulation.selection,
        metric=record.settings.metric,
        synthetic=record.synthetic,
        folder=folder,
        notes=notes,
    )
