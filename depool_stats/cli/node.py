"""`depool-stats node`."""

import argparse
from contextlib import suppress


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "node",
        help="serve as a node of a Ray cluster that contacts nothing outside it",
        description="Serve as a node of a Ray cluster until stopped. RAY_AUTH_TOKEN must be set.",
    )
    parser.add_argument("address", metavar="HOST:PORT", help="the head's address")
    parser.add_argument("--head", action="store_true", help="this machine is the head")
    parser.add_argument("--cpus", type=int, metavar="N", help="cores to offer (default: all)")
    parser.set_defaults(run=run)


def run(namespace: argparse.Namespace) -> None:
    from depool_stats.sweeps.execution.node import serve
    from depool_stats.sweeps.execution.stopping import stoppable

    with suppress(KeyboardInterrupt), stoppable():
        serve(namespace.address, head=namespace.head, cpus=namespace.cpus)
