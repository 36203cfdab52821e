"""What a sweep is about to do, and the downloads, disk and memory that it needs."""

from collections import Counter
from collections.abc import Collection, Sequence, Set

from rich.filesize import decimal

from depool_stats.results.record import Record, RunKey
from depool_stats.sweeps.execution.planning import plan_extractions
from depool_stats.sweeps.execution.tasks import PROCESS_BYTES, Task, Unit
from depool_stats.sweeps.grid.feature_sets import FeatureSet, to_download

SYNTHETIC = "The data are synthetic: nothing here says anything about real speech or depression."


def size(byte_count: float) -> str:
    return decimal(round(byte_count))


def describe_corpora(feature_sets: Sequence[FeatureSet]) -> list[str]:
    corpora = {each.corpus.name: each.corpus for each in feature_sets}.values()
    lines = [SYNTHETIC] if any(corpus.synthetic for corpus in corpora) else []
    for corpus in corpora:
        speakers, corrections = corpus.speakers, Counter(each.kind for each in corpus.corrections)
        lines.append(
            f"Corpus         {corpus.name}: {len(speakers):,} speakers "
            f"({corpus.labels.sum():,} positive), "
            f"{sum(each.clips for each in speakers):,} clips"
        )
        lines += [f"                 {count:,} × {kind}" for kind, count in corrections.items()]
        lines += [f"                 {note}" for note in corpus.notes]
    backbones = dict.fromkeys(each.backbone.name for each in feature_sets)
    return [*lines, f"Backbones      {', '.join(backbones)}"]


def describe_grid(record: Record, stored: Set[RunKey], missing: Collection[RunKey]) -> list[str]:
    def counts(runs: set[RunKey]) -> str:
        to_train = len(runs.intersection(missing))
        return f"{len(runs):,} in all: {len(runs & stored):,} stored, {to_train:,} to train"

    settings, runs = record.settings, set(record.runs())
    halves = {run for run in runs if run.in_half}
    reference = f", against {settings.against}" if settings.against else ""
    lines = [
        f"Architectures  {', '.join(each.name for each in settings.architectures)}",
        f"Training       seeds: {settings.seeds}, epochs: {settings.epochs}, protocol: "
        f"{settings.protocol}, on {settings.device} in {settings.precision}",
        f"Metric         {settings.metric}{reference}",
        f"Runs           {counts(runs - halves)}",
    ]
    if halves:
        lines.append(f"Runs in halves {counts(halves)}, each on half of the speakers")
    halved = {run.corpus for run in halves}
    if settings.halvings and (small := [name for name in record.corpora if name not in halved]):
        lines.append(f"Too small for runs in halves, so verdicts claim less: {', '.join(small)}.")
    return lines


def describe_needs(feature_sets: Sequence[FeatureSet], units: Sequence[Unit]) -> list[str]:
    extractions = plan_extractions(feature_sets, "cpu")
    downloads = [
        f"{each.checkpoint} ({size(each.download_bytes) if each.download_bytes else 'unknown'})"
        for each in to_download(feature_sets)
    ]
    disk = sum(task.feature_bytes for task in extractions)
    tasks: list[Task] = [*extractions, *units]
    worker = PROCESS_BYTES + max((task.memory_bytes for task in tasks), default=0)
    memory = f"about {size(worker)} a worker"
    if units:
        memory += f", and {size(max(unit.feature_bytes for unit in units))} of features a machine"
    return [
        f"Downloads      {', '.join(downloads) or 'none'}",
        f"Disk           {size(disk)} of new features in {feature_sets[0].cache.root}",
        f"Memory         {memory}",
    ]
