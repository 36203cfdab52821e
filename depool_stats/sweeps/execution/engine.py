"""Where and in what precision the work is done, and doing it."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from depool_stats.console import tell
from depool_stats.errors import InputError, OperationError
from depool_stats.features.cache import Cache
from depool_stats.features.checkpoints import download
from depool_stats.results.record import Device, Hardware, Precision, SettingsRecord
from depool_stats.results.store import Finished
from depool_stats.sweeps.execution.actors import ActorPool
from depool_stats.sweeps.execution.planning import plan_extractions
from depool_stats.sweeps.execution.pool import InProcessPool, Pool
from depool_stats.sweeps.execution.progress import Meter
from depool_stats.sweeps.execution.scheduler import Scheduler
from depool_stats.sweeps.execution.tasks import Extracted, Fault, Task, Unit
from depool_stats.sweeps.forecast import size
from depool_stats.sweeps.grid.feature_sets import FeatureSet
from depool_stats.sweeps.study import Study

MOST_PER_GPU = 4
GPU_CONTEXT_BYTES = 1e9


@dataclass(frozen=True)
class Arithmetic:
    device: Device
    precision: Precision
    extraction_precision: Precision


class Engine:
    def __init__(self, study: Study, cache: Cache, *, dry_run: bool) -> None:
        self.study, self.cache = study, cache
        in_process = dry_run or study.workers == 0
        self.pool: Pool = (
            InProcessPool() if in_process else ActorPool(study.workers, study.ray_address)
        )
        self.dry_run = dry_run  # perhaps on a login node, which is not where the work will be
        self.device: str = study.device

    def close(self) -> None:
        self.pool.close()

    @cached_property
    def hardware(self) -> Hardware:
        found = Hardware(**self.pool.hardware(self.device))
        if self.device == "cuda" and not found.gpus and not self.dry_run:
            raise InputError(
                "This sweep is set to the device cuda, and PyTorch finds no GPU. Run it where "
                "there is one, or start a new sweep with --device cpu."
            )
        return found

    def resolve(
        self, feature_sets: Sequence[FeatureSet], stored: SettingsRecord | None
    ) -> Arithmetic:
        """Settle `auto`, once for a sweep: stored runs decide, and otherwise the hardware."""
        device, precision = self.study.device, self.study.precision
        if device == "auto":
            device = stored.device if stored else "cuda" if self.hardware.gpus else "cpu"
        self.device = device
        if stored and precision in ("auto", stored.precision):
            return Arithmetic(device, stored.precision, stored.extraction_precision)
        if precision != "auto":
            return Arithmetic(device, precision, precision)
        native: Precision = "bfloat16" if self.hardware.bfloat16[device] else "float32"
        other: Precision = "float32" if native == "bfloat16" else "bfloat16"

        def cached(precision: Precision) -> bool:
            return not any(features.uncached(self.cache, precision) for features in feature_sets)

        if not cached(native) and cached(other):  # extracted on another kind of machine
            return Arithmetic(device, "float32", other)
        return Arithmetic(device, native, native)

    def with_checkpoints(
        self, feature_sets: Sequence[FeatureSet], precision: str
    ) -> list[FeatureSet]:
        """Download what extraction needs and this machine lacks."""
        backbones = {features.backbone: features.backbone for features in feature_sets}
        for features in feature_sets:
            if backbones[features.backbone].needs_download and features.uncached(
                self.cache, precision
            ):
                tell(f"Downloading {features.backbone.checkpoint}")
                backbones[features.backbone] = download(features.backbone)
        return [
            replace(features, backbone=backbones[features.backbone]) for features in feature_sets
        ]

    def extract(
        self, feature_sets: Sequence[FeatureSet], arithmetic: Arithmetic
    ) -> list[tuple[Task, Fault]]:
        precision, cache = arithmetic.extraction_precision, self.cache
        tasks = plan_extractions(feature_sets, cache, arithmetic.device, precision)
        needed = sum(task.feature_bytes for task in tasks)
        cache.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if needed > (free := shutil.disk_usage(cache.root).free):
            raise OperationError(
                f"The features need {size(needed)} in {cache.root}, and the disk has {size(free)} "
                "free. Make room, or point DEPOOL_STATS_CACHE at a larger disk."
            )
        return self.run("Extracting", tasks)

    def run(
        self, label: str, tasks: Sequence[Task], keep: Callable[[Finished], None] | None = None
    ) -> list[tuple[Task, Fault]]:
        def store(product: Extracted | Finished) -> None:
            if isinstance(product, Extracted):
                self.cache.store(product.extractor, product.speech, product.entry)
            elif keep:
                keep(product)

        if not tasks:
            return []
        with Meter(label, sum(task.cost for task in tasks)) as meter:
            return Scheduler(self.pool, self._per_gpu(tasks), meter, store).run(tasks)

    def _per_gpu(self, tasks: Sequence[Task]) -> int:
        """Training keeps a GPU far from busy, so several actors share one where they fit."""
        if self.device != "cuda":
            return 1
        largest = max(
            2 * task.memory_bytes + task.feature_bytes * isinstance(task, Unit) for task in tasks
        )
        fit = self.hardware.gpu_bytes // (largest + GPU_CONTEXT_BYTES)
        return int(min(max(fit, 1), MOST_PER_GPU))
