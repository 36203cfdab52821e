"""`depool-stats report`."""

import argparse
from pathlib import Path

from depool_stats.cli.sources import add_source_options, load_sources
from depool_stats.cli.verdicts import add_verdict_options, verdict_options
from depool_stats.console import say


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "report",
        help="say whether a ranking is real, and write the report",
        description="Say whether a ranking is real. Writes report.html, report.json, and tables "
        "and figures for a paper in exports/.",
    )
    parser.add_argument(
        "sources", nargs="+", type=Path, metavar="SOURCE", help="a sweep's folder, or a table"
    )
    parser.add_argument(
        "--out",
        type=Path,
        metavar="DIR",
        help="where to write (default: a sweep's own folder; for NAME.csv, ./NAME-report)",
    )
    add_verdict_options(parser, scale=False)
    add_source_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from depool_stats.reporting.api import report

    results = load_sources(options.sources, options)
    first, *others = (source.resolve().stem for source in options.sources)
    name = f"{first}-and-others-report" if others else f"{first}-report"
    say(str(report(results, options.out or results.folder or name, **verdict_options(options))))
