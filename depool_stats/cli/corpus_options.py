"""The options that every command with a corpus shares."""

import argparse

from depool_stats.corpora.options import CorpusOptions
from depool_stats.tabular.options import parse_pairs


def add_corpus_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading a corpus")
    group.add_argument("--positive", metavar="LABEL", help="which of two labels is positive")
    group.add_argument(
        "--threshold",
        type=float,
        metavar="SCORE",
        help="where labels are scores: this score or more is positive",
    )
    group.add_argument(
        "--skip-unreadable",
        action="store_true",
        help="leave out missing and unreadable files, and record that",
    )
    group.add_argument(
        "--column",
        action="append",
        default=[],
        metavar="ROLE=NAME",
        help="the manifest's column for speaker, path, label, group, start, end, duration, "
        "channel or backbone; with no NAME, the role has none",
    )
    group.add_argument("--sheet", metavar="NAME", help="the workbook's sheet with the manifest")


def corpus_options(namespace: argparse.Namespace) -> CorpusOptions:
    return CorpusOptions(
        positive=namespace.positive,
        threshold=namespace.threshold,
        skip_unreadable=namespace.skip_unreadable,
        columns=parse_pairs(namespace.column, "--column"),
        sheet=namespace.sheet,
    )
