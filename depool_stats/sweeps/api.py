"""`sweep` and `extract`, for Python."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from depool_stats.console import tell
from depool_stats.results.bundle import Results
from depool_stats.sweeps.driver import run_extraction, run_sweep
from depool_stats.sweeps.storage.revision import Revision
from depool_stats.sweeps.study import Study, make_study

PathName = str | PathLike[str]
Corpora = PathName | Sequence[PathName]


def sweep(
    *corpora: Corpora,
    config: PathName | None = None,
    report: bool = True,
    redo: str | Sequence[str] = (),
    remove: str | Sequence[str] = (),
    **settings: Any,
) -> Results:
    """Train every missing run of a study, write its folder and report, and return its tables.

    With no corpus, the synthetic demo runs. `settings` are the fields of `Study`, and override the
    study file `config`. A run that kept failing has the status `failed` in `.runs`; calling again
    retries it.

    `redo` names architectures to train afresh, and `remove` those to take out of the folder's
    tables. The runs that they had are set aside, not deleted.
    """
    study = _study(corpora, config, settings)
    outcome = run_sweep(study, Revision.of(redo, remove), with_report=report)
    if outcome.failures:
        tell(outcome.failures)
    return outcome.results


def extract(*corpora: Corpora, config: PathName | None = None, **settings: Any) -> Path:
    """Fill the feature cache, and return its folder."""
    return run_extraction(_study(corpora, config, settings))


def _study(corpora: Sequence[Corpora], config: PathName | None, settings: dict[str, Any]) -> Study:
    paths = [p for each in corpora for p in (each if isinstance(each, list | tuple) else [each])]
    return make_study(config, {"corpora": [p for p in paths if p is not None] or None, **settings})
