"""Doing a task, in whichever process. It reads only the files or blocks of bytes it is given."""

import tempfile
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from depool_stats.corpora.decoding import FileOrBytes, content_digest
from depool_stats.errors import InputError
from depool_stats.features.checkpoints import LOGMEL, READY
from depool_stats.features.encoder import Encoder
from depool_stats.features.entry import Entry
from depool_stats.features.extraction import Encode, extract_entries
from depool_stats.features.logmel import LogMel
from depool_stats.features.tensors import SpeakerFeatures, feature_scales
from depool_stats.hardware import repeatable_arithmetic
from depool_stats.models.custom.checks import check_training
from depool_stats.models.custom.source import refusing_exit
from depool_stats.results.units import Finished
from depool_stats.sweeps.execution.tasks import Extracted, Extraction, Fault, Step, Task, Unit

NEWS_SECONDS = 1
Blobs = Mapping[str, FileOrBytes]  # a task's files on this machine, or their bytes


class TaskRunner:
    """Does one task at a time, and keeps its backbone or features for the next."""

    def __init__(self) -> None:
        self._holding: str | None = None
        self._held: Any = None

    def perform(self, task: Task, blobs: Blobs) -> Iterator[Step | Fault]:
        try:
            with repeatable_arithmetic(), refusing_exit():
                if isinstance(task, Unit):
                    yield from self._train(task, blobs)
                else:
                    yield from self._extract(task, blobs)
        except Exception as error:  # the driver decides what each kind of fault leads to
            self._holding = self._held = None
            yield _fault(error)

    def _hold(self, task: Task, load: Callable[[], Any]) -> Any:
        if self._holding != task.holding:
            self._holding = self._held = None
            torch.cuda.empty_cache()
            self._held, self._holding = load(), task.holding
        return self._held

    def _extract(self, task: Extraction, blobs: Blobs) -> Iterator[Step]:
        encode = self._hold(task, lambda: _load_backbone(task, blobs))
        for digest, path in task.own_files.items():
            if content_digest(blobs[digest]) != digest:
                raise InputError(f"{path} changed while the sweep was running.")
        dtype = getattr(torch, task.extractor.precision)
        entries = extract_entries(list(task.speakers.values()), blobs, encode, dtype)
        for done, (speech, entry) in enumerate(zip(task.speakers, entries, strict=True), 1):
            yield Step(done / len(task.speakers), Extracted(task.extractor, speech, entry))

    def _train(self, unit: Unit, blobs: Blobs) -> Iterator[Step]:
        for architecture in unit.architectures:
            if architecture.source is not None:
                check_training(architecture, unit.recipe.sizes)
        speakers, scales = self._hold(unit, lambda: _load_features(unit, blobs))
        ties = [[unit.ties[run] for run in unit.runs_of(seed)] for seed in unit.splits]
        next_news = 0.0
        for progress in unit.learner.fit(speakers, unit.labels, unit.splits):
            if progress.histories is not None:
                yield Step(1, Finished(ties, list(progress.histories.values()), scales))
            elif time.monotonic() > next_news:  # one driver hears from hundreds of workers
                next_news = time.monotonic() + NEWS_SECONDS
                yield Step(progress.share)


def _block(blob: FileOrBytes) -> np.ndarray:
    if isinstance(blob, np.ndarray):
        return blob
    # Unlike NumPy's memory map, this keeps no file open for each of a thousand speakers.
    return torch.from_file(str(blob), False, blob.stat().st_size, dtype=torch.uint8).numpy()


def _load_backbone(task: Extraction, blobs: Blobs) -> Encode:
    if task.extractor.checkpoint == READY:
        return torch.from_numpy
    if task.extractor.checkpoint == LOGMEL:
        return LogMel()
    dtype = getattr(torch, task.extractor.precision)
    if isinstance(config := blobs["config.json"], Path):
        return Encoder(config.parent, task.device, dtype)
    with tempfile.TemporaryDirectory(prefix="depool-checkpoint-") as folder:
        for name in task.held_files:
            _block(blobs[name]).tofile(Path(folder, name))
        return Encoder(Path(folder), task.device, dtype)


def cached_feature_scales(entries: Sequence[Path]) -> np.ndarray:
    """The scales that a unit would store, had it been trained on these entries of the cache."""
    return feature_scales([SpeakerFeatures.from_entry(Entry.view(_block(e))) for e in entries])


def _load_features(unit: Unit, blobs: Blobs) -> tuple[list[SpeakerFeatures], np.ndarray]:
    blocks = [_block(blobs[key]) for key in unit.keys]
    widened = unit.precision != unit.extractor.precision
    speakers = [
        replace(SpeakerFeatures.from_entry(Entry.view(block)), widened=widened) for block in blocks
    ]
    scales = feature_scales(speakers)
    # Features that do not fit beside the activations go to the GPU a batch at a time.
    needed = sum(block.nbytes for block in blocks) + 2 * unit.memory_bytes
    if unit.device == "cuda" and needed < torch.cuda.mem_get_info()[0]:
        speakers = [speaker.to("cuda") for speaker in speakers]
    return speakers, scales


def _fault(error: Exception) -> Fault:
    if isinstance(error, InputError):
        return Fault("input", "wrong input", str(error))
    detail = "".join(traceback.format_exception(error, limit=-2)).strip()
    # PyTorch reports a failed allocation on the host as a plain RuntimeError.
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "t allocate memory" in detail:
        return Fault("memory", "out of memory", str(error))
    return Fault("error", f"raised {type(error).__name__}", detail)
