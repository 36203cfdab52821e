"""The arrays that `evaluate` is given, checked and lined up row by row."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from depool_stats.errors import InputError
from depool_stats.splits import ROLES, Split
from depool_stats.tabular.labels import read_labels
from depool_stats.tabular.numbers import is_missing
from depool_stats.text import counted, listed

UNNAMED_CORPUS, UNNAMED_BACKBONE = "data", "features"
_UNLABELLED = -1


@dataclass(frozen=True)
class Rows:
    features: dict[str, Any]  # by backbone: an array, a sparse matrix or a pandas object
    labels: np.ndarray  # 0, 1 or _UNLABELLED
    classes: np.ndarray  # the negative and the positive label, as they were given
    groups: np.ndarray | None
    corpora: np.ndarray | None
    roles: np.ndarray | None  # in one fixed split
    notes: list[str]

    @property
    def labelled(self) -> np.ndarray:
        return np.flatnonzero(self.labels != _UNLABELLED)

    def by_corpus(self) -> dict[str, np.ndarray]:
        """The labelled rows of each corpus."""
        if self.corpora is None:
            return {UNNAMED_CORPUS: self.labelled}
        names = self.corpora[self.labelled]
        return {name: self.labelled[names == name] for name in dict.fromkeys(names)}


def take_rows(features: Any, rows: np.ndarray) -> Any:
    return features.iloc[rows] if isinstance(features, pd.DataFrame | pd.Series) else features[rows]


def read_rows(
    X: Any,
    y: ArrayLike,
    groups: ArrayLike | None,
    corpora: ArrayLike | None,
    splits: ArrayLike | None,
    positive: object,
) -> Rows:
    given = X if isinstance(X, Mapping) else {UNNAMED_BACKBONE: X}
    if not given:
        raise InputError("X is empty. Give an array with a row for each speaker.")
    features = {str(name): _indexable(each) for name, each in given.items()}
    columns = {"y": y, "groups": groups, "corpora": corpora, "splits": splits}
    arrays = {name: _one_column(name, each) for name, each in columns.items() if each is not None}
    if y is None:
        raise InputError("y is None. Give a label for each row.")
    named = {f"X[{name!r}]" if X is given else "X": each for name, each in features.items()}
    if len({each.shape[0] for each in (named | arrays).values()}) > 1:
        lengths = [f"{name} has {each.shape[0]}" for name, each in (named | arrays).items()]
        raise InputError(f"Each speaker needs one row in every array, but {listed(lengths)}.")
    _refuse_other_orders(named | columns)

    labels, classes = _two_classes(arrays["y"], positive)
    labelled = labels != _UNLABELLED
    notes = (
        [] if labelled.all() else [f"Left out, with no label: {counted((~labelled).sum(), 'row')}."]
    )
    group_names, corpus_names, roles = (
        _names(name, arrays[name], labelled) if name in arrays else None
        for name in ("groups", "corpora", "splits")
    )
    return Rows(features, labels, classes, group_names, corpus_names, roles, notes)


def fixed_split(roles: np.ndarray, labels: np.ndarray, groups: np.ndarray | None) -> Split:
    """The split in which each speaker has the given role."""
    if unknown := sorted(set(roles) - set(ROLES)):
        raise InputError(f"splits holds {_shown(unknown)}. The roles are {listed(ROLES)}.")
    for role in ROLES:
        if len(set(labels[roles == role])) < 2:
            raise InputError(f"The {role} rows of splits must hold both classes.")
    first_role: dict[str, str] = {}
    for group, role in zip([] if groups is None else groups, roles, strict=False):
        if first_role.setdefault(group, role) != role:
            raise InputError(
                f"The group {group!r} has {first_role[group]} and {role} rows. Give it one role."
            )
    return Split("given", *(np.flatnonzero(roles == role) for role in ROLES))


def _indexable(features: Any) -> Any:
    if sparse.issparse(features):
        return features.tocsr()
    if isinstance(features, pd.DataFrame | pd.Series):
        return features
    try:
        array = np.asarray(features)
    except ValueError as error:
        raise InputError("The rows of X differ in length. Give each the same features.") from error
    if not array.ndim:
        raise InputError(f"X must have a row for each speaker, and is a {type(features).__name__}.")
    return array


def _one_column(name: str, values: Any) -> np.ndarray:
    # NumPy would turn a NaN in a list of text into the word "nan".
    array = np.asarray(values, object if isinstance(values, list | tuple) else None)
    if not array.ndim or array.size != len(array):
        raise InputError(
            f"{name} must have one entry for each row, and has the shape {array.shape}."
        )
    return array.ravel()


def _refuse_other_orders(given: Mapping[str, Any]) -> None:
    """Rows are matched by position, which is plainly wrong where the indexes say otherwise."""
    indexes = [(n, v.index) for n, v in given.items() if isinstance(v, pd.DataFrame | pd.Series)]
    for name, index in indexes[1:]:
        first, expected = indexes[0]
        if not index.equals(expected) and set(index) == set(expected):
            raise InputError(
                f"{name} and {first} have the same index in different orders. Line them up with "
                f"{name}.loc[{first}.index], or match by position with {name}.to_numpy()."
            )


def _names(what: str, values: np.ndarray, needed: np.ndarray) -> np.ndarray:
    codes, kinds = pd.factorize(values)
    names = np.array([*(str(kind).strip() for kind in kinds), ""], object)[codes]
    if len(missing := np.flatnonzero(needed & (names == ""))):
        raise InputError(
            f"{what} is empty in {counted(len(missing), 'row')}, first in row {missing[0]}. "
            "Fill them in, or leave those rows out."
        )
    return names


def _two_classes(values: np.ndarray, positive: object) -> tuple[np.ndarray, np.ndarray]:
    """Each row's class, and one label of each class as it was given."""
    codes, found = pd.factorize(values)
    kinds = found.tolist()
    if positive is None and set(kinds) in ({0, 1}, {-1, 1}):
        positive = 1
    if len(kinds) == 2 and positive in kinds:
        meanings = [int(kind == positive) for kind in kinds]
    else:
        meanings = _meanings(kinds, positive)
    if not {0, 1} <= set(meanings):
        raise InputError(f"y needs two classes, and holds only {_shown(kinds) or 'gaps'}.")
    classes = np.array([kinds[meanings.index(0)], kinds[meanings.index(1)]])
    return np.array([*meanings, _UNLABELLED])[codes], classes


def _meanings(kinds: list[Any], positive: object) -> list[int]:
    """The class of each distinct label, read as a manifest's labels are."""
    if len(kinds) < 2:
        return [0] * len(kinds)
    if len(kinds) > 2 and all(isinstance(kind, Number) for kind in kinds):
        raise InputError(
            f"y holds {len(kinds)} different numbers. Regression, and more than two classes, are "
            "not supported yet. Cut a score in two, such as y >= 10."
        )
    cells = pd.Series([str(kind).strip() for kind in kinds], name="y")
    try:
        read = read_labels(cells, None if positive is None else str(positive), None)
    except InputError:
        read = None
    if read is not None and (positive is None or read.option == "positive"):
        return [int(each) for each in read.values.fillna(_UNLABELLED)]
    if cells[~is_missing(cells)].str.casefold().nunique() > 2:
        raise InputError(
            f"y holds {_shown(kinds)}. More than two classes are not supported yet. Keep the rows "
            "of two, or compare y with one label."
        )
    wrong = "" if positive is None else f", and not {positive!r}"
    raise InputError(f"y holds {_shown(kinds)}{wrong}. Say which is positive with positive=LABEL.")


def _shown(kinds: list[Any]) -> str:
    return listed([repr(kind) for kind in kinds])
