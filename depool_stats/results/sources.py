"""Results from wherever they are: sweeps, files of any format and shape, DataFrames."""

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
from depool_stats.results.importing.merging import merge
from depool_stats.results.importing.metric import choose_metric, direction
from depool_stats.results.importing.several import with_file_names
from depool_stats.results.importing.sheet import FILE, Sheet, TableOptions, counted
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
        settled = [
            s for s in _flat(sources) if isinstance(s, Results) and s.metric == results.metric
        ]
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


def _flat(given: Sequence[Source | Sequence[Source]]) -> list[Source]:
    return [s for each in given for s in (each if isinstance(each, list | tuple) else [each])]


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
    sources = [each for source in _flat(given) for each in _opened(source)]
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
        elif str(Path(source)) in parts or Path(source).resolve() in paths:
            raise InputError(f"{source} is given twice, which would duplicate its runs.")
        elif (path := Path(source)).is_dir():
            parts[str(path)] = read_sweep(path)
        else:
            table = read_table(path, known=vocabulary.KNOWN, sheet=options.sheet)
            sheets.append(Sheet(str(path), table, f"{path.stem} {table.attrs.pop('title', '')}"))
            paths.append(path.resolve())
    if len(sheets) > 1 or FILE in options.columns.values():
        sheets = with_file_names(sheets, paths)
    readings: dict[str, list[str]] = {}
    for sheet in sheets:
        interpret(sheet, options)
        found = "; ".join(f"{role} from {origin}" for role, origin in sheet.roles.items())
        readings.setdefault(found, []).extend(sheet.files or [sheet.source])
    for found, (first, *more) in readings.items():
        others = f" and {counted(len(more), 'more file')}" if more else ""
        if tell:
            tell(f"{first}{others}: {found}.")
    if not sheets and (options.columns or options.where or options.ignore or options.wide):
        raise InputError("--column, --where, --ignore and --wide are for tables. Name runs.csv.")
    only_predictions = not parts and all("speaker" in sheet.roles for sheet in sheets)
    if not parts:
        return assemble(sheets, options), only_predictions
    if sheets:
        parts[sheets[0].source] = assemble(sheets, options)
    results = merge(parts) if len(parts) > 1 else next(iter(parts.values()))
    if options.metric or not results.metric:
        results = replace(results, metric=choose_metric(results.runs, options.metric, {}))
    return results, False


def _opened(source: Source) -> list[Source]:
    """A sweep's tables, where someone passed on only those; otherwise the source itself."""
    if not isinstance(source, str | PathLike) or not (path := Path(source)).is_dir():
        return [source]
    if is_sweep(path):
        return [source]
    if tables := [
        path / name for name in ("runs.csv", "predictions.csv") if (path / name).exists()
    ]:
        return [*tables]
    raise InputError(
        f"{path} is a folder, and not a sweep's. Name its tables instead, such as {path}/*.csv."
    )
