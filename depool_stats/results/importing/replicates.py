"""Whether a system's rows are runs, or else folds, epochs, single items or other settings."""

import numpy as np
import pandas as pd

from depool_stats.errors import InputError
from depool_stats.metrics.definitions import METRICS
from depool_stats.results.importing import vocabulary
from depool_stats.results.importing.identity import ask_about, varying
from depool_stats.results.importing.metric import score_columns
from depool_stats.results.importing.sheet import FILE, ROW, Sheet, TableOptions, corpora
from depool_stats.tabular.columns import fold, words
from depool_stats.tabular.options import option
from depool_stats.text import counted, quoted

# Standard errors by which scores may follow the rows' order by chance. A column called `iteration`
# is suspect already, and a table with no such column may only have been sorted.
_TREND_BY_ITERATION, _TREND_BY_ROW = 2.5, 3.5
NUMBERED_COLUMNS = "the numbers that name the columns"
_TIMES = {"fit_time", "score_time"}  # what `cross_validate` puts beside the scores
_NO_FACTORS = vocabulary.BOOKKEEPING - {"id", "index", "n", "epochs", "time"}


def find_runs(sheet: Sheet, options: TableOptions, metric: str | None) -> None:
    """Make each row a run, or stop with a question. A run may still be there twice."""
    _refuse_seeds_that_are_steps(sheet, options, metric)
    if not sheet.cells.duplicated(sheet.keys).any():
        return
    _keep_ends_of_logs(sheet, metric)
    _refuse_curves(sheet, metric)
    _refuse_items(sheet, options, metric)
    _number_folds(sheet, options)
    if not {"seed", "split"} & set(sheet.roles) and sheet.cells.duplicated(sheet.keys).any():
        if options.columns.get("seed") != "":
            _refuse_doubtful_runs(sheet, metric)
        sheet.notes.append("No column names the seed: each row counts as an independent run.")


def _refuse_seeds_that_are_steps(sheet: Sheet, options: TableOptions, metric: str | None) -> None:
    """A column called `iteration`, or columns named by bare numbers, may count either."""
    origin = sheet.origins.get("seed", "")
    is_doubtful = vocabulary.is_progress(origin) or origin == NUMBERED_COLUMNS
    if not is_doubtful or "seed" in options.columns or options.wide:
        return
    ordered = sheet.cells.sort_values("seed")
    if not _has_trend(ordered, [k for k in sheet.keys if k != "seed"], metric, _TREND_BY_ITERATION):
        return
    if origin == NUMBERED_COLUMNS:
        raise InputError(
            f"The scores follow {origin}, as a training curve does. If it is one, give each run's "
            "final score. If each column is an independent run, name them seed1, seed2 and so on."
        )
    raise InputError(
        f"The scores follow {origin!r}. {_curve_cure(origin, ordered['seed'])} If the rows are "
        "independent runs all the same, rename that column to 'seed'."
    )


def refuse_curve_columns(sheet: Sheet) -> None:
    """Stop if a column counts epochs or steps, in a table whose rows name no systems."""
    for column in filter(vocabulary.is_progress, sheet.free):
        if sheet.cells[column].nunique() > 1:
            cure = _curve_cure(column, sheet.cells[column])
            raise sheet.error(f"the rows follow {column!r}. {cure}")


def _curve_cure(column: str, points: pd.Series) -> str:
    last = pd.to_numeric(points, errors="coerce").max()
    return (
        "Points of a training curve are not runs. Give each run's final score, or keep one point "
        f"with {option('where', column, f'{last:.15g}' if pd.notna(last) else 'VALUE')}."
    )


def _keep_ends_of_logs(sheet: Sheet, metric: str | None) -> None:
    """A log such as Lightning's has a row for each step, and the test score on one of them."""
    runs, keys = sheet.cells, [*sheet.keys, *sheet.cells.filter([FILE])]
    if "status" in runs or not any(map(vocabulary.is_progress, runs)):
        return
    logged = runs.groupby(keys)[list({*score_columns(runs), metric} - {None})].count()
    curves = [name for name in logged if logged[name].max() > 1]
    once = logged.columns.drop(curves)
    tested = [name for name in once if "test" in words(name) or name in METRICS]
    if metric in once or (metric is None and (tested or not curves)):
        sheet.cells = runs.drop(columns=curves).groupby(keys, sort=False, as_index=False).last()
        if curves:
            sheet.notes.append(f"Left out as training curves: {quoted(sorted(curves))}.")


def _refuse_curves(sheet: Sheet, metric: str | None) -> None:
    runs = sheet.cells.dropna(subset=metric) if metric else sheet.cells
    for column in filter(vocabulary.is_progress, varying(runs, sheet.keys)):
        points = runs.groupby(sheet.keys)[column]
        counts = points.nunique()
        rising = points.is_monotonic_increasing.all() and counts.max() > 3
        certain = rising or (counts == runs[column].nunique()).all()
        if certain or ((counts > 1).all() and points.min().nunique() == 1):
            cure = _curve_cure(column, points.max().sort_values().head(1))  # one that all reach
            if not certain:
                cure += f" If each row is a whole run, add {option('ignore', column)}."
            raise InputError(f"A system has rows for each {column!r}. {cure}")


def _refuse_items(sheet: Sheet, options: TableOptions, metric: str | None) -> None:
    runs = sheet.cells
    if items := [name for name in varying(runs, sheet.keys) if vocabulary.is_item(name)]:
        raise sheet.error(items_cure(items[0]))
    many = runs.groupby(sheet.keys).size().max() > 10 and options.columns.get("seed") != ""
    if metric and many and set(runs[metric].dropna()) == {0, 1}:
        raise sheet.error(items_cure(None))


def items_cure(column: str | None) -> str:
    sign = f"the rows differ in {column!r}" if column else "every score is 0 or 1"
    cure = (
        f"{sign}. Scores of single items are not runs, and cannot be ranked yet. Give each run's "
        "mean, or its predictions with the columns speaker, label and probability."
    )
    if column and vocabulary.plain_name(column) in vocabulary.ROLES["speaker"]:
        cure += f" If each was left out as a fold, add {option('columns', 'split', column)}."
    return cure


def _number_folds(sheet: Sheet, options: TableOptions) -> None:
    """`cross_validate` gives a row for each fold, in order, and does not number them."""
    runs = sheet.cells
    others = set(varying(runs, sheet.keys)) - {*score_columns(runs), "index", "estimator"}
    is_cross_validate = (
        others <= _TIMES and set(runs) >= _TIMES and options.columns.get("seed") != ""
    )
    if "split" in sheet.roles or not (is_cross_validate or options.columns.get("split") == ROW):
        return
    systems = runs.groupby(sheet.keys)
    if systems.size().nunique() > 1 and "corpus" not in sheet.roles:
        raise InputError("The rows are folds, and some systems have fewer. Add a column 'fold'.")
    sheet.cells = runs.assign(split=systems.cumcount().astype(str))
    sheet.roles["split"] = "the order of the rows"
    sheet.notes.append("Each system's rows are read as the same folds, in the same order.")


def _refuse_doubtful_runs(sheet: Sheet, metric: str | None) -> None:
    """With no seed, rows count as runs only where nothing in the table suggests otherwise."""
    runs, keys = sheet.cells, sheet.keys
    if_runs = f"If the rows are independent runs, add {option('columns', 'seed', '')}."
    has_ids = vocabulary.has_run_ids(runs)
    settings = [] if has_ids else list(filter(vocabulary.is_setting, varying(runs, keys)))
    factors = [name for name in [*shared_factors(runs, keys), *settings] if name != metric]
    if factors and factors != ["index"]:
        cure = ask_about(sheet, next(name for name in factors if name != "index"))
        raise InputError(f"A system has several rows and no seed. {cure} {if_runs}")
    if factors or {"test_score", "fit_time"} & set(runs):
        raise InputError(
            "A system has several rows, and nothing says whether they are seeds or folds. If they "
            f"are folds, in one order for all, add {option('columns', 'split', ROW)}. {if_runs}"
        )
    if not has_ids and _has_trend(runs, keys, metric, _TREND_BY_ROW):
        raise InputError(
            "The scores follow the order of the rows, as a training curve does. If it is one, give "
            f"each run's final score. {if_runs}"
        )
    if _has_copies(sheet):
        raise InputError(f"More rows are duplicates than ties explain. Delete copies. {if_runs}")
    if ties := sheet.written.duplicated().sum():
        sheet.notes.append(f"Taken for ties, not copies: {counted(ties, 'identical row')}.")


def shared_factors(runs: pd.DataFrame, keys: list[str]) -> list[str]:
    """Columns that vary within a system, with values that recur for the other systems."""
    found = []
    for column in varying(runs, keys):
        if column not in score_columns(runs) and fold(vocabulary.bare(column)) not in _NO_FACTORS:
            systems = runs.groupby(column, dropna=False)["architecture"].transform("nunique")
            if (systems >= max(2, runs["architecture"].nunique() / 2)).mean() > 0.75:
                found.append(column)
    return found


def _has_trend(runs: pd.DataFrame, keys: list[str], metric: str | None, limit: float) -> bool:
    """Spearman's correlation of score and order, pooled over the systems."""
    if metric is None:
        return False
    systems = runs[runs[metric].notna()].groupby(keys)[metric]
    size = systems.transform("size")
    middle, spread = (size + 1) / 2, ((size**2 - 1) / 12).clip(lower=0.25)
    products = (systems.rank() - middle) * (systems.cumcount() + 1 - middle) / spread
    correlation = abs(products.mean())
    return bool(correlation > 0.5 and correlation * np.sqrt(len(size) - systems.ngroups) > limit)


def _has_copies(sheet: Sheet) -> bool:
    """Whether more rows are there twice than ties explain. Small test sets tie often."""
    runs, keys = sheet.cells, sheet.keys
    times = sheet.written.value_counts(dropna=False)
    each = times.groupby(keys)
    if ((each.min() == each.max()) & (each.min() > 1) & (each.size() > 3)).any():
        return True
    by_chance = min((_expected_ties(runs, keys, name) for name in score_columns(runs)), default=0)
    return bool((times == 2).sum() > 1 + by_chance + 3 * np.sqrt(by_chance))


def _expected_ties(runs: pd.DataFrame, keys: list[str], score: str) -> float:
    """The pairs that would tie if scores were normal, and came in steps of their smallest gap."""
    scores = runs[score].where(np.isfinite(runs[score]))
    by_corpus = scores.groupby(corpora(runs))
    step = by_corpus.transform(lambda own: own.drop_duplicates().sort_values().diff().min())
    systems = scores.groupby([runs[key] for key in keys])
    chance = (step / (2 * np.sqrt(np.pi) * systems.transform("std"))).clip(upper=1).fillna(1)
    return float((chance * (systems.transform("size") - 1) / 2).sum())
