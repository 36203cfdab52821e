"""What a sweep is about to do, and the downloads, disk and memory that it needs."""

from collections import Counter
from collections.abc import Sequence

from rich.filesize import decimal

from depool_stats.features.cache import Cache
from depool_stats.results.record import Record
from depool_stats.sweeps.execution.tasks import PROCESS_BYTES, Extraction, Task, Unit
from depool_stats.sweeps.grid.feature_sets import FeatureSet

SYNTHETIC = "The data are synthetic: nothing here says anything about real speech or depression."


def size(byte_count: float) -> str:
    return decimal(round(byte_count))


def describe_corpora(feature_sets: Sequence[FeatureSet]) -> list[str]:
    corpora = {features.corpus.name: features.corpus for features in feature_sets}.values()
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
    return [
        *lines,
        f"Backbones      {', '.join(dict.fromkeys(c.backbone.name for c in feature_sets))}",
    ]


def describe_grid(record: Record, stored: int, units: Sequence[Unit]) -> list[str]:
    settings, to_train = record.settings, sum(len(unit.runs()) for unit in units)
    return [
        f"Architectures  {', '.join(each.name for each in settings.architectures)}",
        f"Training       seeds: {settings.seeds}, epochs: {settings.epochs}, protocol: "
        f"{settings.protocol}, on {settings.device} in {settings.precision}",
        f"Runs           {len(record.runs()):,} in all: {stored:,} stored, {to_train:,} to train",
    ]


def describe_needs(
    feature_sets: Sequence[FeatureSet], units: Sequence[Unit], cache: Cache, precision: str
) -> list[str]:
    waiting = [(features, features.uncached(cache, precision)) for features in feature_sets]
    extractions = {
        features.names: Extraction(features.estimated_extractor(precision), "", speakers, "cpu", {})
        for features, speakers in waiting
        if speakers
    }
    downloads = [
        f"{each.checkpoint} ({size(each.download_bytes) if each.download_bytes else 'unknown'})"
        for each in dict.fromkeys(features.backbone for features, speakers in waiting if speakers)
        if each.needs_download
    ]
    disk = sum(task.feature_bytes for task in extractions.values())
    tasks: list[Task] = [*extractions.values(), *units]
    worker = max((task.memory_bytes for task in tasks), default=0)
    mapped = max((unit.feature_bytes for unit in units), default=0)
    return [
        f"Downloads      {', '.join(downloads) or 'none'}",
        f"Disk           {size(disk)} of new features in {cache.root}",
        f"Memory         about {size(worker + PROCESS_BYTES)} a worker"
        + f", and {size(mapped)} of features a machine" * bool(mapped),
    ]
