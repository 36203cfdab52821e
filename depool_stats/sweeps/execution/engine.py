"""Choosing the device and the precision, and running tasks on a pool of workers."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from itertools import compress

from depool_stats.console import tell
from depool_stats.errors import InputError, OperationError
from depool_stats.features.cache import Cache
from depool_stats.features.checkpoints import download
from depool_stats.results.record import Arithmetic, Hardware, Precision
from depool_stats.sweeps.execution.actors import ActorPool
from depool_stats.sweeps.execution.planning import plan_extractions
from depool_stats.sweeps.execution.pool import Pool
from depool_stats.sweeps.execution.progress import Meter
from depool_stats.sweeps.execution.scheduler import Failures, Scheduler, Store
from depool_stats.sweeps.execution.tasks import Task, Unit
from depool_stats.sweeps.forecast import size
from depool_stats.sweeps.grid.feature_sets import FeatureSet, to_download
from depool_stats.sweeps.study import Study

MOST_PER_GPU = 4
GPU_CONTEXT_BYTES = 1e9


class Engine:
    def __init__(self, study: Study, *, dry_run: bool) -> None:
        self.study, self.cache = study, Cache()
        in_process = dry_run or study.workers == 0
        self.pool = Pool() if in_process else ActorPool(study.workers, study.ray_address)
        self.dry_run = dry_run  # perhaps on a login node, which is not where the work will be
        self.device: str = study.device

    @cached_property
    def hardware(self) -> Hardware:
        found = Hardware(**self.pool.hardware(self.device))
        if self.device == "cuda" and not found.gpus and not self.dry_run:
            raise InputError(
                "This sweep is set to the device cuda, and PyTorch finds no GPU. Run it where "
                "there is one, or start a new sweep with --device cpu."
            )
        return found

    def resolve(self, feature_sets: Sequence[FeatureSet], stored: Arithmetic | None) -> Arithmetic:
        """Settle each `auto`: stored runs decide, and otherwise the hardware and the cache."""
        device, precision = self.study.device, self.study.precision
        if device == "auto":
            device = stored.device if stored else "cuda" if self.hardware.gpus else "cpu"
        self.device = device

        def cached(precision: Precision) -> bool:
            return not any(replace(each, precision=precision).uncached() for each in feature_sets)

        if stored and precision in ("auto", stored.precision):
            precision, extraction = stored.precision, stored.extraction_precision
        elif precision == "auto":
            precision = extraction = "bfloat16" if self.hardware.bfloat16[device] else "float32"
            other: Precision = "float32" if precision == "bfloat16" else "bfloat16"
            if not cached(precision) and cached(other):  # extracted on another kind of machine
                precision, extraction = "float32", other
        else:
            extraction = precision
        return Arithmetic(device=device, precision=precision, extraction_precision=extraction)

    def prepared(self, every: list[FeatureSet], needed: list[FeatureSet]) -> list[FeatureSet]:
        """Discard the damaged features of those `needed`, and download their missing checkpoints.

        Returns `every` feature set, with what is now known of its backbone.
        """
        keys = list({key for each in needed for key in each.keys})
        with ThreadPoolExecutor(4) as threads:
            damaged = list(compress(keys, threads.map(self.cache.is_damaged, keys)))
        for key in damaged:
            self.cache.path(key).unlink(missing_ok=True)
        if damaged:
            tell(f"Damaged entries in the feature cache, to be extracted again: {len(damaged)}.")
        fetched = {}
        for backbone in to_download(needed):
            tell(f"Downloading {backbone.checkpoint}")
            fetched[backbone] = download(backbone)
        return [replace(each, backbone=fetched.get(each.backbone, each.backbone)) for each in every]

    def extract(self, feature_sets: Sequence[FeatureSet]) -> Failures:
        """Fill the cache, and return the tasks that failed."""
        tasks, cache = plan_extractions(feature_sets, self.device), self.cache
        needed = sum(task.feature_bytes for task in tasks)
        cache.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        if needed > (free := shutil.disk_usage(cache.root).free):
            raise OperationError(
                f"The features need {size(needed)} in {cache.root}, and the disk has {size(free)} "
                "free. Make room, or point DEPOOL_STATS_CACHE at a larger disk."
            )
        return self.run("Extracting", tasks, lambda extracted: cache.store(*extracted))

    def run(self, label: str, tasks: Sequence[Task], store: Store) -> Failures:
        """Do the tasks, give what they produce to `store`, and return those that failed."""
        if not tasks:
            return []
        with Meter(label, sum(task.cost for task in tasks)) as meter:
            return Scheduler(self.pool, self._per_gpu(tasks), meter, store).run(tasks)

    def _per_gpu(self, tasks: Sequence[Task]) -> int:
        """Training keeps a GPU far from busy, so several actors share one where they fit."""
        if self.device != "cuda":
            return 1
        features = max((task.feature_bytes for task in tasks if isinstance(task, Unit)), default=0)
        largest = 2 * max(task.memory_bytes for task in tasks) + features
        fit = self.hardware.gpu_bytes // (largest + GPU_CONTEXT_BYTES)
        return int(min(max(fit, 1), MOST_PER_GPU))
