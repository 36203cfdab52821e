"""Several files at once, down to one file for each run."""

from collections.abc import Sequence
from os.path import commonpath
from pathlib import Path

import numpy as np
import pandas as pd

from depool_stats.results.importing.sheet import FILE, ROWS_A_FILE, Sheet
from depool_stats.results.importing.vocabulary import ROLES
from depool_stats.tabular.columns import fold


def with_file_names(sheets: Sequence[Sheet], paths: Sequence[Path | None]) -> list[Sheet]:
    """Each sheet gains its file's name. Like files of one run each become one sheet."""
    names = iter(_file_names([path for path in paths if path is not None]))
    groups: dict[object, list[tuple[Sheet, str]]] = {}
    for number, (sheet, path) in enumerate(zip(sheets, paths, strict=True)):
        columns = tuple(sheet.cells.columns)
        stackable = len(sheet.cells) == 1 or ROLES["speaker"].intersection(map(fold, columns))
        name = next(names) if path else sheet.source
        groups.setdefault(columns if stackable else number, []).append((sheet, name))
    return [_stacked(group) for group in groups.values()]


def _stacked(group: list[tuple[Sheet, str]]) -> Sheet:
    sheets, names = zip(*group, strict=True)
    cells = pd.concat([sheet.cells for sheet in sheets]).rename(columns={FILE: f"{FILE} (unused)"})
    file = np.repeat(np.arange(len(sheets)), [len(sheet.cells) for sheet in sheets])
    cells.index += file * ROWS_A_FILE
    cells[FILE] = pd.Series(names, dtype=str).array.take(file)
    return Sheet(sheets[0].source, cells, [sheet.source for sheet in sheets], sheets[0].ours)


def _file_names(paths: list[Path]) -> list[str]:
    """What tells the files apart: their paths, without the parts that all of them share."""
    if len(paths) < 2:
        return [path.stem for path in paths]
    top = commonpath([path.parent for path in paths])
    files = [path.relative_to(top).with_suffix("").parts for path in paths]
    shared = set.intersection(*map(set, files))
    names = ["/".join(part for part in parts if part not in shared) for parts in files]
    if len(set(names) - {""}) < len(names):
        return [f"{path.parent.name}/{path.name}" for path in paths]
    return names
