"""depool-stats tells whether a ranking of architectures is real."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from depool_stats.errors import InputError

if TYPE_CHECKING:
    from depool_stats.evaluation.api import evaluate as evaluate
    from depool_stats.reporting.api import report as report
    from depool_stats.results.bundle import Results as Results
    from depool_stats.results.sources import load_results as load_results
    from depool_stats.results.sources import read_results as read_results
    from depool_stats.stats.comparison import compare as compare
    from depool_stats.stats.effects.collapse import collapse_model as collapse_model
    from depool_stats.stats.effects.scores import score_model as score_model
    from depool_stats.stats.power.plan import plan as plan
    from depool_stats.stats.ranking.ranks import rank as rank
    from depool_stats.sweeps.api import extract as extract
    from depool_stats.sweeps.api import sweep as sweep

__version__ = "0.1.0"

# Imported on first use, so that `--help` and the statistics never wait for torch.
_HOMES = {
    "Results": "results.bundle",
    "collapse_model": "stats.effects.collapse",
    "compare": "stats.comparison",
    "evaluate": "evaluation.api",
    "extract": "sweeps.api",
    "load_results": "results.sources",
    "plan": "stats.power.plan",
    "rank": "stats.ranking.ranks",
    "read_results": "results.sources",
    "report": "reporting.api",
    "score_model": "stats.effects.scores",
    "sweep": "sweeps.api",
}
__all__ = ["InputError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'depool_stats' has no attribute {name!r}")
    return getattr(import_module(f"depool_stats.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
