"""The one reader of results: sweeps, files of any format and shape, and DataFrames."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.bundle import Results
from depool_stats.results.folder import is_sweep, read_sweep
from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.file_names import with_file_names
from depool_stats.results.importing.merging import merge
from depool_stats.results.importing.metric import choose_metric, direction
from depool_stats.results.importing.sheet import FILE, Sheet, TableOptions
from depool_stats.results.importing.tables import assemble, interpret
from depool_stats.results.importing.typed import is_ours, typed_sheet
from depool_stats.results.schema import RUN_KEY
from depool_stats.results.sweep_tables import has_sweep_tables, read_sweep_tables
from depool_stats.tabular.columns import refuse_unknown_roles, words
from depool_stats.tabular.formats import frame_as_text
from depool_stats.tabular.options import python_keywords
from depool_stats.tabular.reading import read_table, tidy
from depool_stats.text import counted, quoted

OneSource: TypeAlias = str | PathLike[str] | pd.DataFrame | Results
Sources: TypeAlias = OneSource | Sequence[OneSource]
Tell: TypeAlias = Callable[[str], None] | None


def load_results(
    *sources: Sources,
    metric: str | None = None,
    higher_is_better: bool | None = None,
    columns: Mapping[str, str] | None = None,
    where: Mapping[str, str] | None = None,
    ignore: Sequence[str] = (),
    wide: str | None = None,
    positive: str | None = None,
    sheet: str | None = None,
    tell: Tell = None,
) -> Results:
    """Read sweeps' folders, tables of runs and tables of predictions.

    `columns` maps a role to its column, to `"a+b"` for two joined, or to `""` for none. `where`
    keeps the rows with the given values, and `ignore` leaves columns out. `wide` is the role that
    the score columns' names play. `tell` receives a line on how each table was read. With no
    `metric`, it is balanced accuracy or the only score; where there are several others, the
    result's `metric` is None. A metric of an unknown name needs `higher_is_better`.
    """
    options = TableOptions(
        metric, columns or {}, where or {}, _listed(ignore), wide, positive, sheet
    )
    with python_keywords():
        return settle(read(sources, options, tell), metric, higher_is_better)


def read_results(
    *sources: Sources,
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
    with python_keywords():
        results = read(sources, options)
    table = results.runs.copy()
    if results.predictions is not None and results.only_predictions:
        table = results.predictions.copy()
    table.attrs = {"notes": results.notes, "columns": list(table.columns)}
    return table


def read(given: Sequence[Sources], options: TableOptions, tell: Tell = None) -> Results:
    """The results, with no direction asked for yet. A sweep keeps the metric of its study."""
    refuse_unknown_roles(options.columns, vocabulary.ROLES)
    if options.wide not in (None, *RUN_KEY):
        raise InputError(
            f"A wide table's columns are one of {quoted(RUN_KEY)}, not {options.wide!r}."
        )
    flat = [s for each in given for s in (each if isinstance(each, list | tuple) else [each])]
    sources = [each for source in flat for each in _opened(source)]
    if not sources:
        raise InputError("Give a sweep's folder or a table of results.")
    parts, sheets = _open_all(sources, options)
    if not sheets and options.rearrange:
        raise InputError("Columns and rows can be chosen only in a table. Give a sweep's runs.csv.")
    if tell:
        _tell_roles(sheets, tell)
    if sheets:
        parts[sheets[0].source] = assemble(sheets, options)
    results = merge(parts) if len(parts) > 1 else next(iter(parts.values()))
    if options.metric and not sheets:
        return _with_selection(results, choose_metric(results.runs, options.metric) or "")
    return _with_selection(results, results.metric or "")


def settle(results: Results, metric: str | None, higher_is_better: bool | None) -> Results:
    """The same results, with this metric and its direction. A direction is asked for if unknown."""
    if metric or not results.metric:
        metric = choose_metric(results.runs, metric)
    metric = metric or results.metric
    if higher_is_better is None and metric == results.metric:
        higher_is_better = results.higher_is_better
    if metric is not None:
        higher_is_better = direction(metric, higher_is_better)
    return replace(results, metric=metric, higher_is_better=higher_is_better)


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _opened(source: OneSource) -> list[OneSource]:
    """A sweep's tables, where someone passed on only those; otherwise the source itself."""
    if not isinstance(source, str | PathLike | pd.DataFrame | Results):
        raise InputError(f"Expected a DataFrame, Results or a path, not {type(source).__name__}.")
    if not isinstance(source, str | PathLike) or not (path := Path(source)).is_dir():
        return [source]
    if is_sweep(path) or has_sweep_tables(path):
        return [source]
    tables = [path / "runs.csv", path / "predictions.csv"]
    if any(table.exists() for table in tables):
        return [table for table in tables if table.exists()]
    raise InputError(
        f"{path} is a folder, and not a sweep's. Name its tables instead, such as {path}/*.csv."
    )


def _open_all(
    sources: list[OneSource], options: TableOptions
) -> tuple[dict[str, Results], list[Sheet]]:
    """Open every source. Sweeps and `Results` come back by name, and tables as typed sheets."""
    parts: dict[str, Results] = {}
    sheets: list[Sheet] = []
    paths: list[Path | None] = []
    for number, source in enumerate(sources, 1):
        name = "the table" if len(sources) == 1 else f"source {number}"
        if isinstance(source, Results):
            parts[name] = source
        elif isinstance(source, pd.DataFrame):
            as_it_is = len(sources) == 1 and not options.rearrange and not options.positive
            if as_it_is and (typed := typed_sheet(source, name)):
                return {}, [typed]
            sheets.append(Sheet(name, tidy(frame_as_text(source), name)))
            sheets[-1].cells.attrs = source.attrs
            paths.append(None)
        elif str(Path(source)) in parts or Path(source).resolve() in paths:
            raise InputError(f"{source} is given twice, which would duplicate its runs.")
        elif (path := Path(source)).is_dir():
            parts[str(path)] = read_sweep(path) if is_sweep(path) else read_sweep_tables(path)
        else:
            cells = read_table(path, known=vocabulary.KNOWN, sheet=options.sheet)
            sheets.append(Sheet(str(path), cells))
            paths.append(path.resolve())
    for sheet in sheets:
        sheet.ours = is_ours(sheet.cells) and not options.rearrange
        sheet.cells.attrs = {}
    if len(sheets) > 1 or FILE in options.columns.values():
        sheets = with_file_names(sheets, paths)
    for sheet in sheets:
        interpret(sheet, options)
    return parts, sheets


def _tell_roles(sheets: list[Sheet], tell: Callable[[str], None]) -> None:
    readings: dict[str, list[str]] = {}
    for sheet in sheets:
        found = "; ".join(f"{role} from {origin}" for role, origin in sheet.roles.items())
        readings.setdefault(found, []).extend(sheet.files or [sheet.source])
    for found, (first, *more) in readings.items():
        others = f" and {counted(len(more), 'more file')}" if more else ""
        tell(f"{first}{others}: {found}.")


def _with_selection(results: Results, metric: str) -> Results:
    """A metric's name may tell that its scores chose the epoch, or are not test scores."""
    terms = set(words(metric))
    if {"best", "max", "peak"} & terms and "test" in terms and not terms & {"at", "val", "valid"}:
        note = f"{metric!r} is read as the best of several test scores."
        design = replace(results.design, selection="test")
        results = replace(results, runs=results.runs.assign(selection="test"), design=design)
    elif terms & vocabulary.TUNING_PARTS and "test" not in terms:
        note = f"{metric!r} is not a test score, and may have guided training or tuning."
    else:
        return results
    return replace(results, notes=list(dict.fromkeys([*results.notes, note])))
