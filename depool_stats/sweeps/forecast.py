"""What a sweep is about to do, and the downloads, disk and memory that it needs."""

from collections import Counter
from collections.abc import Sequence

from rich.filesize import decimal

from depool_stats.results.record import Record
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
            f"({sum(each.label for each in speakers):,} positive), "
            f"{sum(each.clips for each in speakers):,} clips"
        )
        lines += [f"                 {count:,} × {kind}" for kind, count in corrections.items()]
        lines += [f"                 {note}" for note in corpus.notes]
    backbones = dict.fromkeys(each.backbone.name for each in feature_sets)
    return [*lines, f"Backbones      {', '.join(backbones)}"]


def describe_grid(record: Record, stored: int, units: Sequence[Unit]) -> list[str]:
    settings, to_train = record.settings, sum(len(unit.runs()) for unit in units)
    return [
        f"Architectures  {', '.join(each.name for each in settings.architectures)}",
        f"Training       seeds: {settings.seeds}, epochs: {settings.epochs}, protocol: "
        f"{settings.protocol}, on {settings.device} in {settings.precision}",
        f"Runs           {len(record.runs()):,} in all: {stored:,} stored, {to_train:,} to train",
    ]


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
