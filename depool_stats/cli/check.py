"""`depool-stats check`."""

import argparse
from pathlib import Path

from depool_stats.cli.corpus_options import add_corpus_options, corpus_options
from depool_stats.console import say, tell
from depool_stats.errors import InputError


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    parser = commands.add_parser(
        "check",
        help="show what is found in a corpus; computes nothing",
        description="Show a corpus's speakers, classes, speech, corrections and problems.",
    )
    parser.add_argument(
        "corpus",
        type=Path,
        metavar="CORPUS",
        help="a manifest, a folder with manifest.csv, or the folder of E-DAIC, DAIC-WOZ, MODMA, "
        "EATD or Androids",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    parser.add_argument(
        "--write-manifest", type=Path, metavar="FILE", help="write what was found as a new manifest"
    )
    add_corpus_options(parser)
    parser.set_defaults(run=run)


def run(namespace: argparse.Namespace) -> None:
    from depool_stats.corpora.describing import as_json, as_summary, write_manifest
    from depool_stats.corpora.loading import inspect_corpora, refuse_problems

    target = namespace.write_manifest
    if target is not None:
        if target.exists():
            raise InputError(f"{target} exists already. Name a new file for --write-manifest.")
        if target.suffix.lower() != ".csv" or not target.parent.is_dir():
            raise InputError(f"--write-manifest takes a .csv file in an existing folder: {target}")
    (found,) = inspect_corpora([namespace.corpus], corpus_options(namespace))
    if namespace.json:
        say(as_json(found))
    elif found.corpus.speakers:
        say(as_summary(found))
    if target is not None and found.corpus.speakers:
        write_manifest(found.corpus, target)
        caveat = ", without the files and speakers that could not be read" if found.problems else ""
        tell(f"Wrote {target}{caveat}.")
    refuse_problems([found])
