"""`depool-stats plan`: the seeds and speakers that a difference needs."""

import argparse

from depool_stats.cli.compare import add_sources
from depool_stats.cli.sources import load_sources
from depool_stats.console import say


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "plan",
        help="say how many seeds and speakers would find a difference",
        description="Project the measured variances to larger studies of the same design.",
    )
    add_sources(parser)
    parser.add_argument(
        "--difference",
        type=float,
        default=0.05,
        help="the true difference to find, in the metric's units (default: %(default)s)",
    )
    parser.add_argument(
        "--pair", nargs=2, metavar=("A", "B"), help="plan for these two, not for a typical pair"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from depool_stats.stats.comparison import factor_of
    from depool_stats.stats.design.table import normalise
    from depool_stats.stats.power.plan import plan

    table = normalise(load_sources(options.sources, options))
    factor = factor_of(table, *options.pair) if options.pair else "architecture"
    found = plan(
        table, difference=options.difference, pair=options.pair, factor=factor, scale=options.scale
    )
    say(str(found))
