"""Per-speaker predictions made elsewhere, and the runs that they add up to."""

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.scoring import DEFAULT_THRESHOLD, Predictions
from depool_stats.results.importing.groups import with_whole_groups
from depool_stats.results.importing.identity import (
    ask_about,
    drop_copies,
    refuse_duplicates,
    varying,
)
from depool_stats.results.importing.scores import read_statuses
from depool_stats.results.importing.sheet import FILE, Sheet, group_numbers, in_words
from depool_stats.results.importing.vocabulary import SESSIONS, plain_name
from depool_stats.results.schema import PREDICTION_COLUMNS, RUN_KEY
from depool_stats.tabular.labels import read_labels
from depool_stats.tabular.numbers import describe_bad, parse_numbers
from depool_stats.tabular.options import option
from depool_stats.text import quoted


def read_predictions(sheet: Sheet, positive: str | None) -> None:
    """Turn the text into a label of 0 or 1, a probability and a threshold on each row."""
    read_statuses(sheet)
    cells = sheet.cells
    if "probability" not in cells and (parse_numbers(cells["prediction"])[0].dropna() % 1).any():
        cells = cells.rename(columns={"prediction": "probability"})
    labels, called = _classes(sheet, cells, positive)
    table = cells.assign(label=labels.astype(int)).drop(columns="prediction", errors="ignore")
    for role in table.filter(["probability", "threshold"]):
        table[role], bad = parse_numbers(cells[role])
        if bad.any():
            sheet.refuse(bad, f"{describe_bad(role, cells[role][bad].iloc[0])}.")
    if "threshold" in table:
        table["threshold"] = table["threshold"].fillna(DEFAULT_THRESHOLD)
    elif "logit" in sheet.roles.get("probability", "").lower():
        table["threshold"] = 0.0
    if "probability" not in table:
        table["probability"] = called
        sheet.notes.append("The predictions are classes, so AUC equals balanced accuracy.")
    elif "threshold" not in table and called is not None:
        table["threshold"] = _implied_thresholds(sheet, table["probability"], called)
    elif "threshold" not in table:
        sheet.refuse(
            np.isfinite(table["probability"]) & ~table["probability"].between(0, 1),
            "the value is not a probability. Give values from 0 to 1, or add a threshold column: "
            "0 for logits, 50 for percentages.",
        )
    sheet.cells = table if "threshold" in table else table.assign(threshold=DEFAULT_THRESHOLD)


def _run_numbers(sheet: Sheet) -> np.ndarray:
    return group_numbers(sheet.cells, sheet.cells.filter([*sheet.keys, FILE]))


def _classes(
    sheet: Sheet, cells: pd.DataFrame, positive: str | None
) -> tuple[pd.Series, pd.Series | None]:
    """The labels, and the predicted classes if there are any."""
    labels = _two_classes(sheet, cells["label"], positive)
    if labels.isna().any():
        _refuse_other_targets(sheet, cells["label"])
        sheet.refuse(labels.isna(), "a prediction has no label.")
    if "prediction" not in cells:
        return labels, None
    # A collapsed run shows one class only, so it is read in the labels' own words.
    meanings = labels.groupby(cells["label"].array).first()
    if cells["prediction"].isin([*meanings.index, ""]).all():
        return labels, cells["prediction"].map(meanings)
    return labels, _two_classes(sheet, cells["prediction"], positive)


def _two_classes(sheet: Sheet, cells: pd.Series, positive: str | None) -> pd.Series:
    try:
        return read_labels(cells, positive, None, scores_allowed=False).values
    except InputError as error:
        _refuse_other_targets(sheet, cells)
        raise sheet.error(f"{error}.") from error


def _refuse_other_targets(sheet: Sheet, cells: pd.Series) -> None:
    """One odd label may be mistyped. More, or one that several speakers have, are another task."""
    speakers = sheet.cells["speaker"].groupby(cells.str.lower().array).nunique()
    speakers = speakers.drop(["", "na", "n/a", "nan"], errors="ignore")
    if len(speakers) > 3 or (len(speakers) == 3 and speakers.min() > 1):
        many_numbers = len(speakers) > 5 and not parse_numbers(cells)[1].any()
        task = "regression" if many_numbers else "a multi-class task"
        raise sheet.error(
            f"{cells.name!r} has {len(speakers):,} values ({quoted(speakers.index, 4)}), as in "
            f"{task}. Predictions are supported only for two classes. Give each run's score."
        )


def _implied_thresholds(sheet: Sheet, values: pd.Series, called: pd.Series) -> pd.Series:
    """The threshold of each run that reproduces its own predicted classes."""
    run = _run_numbers(sheet)
    below = values.where(called == 0, -np.inf).groupby(run).transform("max")
    above = values.where(called == 1, np.inf).groupby(run).transform("min")
    sheet.refuse(
        below >= above,
        "no threshold on the probabilities gives the predicted classes. Give the probability of "
        f"the positive class, or use only the classes with {option('columns', 'probability', '')}.",
    )
    return below.clip(lower=DEFAULT_THRESHOLD).clip(upper=np.nextafter(above, -np.inf))


def check_predictions(sheet: Sheet) -> None:
    """Leave one prediction for each run and speaker, and one label and group for each speaker."""
    if sheet.cells.duplicated(sheet.identity).any():
        drop_copies(sheet)
        refuse_duplicates(sheet, sheet.identity, "If they are clips, give each speaker's mean.")
    _refuse_sessions(sheet)
    ungrouped = f" If the speakers are all independent, add {option('columns', 'group', '')}."
    table = with_whole_groups(sheet.cells, ungrouped)
    if "split" in table and not sheet.ours and _leaves_one_out(table, sheet.keys):
        table = table.drop(columns="split")
        del sheet.roles["split"]
        sheet.notes.append("Each fold tests one speaker, so the folds are pooled into one run.")
    speakers = group_numbers(table, [role for role in ("corpus", "speaker") if role in table])
    if (both := table["label"] != table["label"].groupby(speakers).transform("first")).any():
        raise InputError(
            f"Speaker {table['speaker'][both].iloc[0]} has both labels. Correct one, or name the "
            f"column that tells two people apart with {option('columns', 'corpus', 'NAME')}."
        )
    kept = dict.fromkeys([*PREDICTION_COLUMNS, "group", "status"])
    sheet.cells = table.filter(list(kept)).reset_index(drop=True)


def _refuse_sessions(sheet: Sheet) -> None:
    """One person's sessions in different folds make no duplicate, and would hide a leak."""
    person = [role for role in sheet.identity if role != "split"]
    for column in sheet.free:
        if plain_name(column) in SESSIONS and column in varying(sheet.cells, person):
            raise InputError(f"A speaker has several rows. {ask_about(sheet, column)}")


def _leaves_one_out(table: pd.DataFrame, keys: list[str]) -> bool:
    if table["split"].nunique() < table["speaker"].nunique():
        return False
    pooled = [key for key in (*keys, "speaker") if key != "split"]
    return not (table.duplicated(keys).any() or table.duplicated(pooled).any())


def refuse_gaps(sheet: Sheet) -> None:
    """A run with no prediction at all diverged. One with a few missing may have done anything."""
    missing = sheet.cells["probability"].isna()
    if missing.any():
        sheet.refuse(
            missing & ~missing.groupby(_run_numbers(sheet)).transform("all"),
            "a speaker has no prediction. Delete the row if the run did not test that speaker, "
            "or empty all of the run's predictions if it diverged.",
        )


def runs_of(sheet: Sheet) -> pd.DataFrame:
    """A row for each run, with the scores of its predictions."""
    table, keys = sheet.cells, sheet.keys
    run = group_numbers(table, keys)
    _, first_rows, sizes = np.unique(run, return_index=True, return_counts=True)
    described = [name for name in (*keys, "status", "selection") if name in table]
    runs = {name: table[name].array[first_rows] for name in described}
    one_class = np.isin(np.bincount(run, table["label"]) / sizes, [0, 1])
    if one_class.any() and not sheet.ours:
        which = in_words(table.iloc[first_rows[one_class][0]], keys)
        cure = f" Pool the folds with {option('columns', 'split', '')}." if "split" in keys else ""
        raise InputError(f"The run with {which} has speakers of one class only.{cure}")
    scores = Predictions.of_table(table, run, len(sizes)).scores()
    status = np.asarray(runs.get("status", "ok"), dtype=object)
    runs["status"] = np.where(np.isnan(scores["collapsed"]) & (status == "ok"), "diverged", status)
    return pd.DataFrame({**runs, **scores, "test_speakers": sizes})


def refuse_unmatched(runs: pd.DataFrame, predictions: pd.DataFrame) -> None:
    keys = [role for role in RUN_KEY if role in runs]
    predicted = predictions[keys].drop_duplicates().astype(str)
    both = runs.astype(dict.fromkeys(keys, str)).merge(predicted, "outer", keys, indicator=True)
    if len(odd := both[(both["_merge"] != "both") & (both["status"].fillna("ok") == "ok")]):
        raise InputError(
            "The scores and the predictions are not of the same runs: only one of them has "
            f"{in_words(odd.iloc[0], keys)}. Give the scores alone, or the predictions alone."
        )
