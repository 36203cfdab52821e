"""The steps from tables to `Results`: `interpret` for each table of text, then `assemble`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import METRICS
from depool_stats.metrics.names import known_direction
from depool_stats.results.bundle import Results
from depool_stats.results.importing import identity, predictions, replicates, rows, scores, shapes
from depool_stats.results.importing.metric import (
    choose_metric,
    refuse_mixed_directions,
    score_columns,
)
from depool_stats.results.importing.roles import find_roles
from depool_stats.results.importing.sheet import FILE, Sheet, TableOptions
from depool_stats.results.importing.summaries import drop_summary_rows, drop_summary_systems
from depool_stats.results.importing.trackers import unpack_tracker
from depool_stats.results.importing.vocabulary import DEMO_CORPORA, ROLES
from depool_stats.results.schema import RUN_KEY
from depool_stats.splits import Design, Selection
from depool_stats.tabular.options import option
from depool_stats.text import counted, quoted

_RATES = ("sensitivity", "specificity")


def interpret(sheet: Sheet, options: TableOptions) -> None:
    """Text becomes typed columns under our names, with a row for each run or prediction."""
    if sheet.ours:
        sheet.roles = {name: repr(name) for name in sheet.cells if name in ROLES}
    else:
        unpack_tracker(sheet)
        rows.keep_chosen(sheet, options)
        rows.keep_test_rows(sheet)
        find_roles(sheet, options)
        drop_summary_rows(sheet)
        shapes.reshape(sheet, options)
        drop_summary_systems(sheet)
    shapes.require_keys(sheet)
    if "speaker" in sheet.roles:
        predictions.read_predictions(sheet, options.positive)
    else:
        scores.read_scores(sheet, options.metric)


def assemble(sheets: Sequence[Sheet], options: TableOptions) -> Results:
    """Join and check typed tables. The metric, or its direction, is None if it must be asked."""
    refuse_unlike_keys({sheet.source: sheet.keys for sheet in sheets})
    of_runs = [sheet for sheet in sheets if "speaker" not in sheet.roles]
    of_speakers = [sheet for sheet in sheets if "speaker" in sheet.roles]
    notes = [note for sheet in sheets for note in sheet.notes]
    predicted = None
    for sheet in of_speakers:
        predictions.refuse_gaps(sheet)
    if of_speakers:
        sheet = _stack(of_speakers, notes)
        predictions.check_predictions(sheet)
        predicted = sheet.cells
    sheet = _stack(of_runs, notes) if of_runs else replace(sheet, cells=predictions.runs_of(sheet))

    metric = choose_metric(sheet.cells, options.metric)
    if of_runs:
        if not sheet.ours:
            replicates.find_runs(sheet, options, metric)
            metric = metric or choose_metric(sheet.cells, None)  # a log has lost its curves
        _check_scores(sheet, of_runs, metric)
        _add_status(sheet, metric)
        identity.one_row_a_run(sheet, anonymous=sheet.ours or options.columns.get("seed") == "")
        _add_collapse(sheet)
        if predicted is not None:
            predictions.refuse_unmatched(sheet.cells, predicted)
    _note_design(sheet)
    runs = sheet.cells
    first = [name for name in (*RUN_KEY, "status") if name in runs]
    rest = [name for name in runs if name not in (*first, FILE, "index")]
    return Results(
        runs=runs[[*first, *rest]].reset_index(drop=True),
        predictions=predicted,
        design=Design(selection_of(runs)),
        metric=metric,
        higher_is_better=known_direction(metric or ""),
        synthetic="corpus" in runs and bool(runs["corpus"].isin(DEMO_CORPORA).any()),
        only_predictions=not of_runs,
        notes=list(dict.fromkeys(notes)),
    )


def selection_of(runs: pd.DataFrame) -> Selection:
    said = set(runs["selection"].unique()) if "selection" in runs else set()
    return "test" if "test" in said else "validation" if said == {"validation"} else "unknown"


def refuse_unlike_keys(keys: dict[str, list[str]]) -> None:
    for role in RUN_KEY:
        having = [source for source, roles in keys.items() if role in roles]
        if having and (lacking := [source for source in keys if source not in having]):
            raise InputError(
                f"{having[0]} names the {role} and {lacking[0]} does not, so their runs cannot be "
                "matched. Add that column."
            )


def _stack(sheets: Sequence[Sheet], notes: list[str]) -> Sheet:
    sheet = replace(sheets[0], notes=notes)
    if len(sheets) > 1:
        sheet.cells = pd.concat([each.cells for each in sheets])
        sheet.faults = {name: fault for each in sheets for name, fault in each.faults.items()}
        sheet.ours = all(each.ours for each in sheets)
    if not sheet.cells.index.is_unique:
        sheet.cells = sheet.cells.reset_index(drop=True)
    identity.unify_spellings(sheet)
    return sheet


def _check_scores(sheet: Sheet, parts: list[Sheet], metric: str | None) -> None:
    for name, fault in sheet.faults.items():
        if metric in (name, None):
            raise InputError(fault)
    if sheet.faults:
        sheet.cells = sheet.cells.drop(columns=list(sheet.faults), errors="ignore")
        sheet.notes.append(f"Not used, since some values cannot be right: {quoted(sheet.faults)}.")
    if metric is None:
        return
    if lacking := [part for part in parts if metric not in part.cells]:
        raise lacking[0].error(f"there is no {metric!r}, which other tables have. Leave it out.")
    runs, scored = sheet.cells, sheet.cells[metric].notna()
    if not scored.any() and not sheet.ours:
        raise InputError(f"{metric!r} is empty in every row. Add {option('metric', 'NAME')}.")
    if metric not in METRICS:
        scores.refuse_mixed_scales(runs, metric)
        refuse_mixed_directions(runs, metric)
    if "corpus" in runs and not scored.all() and not sheet.ours:
        scored = scored.groupby(runs["corpus"]).transform("any")
        if names := quoted(runs["corpus"][~scored].unique(), 5):
            sheet.notes.append(f"Left out, since no system has {metric!r} there: {names}.")
            sheet.cells = runs[scored]


def _add_status(sheet: Sheet, metric: str | None) -> None:
    """Mark each run ok, diverged or failed, and erase the scores that unfinished runs left."""
    runs, names = sheet.cells, [metric] if metric else score_columns(sheet.cells)
    status = np.full(len(runs), "ok", dtype=object)
    if "status" in runs:
        status = np.array(runs["status"].to_numpy(object, na_value="ok"))
    if names and not (sheet.ours and "status" in runs):
        values = np.array([runs[name] for name in names], dtype=float)
        status[(status == "ok") & np.isinf(values).any(axis=0)] = "diverged"
        status[(status == "ok") & np.isnan(values).all(axis=0)] = "failed"
    sheet.cells = runs.assign(status=status)
    if (status != "ok").any():
        for name, column in runs.filter([*names, *METRICS, "collapsed"]).items():
            sheet.cells[name] = column.where(status == "ok")


def _add_collapse(sheet: Sheet) -> None:
    runs = sheet.cells
    has_rates = all(name in runs and runs[name].dtype.kind == "f" for name in _RATES)
    if has_rates and ("collapsed" not in runs or runs["collapsed"].isna().all()):
        gap = (runs["sensitivity"] - runs["specificity"]).abs()
        runs["collapsed"] = (gap > 1 - 1e-6).astype(float).where(gap.notna())
        sheet.notes.append("Collapse is read from sensitivity and specificity.")
    if "collapsed" in runs and (count := runs["collapsed"][runs["status"] == "ok"].isna().sum()):
        sheet.notes.append(f"Whether they collapsed is unknown for {counted(count, 'run')}.")


def _note_design(sheet: Sheet) -> None:
    runs = sheet.cells
    if "split" in runs and not sheet.ours and runs["split"].nunique() > 1:
        sheet.notes.append("Folds share training data, so they count as splits, not as seeds.")
    if "seed" in runs and runs["seed"].is_unique:
        # With a seed of its own for every run, no duplicate betrays a factor that has no role.
        for column in replicates.shared_factors(runs, [key for key in sheet.keys if key != "seed"]):
            sheet.notes.append(f"A system's runs also differ in {column!r}, which plays no role.")
