"""`depool-stats sweep` and `depool-stats extract`. Their options are the fields of `Study`."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

from depool_stats.cli.corpus_options import add_corpus_options, corpus_options
from depool_stats.console import say, tell

if TYPE_CHECKING:
    from depool_stats.sweeps.study import Study

COMMANDS = ("sweep", "extract")
_OF_EXTRACTION = ("backbones", "workers", "device", "precision", "ray_address")


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    commands.add_parser(
        "sweep",
        help="train every backbone, architecture and seed, and report what holds",
        description="Train every cell of a study and write its report. Run it again to resume.",
    ).set_defaults(run=run_sweep)
    commands.add_parser(
        "extract",
        help="fill the feature cache only",
        description="Extract features into the cache, which DEPOOL_STATS_CACHE moves.",
    ).set_defaults(run=run_extract)


def add_options(parser: argparse.ArgumentParser, command: str) -> None:
    """This loads pydantic, which is slow, so it is called only for the command that was given."""
    from depool_stats.sweeps.study import Study

    add = parser.add_argument
    about = "a manifest or a corpus's folder; with none, a synthetic demo"
    add("corpora", nargs="*", metavar="CORPUS", help=about)
    add("--config", type=Path, metavar="STUDY.toml", help="a study file; options override it")
    add("--dry-run", action="store_true", help="show the grid and what it needs, and stop")
    for name, field in Study.model_fields.items():
        if not field.description or (command == "extract" and name not in _OF_EXTRACTION):
            continue
        flag, about = name.replace("_", "-"), field.description
        if field.default is True:
            add(f"--no-{flag}", dest=name, action="store_const", const=False, help=about)
            continue
        is_choice = get_origin(field.annotation) is Literal
        add(
            f"--{flag}",
            type=int if field.title == "N" else str,
            choices=get_args(field.annotation) if is_choice else None,
            metavar=field.title,
            help=about if field.default is None else f"{about} (default: {field.default})",
        )
    if command == "sweep":
        add("--no-report", action="store_true", help="write the tables only")
        names: dict[str, Any] = {"action": "append", "default": [], "metavar": "A,B"}
        add("--redo", help="set these architectures' runs aside, and train them afresh", **names)
        add("--remove", help="set these architectures' runs aside, and leave them out", **names)
    add_corpus_options(parser)


def _study(namespace: argparse.Namespace) -> "Study":
    from depool_stats.sweeps.study import Study, make_study

    options = vars(namespace) | asdict(corpus_options(namespace))
    for name in ("corpora", "columns", "skip_unreadable"):  # left out, they override no study file
        options[name] = options[name] or None
    return make_study(namespace.config, {name: options.get(name) for name in Study.model_fields})


def run_sweep(namespace: argparse.Namespace) -> int:
    from depool_stats.sweeps import driver
    from depool_stats.sweeps.forecast import SYNTHETIC
    from depool_stats.sweeps.storage.revision import Revision

    study, revision = _study(namespace), Revision.of(namespace.redo, namespace.remove)
    if namespace.dry_run:
        say(driver.forecast_sweep(study, revision))
        return 0
    outcome = driver.run_sweep(study, revision, with_report=not namespace.no_report)
    written = f"Wrote {len(outcome.results.runs):,} runs to {study.folder / 'runs.csv'}."
    say(outcome.summary or (f"{written} {SYNTHETIC}" if outcome.results.synthetic else written))
    if outcome.failures:
        tell(outcome.failures)
        return 1
    return 0


def run_extract(namespace: argparse.Namespace) -> None:
    from depool_stats.sweeps.driver import run_extraction

    folder = run_extraction(_study(namespace), dry_run=namespace.dry_run)
    if not namespace.dry_run:
        say(f"The features are in {folder}.")
