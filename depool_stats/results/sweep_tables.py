"""A sweep's CSV files, which give its verdicts even without `study.json` and the units."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import pandas as pd
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import BENCHMARK_METRICS, METRICS
from depool_stats.results.bundle import Results, Unfinished
from depool_stats.results.importing.predictions import refuse_gaps, refuse_unmatched, runs_of
from depool_stats.results.importing.sheet import Sheet, TableOptions
from depool_stats.results.importing.tables import assemble, interpret
from depool_stats.results.importing.typed import is_ours
from depool_stats.results.schema import COLUMNS, RUN_KEY, WHOLE_COLUMNS
from depool_stats.splits import Design, Selection
from depool_stats.tabular.reading import read_table
from depool_stats.tabular.writing import csv_text

DESIGN_FILE = "sweep_design.csv"
PRIVATE_FILES = ("predictions.csv", "second_predictions.csv", "half_predictions.csv", "splits.csv")
TABLE_FILES = ("runs.csv", DESIGN_FILE, *PRIVATE_FILES)


class _DesignRow(BaseModel):
    """What the other tables cannot show."""

    metric: str
    against: str | None = None
    selection: Selection
    folds: Annotated[int, Field(gt=2)] | None = None
    missing_runs: NonNegativeInt = 0
    planned_runs: NonNegativeInt | None = None  # only while some are missing


def table_files(results: Results) -> dict[str, bytes]:
    """The content of each file, by name. A table with no rows has no file."""
    tables = {name: getattr(results, Path(name).stem) for name in PRIVATE_FILES}
    runs = results.runs.drop(columns=list(METRICS.keys() - {*BENCHMARK_METRICS, results.metric}))
    tables["runs.csv"] = runs.astype(dict.fromkeys(WHOLE_COLUMNS, "Int64"))  # 1, never 1.0
    row = _DesignRow(
        metric=str(results.metric),
        against=results.against,
        selection=results.design.selection,
        folds=results.design.folds,
    )
    for each in results.unfinished:
        row.missing_runs, row.planned_runs = each.missing, each.planned
    tables[DESIGN_FILE] = pd.DataFrame([row.model_dump()])
    return {name: csv_text(rows).encode() for name, rows in tables.items() if rows is not None}


def has_sweep_tables(folder: Path) -> bool:
    return all((folder / name).is_file() for name in ("runs.csv", DESIGN_FILE))


def read_sweep_tables(folder: Path) -> Results:
    """The results in the CSV files that are there. Only `runs.csv` and the design must be."""
    row = _read_design(folder / DESIGN_FILE)
    paths = [path for name in ("runs", "predictions") if (path := folder / f"{name}.csv").exists()]
    sheets = [_typed(path) for path in paths]
    results = assemble(sheets, TableOptions(row.metric))
    if results.predictions is not None:
        scored = runs_of(replace(sheets[-1], cells=results.predictions))
        unwritten = [name for name in METRICS if name not in results.runs]
        results = replace(
            results,
            runs=results.runs.merge(scored[[*RUN_KEY, *unwritten]], "left", RUN_KEY),
            second_predictions=_further(folder, "second_predictions"),
            half_predictions=_further(folder, "half_predictions"),
        )
    if results.second_predictions is not None:
        refuse_unmatched(results.runs, results.second_predictions)
    unfinished = [Unfinished(row.missing_runs, row.planned_runs)] if row.planned_runs else []
    return replace(
        results,
        design=Design(row.selection, row.folds, declared=True),
        primary_metric=row.metric,
        against=row.against,
        unfinished=tuple(unfinished),
        notes=[*results.notes, *map(str, unfinished)],
    )


def _read_design(path: Path) -> _DesignRow:
    try:
        (cells,) = read_table(path, known=list(_DesignRow.model_fields)).to_dict("records")
        return _DesignRow.model_validate({name: cell for name, cell in cells.items() if cell})
    except (ValidationError, ValueError) as error:
        raise InputError(
            f"{path} is not as a sweep wrote it. Restore it, or name runs.csv and predictions.csv "
            "instead of their folder."
        ) from error


def _typed(path: Path) -> Sheet:
    cells = read_table(path, known=[name for table in COLUMNS.values() for name in table])
    sheet = Sheet(str(path), cells, ours=is_ours(cells))
    interpret(sheet, TableOptions())
    return sheet


def _further(folder: Path, table: str) -> pd.DataFrame | None:
    """A table of predictions beside the test speakers' own, or None if it is not there."""
    if not (path := folder / f"{table}.csv").exists():
        return None
    sheet = _typed(path)
    refuse_gaps(sheet)
    rows, names = sheet.cells.reset_index(drop=True), COLUMNS[table]
    try:
        rows = rows[[*names, *rows.filter(["group"])]]
        return rows.astype({name: int for name in ("draw", "half") if name in names})
    except (KeyError, ValueError) as error:
        raise InputError(f"{path} is not as a sweep wrote it. Restore or remove it.") from error
