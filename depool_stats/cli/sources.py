"""The options and the reading that `report`, `compare` and `plan` share."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from depool_stats.cli.verdicts import add_verdict_options
from depool_stats.console import tell
from depool_stats.errors import InputError
from depool_stats.tabular.options import parse_pairs
from depool_stats.text import counted

if TYPE_CHECKING:
    from depool_stats.results.bundle import Results


def add_sources(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources", nargs="+", type=Path, metavar="SOURCE", help="a sweep's folder, or any results"
    )
    add_verdict_options(parser)
    add_source_options(parser)


def add_source_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading results")
    group.add_argument(
        "--metric",
        metavar="NAME",
        help="the score to rank by (default: balanced accuracy, or the only score)",
    )
    direction = group.add_mutually_exclusive_group()
    for flag, higher, purpose in (
        ("--lower-is-better", False, "for a loss or an error of an unknown name"),
        ("--higher-is-better", True, "for a score of an unknown name"),
    ):
        direction.add_argument(
            flag, dest="higher_is_better", action="store_const", const=higher, help=purpose
        )
    group.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help="the column for corpus, backbone, architecture, seed, split, collapsed or status; "
        "in predictions also speaker, group, label, probability, prediction or threshold. "
        "A+B joins two columns, "
        "split=row numbers each system's rows as folds, and no name means none",
    )
    group.add_argument(
        "--where", action="append", default=[], metavar="NAME=VALUE", help="keep only such rows"
    )
    group.add_argument(
        "--ignore", action="append", default=[], metavar="NAME", help="leave out this column"
    )
    group.add_argument(
        "--wide",
        choices=["architecture", "corpus", "backbone", "seed", "split"],
        metavar="ROLE",
        help="what each column of scores is, in a wide table",
    )
    group.add_argument("--positive", metavar="LABEL", help="the positive label, in predictions")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook")


def load_sources(paths: Sequence[Path | str], namespace: argparse.Namespace) -> "Results":
    """Load the results, and say on standard error how they were read."""
    from depool_stats.results.importing.metric import ask_for_metric, score_columns
    from depool_stats.results.importing.sheet import TableOptions
    from depool_stats.results.schema import RUN_KEY
    from depool_stats.results.sources import read, settle

    options = TableOptions(
        metric=namespace.metric,
        columns=parse_pairs(namespace.column, "--column"),
        where=parse_pairs(namespace.where, "--where"),
        ignore=namespace.ignore,
        wide=namespace.wide,
        positive=namespace.positive,
        sheet=namespace.sheet,
    )
    results = settle(read(paths, options, tell), namespace.metric, namespace.higher_is_better)
    runs = results.runs
    if results.metric is None and (score_columns(runs) or "collapsed" not in runs):
        raise InputError(f"Which score should be ranked? {ask_for_metric(runs)}")
    if results.study is None:
        design = ", ".join(counted(runs[role].nunique(), role) for role in runs.filter(RUN_KEY))
        statuses = runs["status"].value_counts().drop("ok", errors="ignore")
        unfinished = "".join(f", {count:,} {status}" for status, count in statuses.items())
        way = "higher" if results.higher_is_better else "lower"
        ranked = f" Metric: {results.metric}; {way} is better." if results.metric else ""
        tell(f"Read {len(runs):,} runs{unfinished}: {design}.{ranked}")
        for note in results.notes:
            tell(note)
    return results
