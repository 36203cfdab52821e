"""`depool-stats sweep` and `depool-stats extract`."""

import argparse
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from depool_stats.cli.check import add_corpus_options, corpus_options
from depool_stats.console import say, tell

if TYPE_CHECKING:
    from depool_stats.sweeps.study import Study


def add_parser(commands: "argparse._SubParsersAction[argparse.ArgumentParser]") -> None:
    sweep = commands.add_parser(
        "sweep",
        help="train every backbone, architecture and seed, and report what holds",
        description="Train every cell of a study and write its report. Run it again to resume.",
    )
    _add_shared_options(sweep)
    add = sweep.add_argument_group("training").add_argument
    add("--seeds", type=int, metavar="N", help="runs of each cell (default: 10)")
    add(
        "--architectures",
        metavar="A,B",
        help="of mean, stats, attention, transformer, bigru and netvlad (default: all), "
        "or your own as file.py:ClassName",
    )
    add("--epochs", type=int, metavar="N", help="default: 40")
    add(
        "--protocol",
        choices=["crossval", "paper"],
        help="crossval (default) rotates five folds and chooses the epoch on validation speakers; "
        "paper keeps one split and chooses on the test speakers, so it gets no verdict",
    )
    add("--splits", type=Path, metavar="FILE", help="a table of speaker, split and role")
    add("--metric", metavar="NAME", help="the primary metric (default: balanced_accuracy)")
    add("--out", type=Path, metavar="DIR", help="default: depool-sweep, or depool-demo")
    add("--no-report", action="store_true", help="write the tables only")
    add = sweep.add_argument_group("changing a stored sweep").add_argument
    names: dict[str, Any] = {"action": "append", "default": [], "metavar": "A,B"}
    add("--redo", help="set these architectures' runs aside, and train them afresh", **names)
    add("--remove", help="set these architectures' runs aside, and leave them out", **names)
    sweep.set_defaults(run=run_sweep)

    extract = commands.add_parser(
        "extract",
        help="fill the feature cache only",
        description="Extract features into the cache, which DEPOOL_STATS_CACHE moves.",
    )
    _add_shared_options(extract)
    extract.set_defaults(run=run_extract)


def _add_shared_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "corpora",
        nargs="*",
        type=Path,
        metavar="CORPUS",
        help="a manifest or a corpus's folder; with none, a synthetic demo",
    )
    add(
        "--backbones",
        metavar="A,B",
        help="names such as wavlm-base-plus, whisper-tiny or logmel, hub ids, or folders "
        "(default: the paper's six)",
    )
    add("--config", type=Path, metavar="STUDY.toml", help="a study file; options override it")
    add("--dry-run", action="store_true", help="show the grid and what it needs, and stop")
    add = parser.add_argument_group("computing").add_argument
    add("--workers", type=int, metavar="N", help="Ray actors (default: one a core); 0 for no Ray")
    add("--device", choices=["auto", "cpu", "cuda"])
    add("--precision", choices=["auto", "float32", "bfloat16"])
    add("--ray-address", metavar="ADDRESS", help="a Ray cluster to work on")
    add_corpus_options(parser)


def _study(namespace: argparse.Namespace) -> "Study":
    from depool_stats.sweeps.study import Study, make_study

    options = vars(namespace) | asdict(corpus_options(namespace))
    given = {
        name: value
        for name, value in options.items()
        if name in Study.model_fields and value is not False and value not in ([], {})
    }
    return make_study(namespace.config, given)


def run_sweep(namespace: argparse.Namespace) -> int:
    from depool_stats.sweeps import driver
    from depool_stats.sweeps.forecast import SYNTHETIC
    from depool_stats.sweeps.storage.revision import Revision

    study, revision = _study(namespace), Revision.of(namespace.redo, namespace.remove)
    if namespace.dry_run:
        say(driver.forecast_sweep(study, revision))
        return 0
    outcome = driver.run_sweep(study, revision, with_report=not namespace.no_report)
    runs = outcome.results.runs
    written = f"Wrote {len(runs):,} runs to {study.folder / 'runs.csv'}."
    if outcome.results.synthetic:
        written += f" {SYNTHETIC}"
    say(outcome.summary or written)
    if outcome.failures:
        tell(outcome.failures)
        return 1
    return 0


def run_extract(namespace: argparse.Namespace) -> int:
    from depool_stats.sweeps.driver import run_extraction

    folder = run_extraction(_study(namespace), dry_run=namespace.dry_run)
    if not namespace.dry_run:
        say(f"The features are in {folder}.")
    return 0
