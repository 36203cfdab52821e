"""Results from wherever they are: sweeps, files of any format and shape, DataFrames."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.bundle import Results
from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.merging import merge
from depool_stats.results.importing.metric import choose_metric, direction
from depool_stats.results.importing.sheet import FILE, Sheet, TableOptions
from depool_stats.results.importing.tables import assemble, interpret
from depool_stats.results.schema import RUN_KEY
from depool_stats.tabular.columns import quoted, refuse_unknown_roles
from depool_stats.tabular.formats import frame_as_text
from depool_stats.tabular.reading import read_table, tidy

Source: TypeAlias = str | PathLike[str] | pd.DataFrame | Results


def load_results(
    *sources: Source | Sequence[Source],
    metric: str | None = None,
    higher_is_better: bool | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    ignore: Sequence[str] = (),
    wide: str | None = None,
    positive: str | None = None,
    sheet: str | None = None,
    tell: Callable[[str], None] | None = None,
) -> Results:
    """Read sweeps' folders, tables of runs and tables of predictions.

    `columns` maps a role to its column, to `"a+b"` for two joined, or to `""` for none. `where`
    keeps the rows with the given values, and `ignore` leaves columns out. `wide` is the role that
    the score columns' names play. `tell` receives a line on how each table was read. With no
    `metric`, it is balanced accuracy or the only score; where there are several others, the
    result's `metric` is None.
    """
    options = TableOptions(
        metric, columns or {}, where or {}, _listed(ignore), wide, positive, sheet
    )
    results, _ = _gather(sources, options, tell)
    if results.metric is None:
        return results
    if higher_is_better is None:
        settled = [s for s in sources if isinstance(s, Results) and s.metric == results.metric]
        higher_is_better = settled[0].higher_is_better if settled else None
    notes = list(results.notes)
    higher = direction(results.runs, results.metric, higher_is_better, notes)
    return replace(results, higher_is_better=higher, notes=list(dict.fromkeys(notes)))


def read_results(
    *sources: Source | Sequence[Source],
    metric: str | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    ignore: Sequence[str] = (),
    wide: str | None = None,
    positive: str | None = None,
    sheet: str | None = None,
) -> pd.DataFrame:
    """`load_results` as one table, shaped like `runs.csv`.

    Tables of predictions alone come back shaped like `predictions.csv`, which says more.
    `attrs["notes"]` tells what was changed or left out.
    """
    options = TableOptions(
        metric, columns or {}, where or {}, _listed(ignore), wide, positive, sheet
    )
    results, only_predictions = _gather(sources, options, None)
    table = results.predictions if only_predictions else results.runs
    assert table is not None
    table = table.copy()
    table.attrs["notes"] = results.notes
    return table


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _gather(
    given: Sequence[Source | Sequence[Source]],
    options: TableOptions,
    tell: Callable[[str], None] | None,
) -> tuple[Results, bool]:
    """The results, and whether all that was given is predictions."""
    refuse_unknown_roles(options.columns, vocabulary.ROLES)
    if options.wide not in (None, *RUN_KEY):
        raise InputError(f"--wide takes one of {quoted(RUN_KEY)}, not {options.wide!r}.")
    sources = [s for each in given for s in (each if isinstance(each, list | tuple) else [each])]
    if not sources:
        raise InputError("Give a sweep's folder or a table of results.")
    parts: dict[str, Results] = {}
    sheets: list[Sheet] = []
    paths: list[Path | None] = []
    for number, source in enumerate(sources, 1):
        name = "the table" if len(sources) == 1 else f"source {number}"
        if isinstance(source, Results):
            parts[name] = source
        elif isinstance(source, pd.DataFrame):
            sheets.append(Sheet(name, tidy(frame_as_text(source), name)))
            paths.append(None)
        elif not isinstance(source, str | PathLike):
            raise InputError(
                f"Expected a path, a DataFrame or Results, not {type(source).__name__}."
            )
        elif (path := Path(source)).is_dir():
            parts[str(path)] = _read_folder(path)
        elif path.resolve() in paths:
            raise InputError(f"{path} is given twice, which would duplicate its runs.")
        else:
            table = read_table(path, known=vocabulary.KNOWN, sheet=options.sheet)
            sheets.append(Sheet(str(path), table, f"{path.stem} {table.attrs.pop('title', '')}"))
            paths.append(path.resolve())
    for sheet, file_name in zip(sheets, _file_names(paths), strict=True):
        if len(sheets) > 1 or FILE in options.columns.values():
            sheet.cells = sheet.cells.rename(columns={FILE: f"{FILE} (unused)"})
            sheet.cells[FILE] = file_name or sheet.source
        interpret(sheet, options)
        if tell:
            found = "; ".join(f"{role} from {origin}" for role, origin in sheet.roles.items())
            tell(f"{sheet.source}: {found}.")
    if (
        parts
        and not sheets
        and (options.columns or options.where or options.ignore or options.wide)
    ):
        raise InputError(
            "--column, --where, --ignore and --wide are for tables. Name the runs.csv."
        )
    only_predictions = not parts and all("speaker" in sheet.roles for sheet in sheets)
    if not parts:
        return assemble(sheets, options), only_predictions
    if sheets:
        parts[sheets[0].source] = assemble(sheets, options)
    results = merge(parts) if len(parts) > 1 else next(iter(parts.values()))
    if options.metric or not results.metric:
        results = replace(results, metric=choose_metric(results.runs, options.metric, {}))
    return results, False


def _read_folder(path: Path) -> Results:
    from depool_stats.results.folder import is_sweep, read_sweep

    if not is_sweep(path):
        raise InputError(
            f"{path} is a folder, and not a sweep's. Name its tables instead, such as {path}/*.csv."
        )
    return read_sweep(path)


def _file_names(paths: list[Path | None]) -> list[str | None]:
    """The shortest names that tell the files apart: stems, or else folders, or else both."""
    files = [path for path in paths if path is not None]
    for name in (
        lambda path: path.stem,
        lambda path: path.parent.name,
        lambda path: f"{path.parent.name}/{path.name}",
    ):
        if len(set(map(name, files))) == len(files):
            return [name(path) if path else None for path in paths]
    return [f"{path.stem} {number}" if path else None for number, path in enumerate(paths, 1)]
