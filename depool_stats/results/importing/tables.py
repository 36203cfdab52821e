"""Tables of text in, `Results` out."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.bundle import Results
from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.identity import one_row_a_run, require_keys, unify_spellings
from depool_stats.results.importing.metric import choose_metric, score_columns
from depool_stats.results.importing.predictions import check_predictions, read_predictions, runs_of
from depool_stats.results.importing.roles import find_roles, keep_rows
from depool_stats.results.importing.scores import percent_among_fractions, read_scores
from depool_stats.results.importing.shapes import reshape
from depool_stats.results.importing.sheet import FILE, Sheet, TableOptions, counted
from depool_stats.results.importing.summaries import drop_summary_rows
from depool_stats.results.importing.trackers import unpack_dictionaries
from depool_stats.results.schema import METRICS, RUN_KEY, Selection
from depool_stats.tabular.columns import quoted


def interpret(sheet: Sheet, options: TableOptions) -> None:
    unpack_dictionaries(sheet)
    keep_rows(sheet, options)
    find_roles(sheet, options)
    drop_summary_rows(sheet)
    reshape(sheet, options)
    drop_summary_rows(sheet)  # a wide table's systems are known only now
    require_keys(sheet)
    if "speaker" in sheet.roles:
        read_predictions(sheet, options.positive)
    else:
        read_scores(sheet, options.metric)


def assemble(sheets: Sequence[Sheet], options: TableOptions) -> Results:
    """Join interpreted tables. The metric stays None if several columns could be it."""
    notes = [note for sheet in sheets for note in sheet.notes]
    faults = {name: fault for sheet in sheets for name, fault in sheet.faults.items()}
    aliases = {name: metric for sheet in sheets for name, metric in sheet.aliases.items()}
    refuse_unlike_keys({sheet.source: sheet.keys for sheet in sheets})
    of_runs = [sheet for sheet in sheets if "speaker" not in sheet.roles]
    of_speakers = [sheet for sheet in sheets if "speaker" in sheet.roles]
    predictions = check_predictions(_stack(of_speakers, notes), notes) if of_speakers else None
    runs = _stack(of_runs, notes) if of_runs else runs_of(predictions)

    metric = choose_metric(runs, options.metric, aliases)
    scores = [metric] if metric else score_columns(runs, aliases)
    for name, fault in faults.items():
        if name in scores or (metric is None and name not in aliases):
            raise InputError(fault)
    if faults:
        runs = runs.drop(columns=list(faults))
        notes.append(f"Not used, since some values cannot be right: {quoted(faults)}.")
    if metric:
        for sheet in (sheet for sheet in of_runs if metric not in sheet.cells):
            raise sheet.error(f"there is no {metric!r}, which the other tables have.")
        if len(of_runs) > 1:
            _refuse_mixed_scales(runs, metric)
        runs = _drop_unscored_corpora(runs, metric, notes)
    runs = _with_status(runs, [name for name in scores if name in METRICS] or scores)
    runs = one_row_a_run(runs, scores, notes, anonymous=options.columns.get("seed") == "")
    runs = _with_collapse(runs.drop(columns=FILE, errors="ignore"), notes)
    if of_runs and predictions is not None:
        _refuse_unmatched(runs, predictions)
    if "split" in runs and runs["split"].nunique() > 1 and "selection" not in runs:
        notes.append(
            "Folds share training data, so they count as splits, not as independent seeds."
        )
    selection = _selection(runs, metric, notes)
    if selection == "test":  # so that the table alone still says it
        runs = runs.assign(selection=selection)
    first = [name for name in (*RUN_KEY, "status") if name in runs]
    return Results(
        runs=runs[[*first, *runs.columns.drop(first)]].reset_index(drop=True),
        predictions=predictions,
        selection=selection,
        metric=metric,
        synthetic="corpus" in runs and bool(runs["corpus"].isin(vocabulary.DEMO_CORPORA).any()),
        notes=list(dict.fromkeys(notes)),
    )


def refuse_unlike_keys(keys: dict[str, list[str]]) -> None:
    for role in RUN_KEY:
        having = [source for source, roles in keys.items() if role in roles]
        if having and (lacking := [source for source in keys if source not in having]):
            raise InputError(
                f"{having[0]} names the {role} and {lacking[0]} does not, so their runs cannot be "
                f"matched. Add that column, or ignore it with --column {role}= and no name."
            )


def _stack(sheets: Sequence[Sheet], notes: list[str]) -> pd.DataFrame:
    return unify_spellings(pd.concat([sheet.cells for sheet in sheets], ignore_index=True), notes)


def _refuse_mixed_scales(runs: pd.DataFrame, metric: str) -> None:
    if found := percent_among_fractions(metric, runs[metric].to_numpy(), runs.get("corpus")):
        percent, fractions = (runs[FILE][side].iloc[0] for side in found)
        raise InputError(
            f"{metric!r} is in percentages in {percent!r}, and in fractions in {fractions!r}. "
            "Use one scale."
        )


def _drop_unscored_corpora(runs: pd.DataFrame, metric: str, notes: list[str]) -> pd.DataFrame:
    if runs[metric].isna().all():
        raise InputError(f"{metric!r} is empty in every row. Choose another with --metric NAME.")
    if "corpus" not in runs:
        return runs
    scored = runs[metric].notna().groupby(runs["corpus"]).transform("any")
    if not scored.all():
        names = quoted(runs["corpus"][~scored].unique(), 5)
        notes.append(f"Left out, since no system has {metric!r} there: {names}.")
    return runs[scored]


def _with_status(runs: pd.DataFrame, scores: list[str]) -> pd.DataFrame:
    """A score that an unfinished run left behind is not a result."""
    status = runs["status"].fillna("ok") if "status" in runs else pd.Series("ok", runs.index)
    if scores:
        status = status.mask((status == "ok") & np.isinf(runs[scores]).any(axis=1), "diverged")
        status = status.mask((status == "ok") & runs[scores].isna().all(axis=1), "failed")
    outcomes = [
        name
        for name in runs.select_dtypes("float")
        if name in (*scores, "collapsed") or vocabulary.canonical_metric(name)
    ]
    return runs.assign(status=status, **{n: runs[n].where(status == "ok") for n in outcomes})


def _with_collapse(runs: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    if {"sensitivity", "specificity"} <= set(runs.select_dtypes("float")) and (
        "collapsed" not in runs or runs["collapsed"].isna().all()
    ):
        gap = (runs["sensitivity"] - runs["specificity"]).abs()
        runs = runs.assign(collapsed=(gap > 1 - 1e-6).astype(float).where(gap.notna()))
        notes.append("Collapse is read from sensitivity and specificity.")
    if (
        "collapsed" in runs
        and (unknown := runs["collapsed"].isna() & (runs["status"] == "ok")).any()
    ):
        notes.append(f"Whether they collapsed is unknown for {counted(unknown.sum(), 'run')}.")
    return runs


def _refuse_unmatched(runs: pd.DataFrame, predictions: pd.DataFrame) -> None:
    keys = [role for role in RUN_KEY if role in runs]
    predicted = predictions[keys].drop_duplicates().astype(str)
    both = runs.astype(dict.fromkeys(keys, str)).merge(predicted, "outer", keys, indicator=True)
    if len(odd := both[(both["_merge"] != "both") & (both["status"].fillna("ok") == "ok")]):
        which = ", ".join(f"{key} {odd[key].iloc[0]}" for key in keys)
        raise InputError(
            f"The scores and the predictions are not of the same runs: only one of them has "
            f"{which}. Give the scores alone, or the predictions alone."
        )


def _selection(runs: pd.DataFrame, metric: str | None, notes: list[str]) -> Selection:
    said = set(runs["selection"].fillna("unknown")) if "selection" in runs else set()
    terms = set(vocabulary.words(metric or ""))
    if {"best", "max", "peak"} & terms and "test" in terms and not terms & {"at", "val", "valid"}:
        notes.append(f"{metric!r} is read as the best of several test scores.")
        return "test"
    if terms & vocabulary.PARTS["other"] and "test" not in terms:
        notes.append(f"{metric!r} is not a test score, and may have guided training or tuning.")
    return "test" if "test" in said else "validation" if said == {"validation"} else "unknown"
