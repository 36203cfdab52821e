"""A sweep from start to end."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from depool_stats.console import say, tell
from depool_stats.errors import OperationError
from depool_stats.features.cache import Cache
from depool_stats.results.bundle import Results
from depool_stats.results.folder import read_sweep
from depool_stats.results.record import Failure, Record, RunKey
from depool_stats.results.store import UNITS_FOLDER
from depool_stats.sweeps.architectures import architectures_of
from depool_stats.sweeps.cells import Cell, cells_of, corpora_of
from depool_stats.sweeps.engine import Engine
from depool_stats.sweeps.forecast import describe_corpora, describe_grid, describe_needs
from depool_stats.sweeps.output import claimed, previous_record, stored_runs, write_tables
from depool_stats.sweeps.planning import discard_damaged, plan_units
from depool_stats.sweeps.recording import inputs_of, reconcile, record_of
from depool_stats.sweeps.stopping import stoppable
from depool_stats.sweeps.study import Study
from depool_stats.sweeps.tasks import Unit


@dataclass(frozen=True)
class Outcome:
    results: Results
    summary: str | None  # the report's first screen


class _Sweep:
    """Making one checks everything and writes nothing."""

    def __init__(self, study: Study, engine: Engine) -> None:
        self.study, self.engine, self.cache, self.folder = study, engine, engine.cache, study.folder
        self.architectures = architectures_of(study)
        previous = previous_record(self.folder)
        self.stored, self.damaged = stored_runs(self.folder) if previous else (set(), [])
        self.previous = previous if self.stored else None
        corpora = corpora_of(study, self.cache)
        seeds = max(study.seeds, 1 + max((run.seed for run in self.stored), default=0))
        self.inputs = inputs_of(study, corpora, seeds)
        backbones = self.previous.backbones if self.previous else {}
        revisions = {run.backbone: backbones[run.backbone].revision for run in self.stored}
        self.cells = cells_of(study, corpora, self.cache, revisions)
        asked = {
            RunKey(*cell.names, architecture.name, seed)
            for cell in self.cells
            for architecture in self.architectures
            for seed in range(study.seeds)
        }
        self.missing, self.unasked = asked - self.stored, len(self.stored - asked)
        self._check_custom_modules()
        settled = self.previous.settings if self.previous else None
        self.arithmetic = engine.resolve(self.cells, settled)
        self.precision = self.arithmetic.extraction_precision
        self.record = self._record()

    def _check_custom_modules(self) -> None:
        names = {run.architecture for run in self.missing}
        for architecture in self.architectures:
            if architecture.source is not None and architecture.name in names:
                from depool_stats.models.custom import check_custom

                check_custom(architecture, self.study.sizes)

    def _record(self) -> Record:
        idle = self.previous and not self.missing
        hardware = self.previous.hardware if self.previous and idle else self.engine.hardware
        record = record_of(
            self.study, self.cells, self.architectures, self.inputs, self.arithmetic, hardware
        )
        record = reconcile(record, self.previous, self.stored, self.folder)
        if self.previous and idle:
            record.libraries = self.previous.libraries
        return record

    def _unfinished_cells(self) -> list[Cell]:
        names = {run[:2] for run in self.missing}
        return [cell for cell in self.cells if cell.names in names]

    def _units(self, cells: Sequence[Cell]) -> list[Unit]:
        return [
            unit
            for cell in cells
            for unit in plan_units(
                cell, cell.estimated_shelf(self.precision), self.record, self.missing, self.cache
            )
        ]

    def forecast(self) -> str:
        cells = self._unfinished_cells()
        units = self._units(cells)
        lines = describe_corpora(self.cells) + describe_grid(self.record, len(self.stored), units)
        if units:
            lines += describe_needs(cells, units, self.cache, self.precision)
        if self.unasked:
            lines.append(
                f"Stored runs outside this grid, which stay in the tables: {self.unasked}."
            )
        if self.damaged:
            lines.append(f"Damaged files of stored runs, to be trained again: {len(self.damaged)}.")
        return "\n".join(lines)

    def train(self) -> None:
        discard_damaged(self._unfinished_cells(), self.cache, self.precision)
        fetched = self.engine.with_checkpoints(self._unfinished_cells(), self.precision)
        backbones = {cell.backbone.name: cell for cell in fetched}
        self.cells = [
            Cell(cell.corpus, backbones.get(cell.backbone.name, cell).backbone)
            for cell in self.cells
        ]
        self.record = self._record()
        self.record.write(self.folder)
        (self.folder / UNITS_FOLDER).mkdir(mode=0o700, exist_ok=True)
        for path in self.damaged:
            path.unlink()

        cells = self._unfinished_cells()
        self.engine.extract(cells, self.arithmetic)
        lacking = [cell for cell in cells if cell.uncached(self.cache, self.precision)]
        failed = [(unit, "its features could not be extracted") for unit in self._units(lacking)]
        units = self._units(
            [cell for cell in cells if not cell.uncached(self.cache, self.precision)]
        )
        faults = self.engine.run("Training", units, lambda unit: unit.store(self.folder))
        failed += [(unit, fault.cause) for unit, fault in faults if isinstance(unit, Unit)]
        if failed:
            self.record.failures = [
                Failure(run=run, cause=cause) for unit, cause in failed for run in unit.runs()
            ]
            self.record.write(self.folder)


def forecast_sweep(study: Study) -> str:
    return _Sweep(study, Engine(study, Cache(), dry_run=True)).forecast()


def run_sweep(study: Study, *, with_report: bool = True) -> Outcome:
    with stoppable(), ExitStack() as held:
        with closing(Engine(study, Cache(), dry_run=False)) as engine:
            held.enter_context(claimed(study.folder))
            sweep = _Sweep(study, engine)
            tell(sweep.forecast())
            sweep.train()
        results = read_sweep(study.folder)
        write_tables(results, study.folder)
        if not with_report or (results.runs["status"] == "failed").all():
            return Outcome(results, None)
        from depool_stats.reporting.api import report

        return Outcome(results, str(report(results, out=study.folder)))


def run_extraction(study: Study, *, dry_run: bool = False) -> Path:
    cache = Cache()
    with stoppable(), closing(Engine(study, cache, dry_run=dry_run)) as engine:
        cells = cells_of(study, corpora_of(study, cache), cache, {})
        arithmetic = engine.resolve(cells, None)
        precision = arithmetic.extraction_precision
        needs = describe_corpora(cells) + describe_needs(cells, [], cache, precision)
        (say if dry_run else tell)("\n".join(needs))
        if not dry_run:
            discard_damaged(cells, cache, precision)
            if faults := engine.extract(engine.with_checkpoints(cells, precision), arithmetic):
                failed = "".join(f"\n  - {task}: {fault.cause}" for task, fault in faults)
                raise OperationError(f"The rest is in the cache, but these failed:{failed}")
    return cache.root
