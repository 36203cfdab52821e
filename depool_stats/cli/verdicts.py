"""The options that say what a verdict is about, for `report`, `compare` and `plan`."""

import argparse
from typing import Any

_NAMES = ("margin", "against", "alpha", "over", "scale")


def add_verdict_options(parser: argparse.ArgumentParser, scale: bool = True) -> None:
    add = parser.add_argument_group("verdicts").add_argument
    add(
        "--margin",
        type=float,
        help="differences known to be smaller count as equivalent (default: 0.05 for a share such "
        "as accuracy; none on an unknown scale)",
    )
    add(
        "--against",
        metavar="NAME",
        help="the one system, fixed beforehand, that the others are compared with; or chance",
    )
    add("--alpha", type=float, help="the risk of any wrong verdict in a table (default: 0.05)")
    add(
        "--over",
        choices=["seeds", "speakers", "corpora"],
        help="what a verdict must hold for others of (default: speakers; corpora for a table of "
        "scores on five or more)",
    )
    if scale:
        add(
            "--scale",
            choices=["auto", "raw", "relative"],
            help="relative scores each run by the share of its corpus's runs that it beats; "
            "auto (default) does that where the corpora's scales are unlike",
        )


def verdict_options(namespace: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, as keywords for `rank` and its like."""
    given = vars(namespace)
    return {name: given[name] for name in _NAMES if given.get(name) is not None}
