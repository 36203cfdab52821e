"""`depool-stats plan`: the seeds and speakers that a difference needs."""

import argparse

from depool_stats.cli.sources import add_sources, load_sources
from depool_stats.cli.verdicts import verdict_options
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
        help="the true difference to find, in the metric's units (default: the margin)",
    )
    parser.add_argument(
        "--pair", nargs=2, metavar=("A", "B"), help="plan for these two, not for a typical pair"
    )
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> None:
    from depool_stats.stats.power.plan import plan

    results, asked = load_sources(options.sources, options), verdict_options(options)
    say(str(plan(results, difference=options.difference, pair=options.pair, **asked)))
