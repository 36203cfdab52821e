"""Seeds, folds and metrics that are written into the names of runs, files and columns."""

import re

from depool_stats.metrics.names import QUALIFIERS
from depool_stats.results.importing.sheet import FILE, Sheet, TableOptions
from depool_stats.results.importing.vocabulary import SUMMARIES, canonical_metric, is_metric
from depool_stats.tabular.columns import fold, words

IN_NAME = {
    role: re.compile(rf"(?:^|[ _./,-]+)(?:{kinds})[ _=-]?(\d+)(?![^\W_])", re.IGNORECASE)
    for role, kinds in (("seed", "seed|run|trial"), ("split", "fold|split"))
}
_VERSION = re.compile(r"/(?:lightning_logs/)?version_(\d+)")  # Lightning's folder for each run
_NO_SYSTEMS = {*QUALIFIERS, *SUMMARIES, "balanced", "roc"}
RUN_NAMES = {"name", "runname", "run", "tagsmlflowrunname", "experiment"}


def names_replicates(sheet: Sheet, column: str) -> bool:
    """Whether every name is like `gru_seed3`: a system, and a seed or a fold."""
    names = sheet.cells[column].unique()
    return any(
        all(pattern.search(name) and pattern.sub("", name) for name in names)
        for pattern in IN_NAME.values()
    )


def take_replicates_from_names(sheet: Sheet, options: TableOptions) -> None:
    """Otherwise each run of `gru_seed3` and `gru_seed4` would be ranked as a system."""
    for role, pattern in [*IN_NAME.items(), ("seed", _VERSION)]:
        for column in ("architecture", FILE):
            if column not in sheet.cells:
                continue
            cells = sheet.cells[column]
            found = {name: pattern.search(name) for name in cells.unique()}
            numbers = {name: str(int(match[1])) for name, match in found.items() if match}
            if len(numbers) < len(found):
                continue
            if role not in sheet.roles and role not in options.columns:
                sheet.cells = sheet.cells.assign(**{role: cells.map(numbers)})
                sheet.roles[role] = f"the names of the {'files' if column == FILE else 'systems'}"
            stems = {name: pattern.sub("", name).strip(" _./,-") for name in found}
            if column == "architecture" and all(stems.values()):
                sheet.cells = sheet.cells.assign(architecture=cells.map(stems))


def systems_and_metrics(columns: list[str]) -> dict[str, dict[str, str]]:
    """`cnn_acc`, `gru_acc` as {metric: {column: system}}; empty unless all are of that form."""
    groups: dict[str, dict[str, str]] = {}
    for column in columns:
        pieces = [(column[: m.start()], column[m.end() :]) for m in re.finditer("[ _./-]+", column)]
        readings = [
            (metric.strip("()"), system)
            for left, right in pieces
            for metric, system in ((right, left), (left, right))
            if _is_whole_metric(metric) and not is_metric(system)
        ]
        if not readings or set(words(readings[0][1])) <= _NO_SYSTEMS:
            return {}
        groups.setdefault(readings[0][0], {})[column] = readings[0][1]
    return groups if any(len(systems) > 1 for systems in groups.values()) else {}


def _is_whole_metric(name: str) -> bool:
    return canonical_metric(name) is not None or (words(name) == [fold(name)] and is_metric(name))
