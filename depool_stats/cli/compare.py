"""`depool-stats compare`: one pair, in a few sentences."""

import argparse

from depool_stats.cli.sources import add_sources, load_sources
from depool_stats.cli.verdicts import verdict_options
from depool_stats.console import say


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "compare",
        help="say whether one architecture is better than another",
        description="Give the ranking's verdict on two architectures, or two backbones.",
    )
    add_sources(parser)
    parser.add_argument("a", metavar="A", help="the one that the verdict is about")
    parser.add_argument("b", metavar="B", help="the one that it is set against, or chance")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from depool_stats.stats.comparison import compare

    results = load_sources(options.sources, options)
    say(str(compare(results, options.a, options.b, **verdict_options(options))))
