"""A sweep's whole design for scikit-learn estimators, in this process and with no files."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from depool_stats.errors import InputError
from depool_stats.evaluation.copies import refuse_copies
from depool_stats.evaluation.rows import Rows, fixed_split, read_rows, take_rows
from depool_stats.metrics.definitions import METRICS, PRIMARY_METRIC
from depool_stats.metrics.names import exact_metric
from depool_stats.results.bundle import Results
from depool_stats.results.tabulation import SplitCorpus, Tabulation
from depool_stats.splits import FOLDS, Design
from depool_stats.targets import BINARY, TARGETS, Target
from depool_stats.text import counted, listed
from depool_stats.training.learner import Learner, fitted


def evaluate(
    estimators: Mapping[str, Any] | Learner,
    X: Any,
    y: ArrayLike,
    groups: ArrayLike | None = None,
    seeds: int = 10,
    *,
    task: str | None = None,
    metric: str = PRIMARY_METRIC,
    folds: int = FOLDS,
    halves: bool = True,
    against: str | None = None,
    positive: object = None,
    corpora: ArrayLike | None = None,
    splits: ArrayLike | None = None,
) -> Results:
    """Fit each estimator on every seed's split, and return what `sweep` returns.

    `estimators` maps names to scikit-learn classifiers, or is a `Learner`. `X` has a row for each
    speaker, or maps the names of backbones to such arrays. `y`, `groups` and `corpora` have an
    entry for each row: its label, the person or site that must stay on one side of a split, and
    its corpus. `positive` is the label of the positive class. `halves` adds the runs in disjoint
    halves, and `against` names the one system that the others are compared with. `splits` gives
    each row a fixed role (`train`, `validation` or `test`), in place of rotating folds.
    """
    target, metric = _target(task), _metric(metric)
    design = Design("validation", _count("folds", folds) if splits is None else None, declared=True)
    rows = read_rows(X, y, groups, corpora, splits, positive)
    learner = estimators if isinstance(estimators, Learner) else _as_learner(estimators, rows)
    systems = list(learner.systems)
    if against is not None and against not in systems:
        raise InputError(f"against={against!r} is not one of the estimators: {listed(systems)}.")
    for features in rows.features.values():
        refuse_copies(features, rows)

    members = rows.by_corpus()
    split = {
        name: _split(name if len(members) > 1 else "", rows, own, design, seeds, halves, target)
        for name, own in members.items()
    }
    tabulation = Tabulation(split, list(rows.features), systems, design, target=target)
    for name, corpus in split.items():
        for backbone in rows.features:
            features = take_rows(rows.features[backbone], members[name])
            for seed, history in fitted(learner, features, corpus.labels, corpus.splits).items():
                if history.only_orders is not None and METRICS[metric].needs_probabilities:
                    _refuse_scores(np.array(systems)[history.only_orders].tolist(), metric)
                tabulation.add(name, backbone, systems, seed, history)
    tables = tabulation.tables()
    _tell_failures(learner, tables["runs"])
    notes = list(rows.notes)
    whole = [name for name, corpus in split.items() if len(corpus.splits) == seeds]
    if halves and design.folds and seeds > 1 and whole:
        notes.append(f"Too small for runs in disjoint halves: {listed(whole)}.")
    return Results(**tables, design=design, metric=metric, against=against, notes=notes)


def _target(task: str | None) -> Target:
    if task in ("multiclass", "regression") and task not in TARGETS:
        raise InputError(f"task={task!r} is not supported yet. The label must have two classes.")
    if task is not None and task not in TARGETS:
        raise InputError(f"There is no task {task!r}. Choose {listed(list(TARGETS))}.")
    return BINARY if task is None else TARGETS[task]


def _metric(name: str) -> str:
    if (metric := exact_metric(str(name))) is None or metric not in METRICS:
        raise InputError(f"There is no metric {name!r}. Choose one of {', '.join(METRICS)}.")
    return metric


def _count(name: str, value: int) -> int:
    if not isinstance(value, int | np.integer) or isinstance(value, bool) or value < 1:
        raise InputError(f"{name} must be a whole number above 0, not {value!r}.")
    return int(value)


def _as_learner(estimators: Mapping[str, Any], rows: Rows) -> Learner:
    from depool_stats.training.estimators import Estimators  # scikit-learn takes a second to load

    if not isinstance(estimators, Mapping) or not estimators:
        raise InputError("Give the estimators by name, such as {'svm': SVC(), 'tree': ...}.")
    for name, estimator in estimators.items():
        if not isinstance(name, str) or not name.strip():
            raise InputError(f"An estimator's name must be text, and {name!r} is not.")
        if isinstance(estimator, type):
            raise InputError(f"{name!r} is a class. Give an instance: {estimator.__name__}().")
        if not all(hasattr(estimator, method) for method in ("fit", "predict", "get_params")):
            raise InputError(f"{name!r} is no classifier: it needs fit, predict and get_params.")
    return Estimators(estimators, rows.classes)


def _split(
    name: str, rows: Rows, own: np.ndarray, design: Design, seeds: int, halves: bool, target: Target
) -> SplitCorpus:
    """One corpus, whose rows are `own`. A speaker is named by the number of their row."""
    labels, groups = rows.labels[own], None if rows.groups is None else rows.groups[own]
    _count("seeds", seeds)
    try:
        if rows.roles is None:
            splits = design.splits(labels, seeds, groups, target)
        else:
            splits = dict.fromkeys(range(seeds), fixed_split(rows.roles[own], labels, groups))
    except InputError as error:
        raise InputError(f"{name}: {error}" if name else str(error)) from None
    if halves:
        splits |= design.half_splits(labels, seeds, groups, target)
    speakers = [str(row) for row in own.tolist()]
    return SplitCorpus(speakers, labels, splits, None if groups is None else groups.tolist())


def _refuse_scores(systems: list[str], metric: str) -> None:
    if systems:
        raise InputError(
            f"The {METRICS[metric].label} needs probabilities, and there are none from "
            f"{listed(systems)}. Use CalibratedClassifierCV, or a metric such as 'auc'."
        )


def _tell_failures(learner: Learner, runs: pd.DataFrame) -> None:
    for name, error in getattr(learner, "first_errors", {}).items():
        failed = runs.loc[runs["architecture"] == name, "status"] == "failed"
        what = f"{type(error).__name__}: {error}"
        if failed.all():
            raise InputError(f"{name!r} failed on every run. {what}") from error
        where = counted(failed.sum(), "run") if failed.any() else "runs in disjoint halves"
        warnings.warn(f"{name!r} failed on {where}, first with {what}", stacklevel=3)
