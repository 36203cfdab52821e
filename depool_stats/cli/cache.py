"""`depool-stats cache`."""

import argparse
from pathlib import Path

from depool_stats.console import say
from depool_stats.errors import InputError


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "cache",
        help="list or clear the feature cache",
        description="List or clear the feature cache, which DEPOOL_STATS_CACHE moves.",
    )
    parser.add_argument("action", nargs="?", choices=["list", "clear"], default="list")
    parser.add_argument(
        "backbone", nargs="?", metavar="BACKBONE", help="a name or checkpoint (default: all)"
    )
    parser.set_defaults(run=run)


def run(namespace: argparse.Namespace) -> None:
    from rich.filesize import decimal

    from depool_stats.features.cache import Cache
    from depool_stats.features.checkpoints import KNOWN

    cache, name = Cache(), namespace.backbone
    extractors = cache.extractors()
    if name is not None:
        checkpoints = (
            [KNOWN[name].checkpoint] if name in KNOWN else [name, str(Path(name).resolve())]
        )
        extractors = [extractor for extractor in extractors if extractor.checkpoint in checkpoints]
        if not extractors:
            raise InputError(f"Nothing from {name} is cached. `depool-stats cache` shows what is.")
    total = 0
    for extractor in extractors:
        sizes = [entry.stat().st_size for entry in cache.entries(extractor)]
        total += sum(sizes)
        say(
            f"{decimal(sum(sizes)):>10}  {len(sizes):>6,} speakers  {extractor.precision:<8}  "
            f"{extractor.checkpoint} ({extractor.layers} × {extractor.width}, "
            f"revision {extractor.revision[:14]})"
        )
    if namespace.action == "clear":
        for each in extractors if name else [None]:
            cache.clear(each)
    verb = "Removed" if namespace.action == "clear" else "In all"
    say(f"{verb}: {decimal(total)} of features in {cache.root}")
