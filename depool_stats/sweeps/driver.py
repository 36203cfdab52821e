"""A sweep from start to end."""

from collections.abc import Sequence, Sized
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from depool_stats.console import say, tell
from depool_stats.errors import OperationError
from depool_stats.reporting.destination import withdraw_report
from depool_stats.results.bundle import Results
from depool_stats.results.folder import read_sweep
from depool_stats.results.record import STUDY_FILE, Arithmetic, Failure
from depool_stats.results.ties import ties_of
from depool_stats.results.units import UNITS_FOLDER
from depool_stats.sweeps.execution.engine import Engine
from depool_stats.sweeps.execution.planning import plan_units
from depool_stats.sweeps.execution.stopping import stoppable
from depool_stats.sweeps.execution.tasks import Unit
from depool_stats.sweeps.forecast import describe_corpora, describe_grid, describe_needs
from depool_stats.sweeps.grid.architectures import architectures_of
from depool_stats.sweeps.grid.feature_sets import FeatureSet, corpora_of, feature_sets_of
from depool_stats.sweeps.grid.recording import inputs_of, record_of
from depool_stats.sweeps.storage.commitments import committed
from depool_stats.sweeps.storage.output import claimed, write_tables
from depool_stats.sweeps.storage.reconciliation import reconcile
from depool_stats.sweeps.storage.revision import Revision
from depool_stats.sweeps.storage.stored_sweep import StoredSweep
from depool_stats.sweeps.study import Study


class Outcome(NamedTuple):
    results: Results
    summary: str | None  # the report's first screen
    failures: str | None  # how many runs failed, and what can be done


class _Sweep:
    """A study, joined to what its folder holds. Making one checks everything and writes nothing."""

    def __init__(self, study: Study, revision: Revision, engine: Engine) -> None:
        self.study, self.engine, self.cache, self.folder = study, engine, engine.cache, study.folder
        self.held = StoredSweep(self.folder, self.cache)
        asked = architectures_of(study)
        self.revision = revision.resolved(asked, self.held.record)
        self.architectures = [each for each in asked if each.name not in self.revision.remove]
        self.earlier = self.revision.applied_to(self.held.record)
        self.kept = {r for r in self.held.runs() if r.architecture not in self.revision.names}
        failed = [failure.run for failure in self.earlier.failures] if self.earlier else []
        seeds, halvings = self.earlier.extent([*self.kept, *failed]) if self.earlier else (0, 0)
        corpora = corpora_of(study, self.cache)
        self.inputs = inputs_of(
            study, corpora, max(seeds, study.seeds), max(halvings, study.halvings)
        )
        backbones = self.earlier.backbones if self.earlier else {}
        revisions = {run.backbone: backbones[run.backbone].revision for run in self.kept}
        found = feature_sets_of(study, corpora, self.cache, revisions)
        settled = self.earlier.settings if self.earlier and self.kept else None
        self.arithmetic = engine.resolve(found, settled)
        self.feature_sets = _in_precision(found, self.arithmetic)
        self._take_stock()
        self._check_custom_modules()

    def _take_stock(self) -> None:
        """Make the record, and find which of its runs are stored and which are missing."""
        earlier = self.earlier
        hardware = earlier.hardware if earlier else self.engine.hardware
        parts = self.feature_sets, self.architectures, self.inputs, self.arithmetic
        asked = record_of(self.study, *parts, hardware)
        self.record = reconcile(asked, earlier, self.kept, self.folder)
        first = self.held.record.settings if self.held.record and self.held.runs() else None
        self.record.settings = committed(self.record.settings, self.study, first)
        self.ties = ties_of(self.record)
        self.withdrawn = self.revision.withdrawn_ties(self.held.record, self.ties)
        self.record.adopted = {
            file: ties
            for file, ties in self.record.adopted.items()
            if all(map(self.withdrawn.isdisjoint, ties))
        }
        usable = self.held.ties - self.withdrawn
        self.stored = {run for run, tie in self.ties.items() if tie in usable}
        self.asked = set(asked.runs())
        self.missing = {run: self.ties[run] for run in self.asked - self.stored}
        if self.missing:
            self.record.hardware = self.engine.hardware
        elif earlier:
            self.record.libraries = earlier.libraries

    def _check_custom_modules(self) -> None:
        names = {run.architecture for run in self.missing}
        adopted = {tie for unit in self.record.adopted.values() for row in unit for tie in row}
        from_format_1 = {run.architecture for run in self.stored if self.ties[run] in adopted}
        for architecture in self.architectures:
            if architecture.source is not None and architecture.name in names:
                from depool_stats.models.custom.checks import check_custom

                check_custom(architecture, self.study.sizes, architecture.name in from_format_1)

    def _unfinished(self) -> list[FeatureSet]:
        names = {run[:2] for run in self.missing}
        return [features for features in self.feature_sets if features.names in names]

    def _units(self, feature_sets: Sequence[FeatureSet]) -> list[Unit]:
        return [unit for s in feature_sets for unit in plan_units(s, self.record, self.missing)]

    def forecast(self) -> str:
        units = self._units(self._unfinished())
        lines = describe_corpora(self.feature_sets)
        lines += describe_grid(self.record, self.stored, self.missing)
        if units:
            lines += describe_needs(self._unfinished(), units)
        counts: dict[str, Sized] = {
            "Stored runs outside this grid, which stay in the tables": self.stored - self.asked,
            "Stored runs to be set aside": self.held.ties & self.withdrawn,
            "Files of another study's runs, which are left out": self._foreign_files(),
            "Damaged files of stored runs, to be trained again": self.held.damaged,
        }
        lines += [f"{what}: {len(found):,}." for what, found in counts.items() if found]
        return "\n".join(lines)

    def _foreign_files(self) -> list[Path]:
        known = self.withdrawn.union(self.ties.values())
        return [path for path, ties in self.held.ties_by_file.items() if known.isdisjoint(ties)]

    def train(self) -> None:
        self.feature_sets = self.engine.prepared(self.feature_sets, self._unfinished())
        self._take_stock()
        # Before anything changes, so that no interruption can leave an old report beside new runs.
        changed = self.held.written != self.record.model_dump(mode="json")
        if changed or self.missing or self._foreign_files():
            withdraw_report(self.folder)
        self.held.set_aside(self.withdrawn)
        self.record.write(self.folder)
        (self.folder / UNITS_FOLDER).mkdir(mode=0o700, exist_ok=True)

        self.engine.extract(self._unfinished())
        lacking = self._units([each for each in self._unfinished() if each.uncached()])
        failed = [(unit, "its features could not be extracted") for unit in lacking]
        units = self._units([each for each in self._unfinished() if not each.uncached()])
        faults = self.engine.run("Training", units, lambda unit: unit.store(self.folder))
        failed += [(unit, fault.cause) for unit, fault in faults if isinstance(unit, Unit)]
        failures = [each for each in self.record.failures if each.run not in self.asked]
        failures += [Failure(run=run, cause=cause) for unit, cause in failed for run in unit.runs()]
        if failures != self.record.failures:
            self.record.failures = failures
            self.record.write(self.folder)

    def advice_on_failures(self) -> str | None:
        failed = [failure.run for failure in self.record.failures]
        if not failed:
            return None
        advice, in_halves = [], sum(run.in_half for run in failed)
        if main := len(failed) - in_halves:
            advice.append(f"Runs that failed: {main}. The column `cause` says why.")
        if in_halves:
            advice.append(f"Runs in halves that failed: {in_halves}. {STUDY_FILE} says why.")
        if self.asked.intersection(failed):
            advice.append("Run the same command again to retry them.")
        if names := ",".join(dict.fromkeys(r.architecture for r in failed if r not in self.asked)):
            advice.append(
                f"Earlier failures of {names} stay in the tables. Ask for those runs again to "
                f"retry them, or take the architecture out with --remove {names}."
            )
        return " ".join(advice)


def _in_precision(feature_sets: list[FeatureSet], arithmetic: Arithmetic) -> list[FeatureSet]:
    return [replace(each, precision=arithmetic.extraction_precision) for each in feature_sets]


def forecast_sweep(study: Study, revision: Revision) -> str:
    return _Sweep(study, revision, Engine(study, dry_run=True)).forecast()


def run_sweep(study: Study, revision: Revision, *, with_report: bool = True) -> Outcome:
    with stoppable(), claimed(study.folder):
        engine = Engine(study, dry_run=False)
        with closing(engine.pool):
            sweep = _Sweep(study, revision, engine)
            tell(sweep.forecast())
            sweep.train()
        results, summary = read_sweep(study.folder), None
        write_tables(results, study.folder)
        if with_report and (results.runs["status"] != "failed").any():
            from depool_stats.reporting.api import report

            withdraw_report(study.folder)  # which keeps edited exports out of the new one's way
            summary = str(report(results, out=study.folder))
        return Outcome(results, summary, sweep.advice_on_failures())


def run_extraction(study: Study, *, dry_run: bool = False) -> Path:
    engine = Engine(study, dry_run=dry_run)
    with stoppable(), closing(engine.pool):
        found = feature_sets_of(study, corpora_of(study, engine.cache), engine.cache, {})
        feature_sets = _in_precision(found, engine.resolve(found, None))
        needs = "\n".join(describe_corpora(feature_sets) + describe_needs(feature_sets, []))
        if dry_run:
            say(needs)
        else:
            tell(needs)
            if faults := engine.extract(engine.prepared(feature_sets, feature_sets)):
                failed = "".join(f"\n  - {task}: {fault.cause}" for task, fault in faults)
                raise OperationError(f"The rest is in the cache, but these failed:{failed}")
    return engine.cache.root
