"""The `depool-stats` command. Commands import their work lazily, to keep `--help` instant."""

import argparse
import os
import sys
from collections.abc import Sequence

from depool_stats import __version__
from depool_stats.cli import cache, check, compare, node, plan, report, sweep
from depool_stats.console import tell
from depool_stats.errors import InputError, OperationError


def _parse(arguments: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="depool-stats", description="Tells whether a ranking of architectures is real."
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (sweep, check, report, compare, plan, cache, node):
        module.add_parser(commands)
    if arguments and arguments[0] in sweep.COMMANDS:
        sweep.add_options(commands.choices[arguments[0]], arguments[0])
    return parser.parse_args(arguments)


def main(arguments: Sequence[str] | None = None) -> int:
    options = _parse(sys.argv[1:] if arguments is None else arguments)
    try:
        return int(options.run(options) or 0)
    except InputError as error:
        tell(f"depool-stats: {error}")
        return 2
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exit flushes again
        return 1
    except (OperationError, OSError) as error:
        tell(f"depool-stats: {error}")
        return 1
    except KeyboardInterrupt as interruption:
        tell(str(interruption) or "Stopped.")
        return 1
