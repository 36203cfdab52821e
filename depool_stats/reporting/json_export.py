"""The report's numbers as JSON."""

from dataclasses import fields, is_dataclass
from typing import Any

import pandas as pd
from pydantic_core import to_json

from depool_stats import __version__
from depool_stats.ledger import GENERATOR
from depool_stats.reporting.abridging import MOST_CONTRAST_ROWS, MOST_PAIR_ROWS, abridged
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import DISCLAIMER, Document
from depool_stats.reporting.privacy import provenance

FORMAT_VERSION = 1
_MODELS = ["ranking", "backbones", "survival", "plan", "collapse", "scores", "means", "unscored"]
_DIAGNOSTICS = ["diagnosis", "routing", "remedies", "optimism", "shortcuts", "layers"]
_PAIR_TABLES = dict.fromkeys(["ranking", "backbones", "survival"], ("pairs", MOST_PAIR_ROWS))
_PAIR_TABLES |= dict.fromkeys(["collapse", "scores"], ("contrasts", MOST_CONTRAST_ROWS))


def json_text(found: Analysis, document: Document) -> str:
    """A part that was left out is null, and so is a number that is unknown or infinite."""
    parts, cut = _parts(found)
    content = {
        "generator": f"{GENERATOR} {__version__}",
        "format_version": FORMAT_VERSION,
        "synthetic": document.synthetic,
        "notice": " ".join([*document.warnings, DISCLAIMER]),
        "design": document.design,
        "metric": found.metric,
        "selection": found.table.selection,
        "summary": {finding.label: finding.text for finding in document.findings},
        "left_out": {omission.title: omission.reason for omission in document.omissions},
        "notes": found.results.notes,
        "abridged": cut,
        **parts,
        "provenance": provenance(found.results.study) if found.results.study else None,
    }
    return _encoded(content) + "\n"


def _parts(found: Analysis) -> tuple[dict[str, Any], dict[str, int]]:
    """The results by name, and how many rows each table had that is cut or left out."""
    parts = {name: _fields(getattr(found, name)) for name in _MODELS + _DIAGNOSTICS}
    cut = {}
    for name, (key, most) in _PAIR_TABLES.items():
        if parts[name] is not None:
            whole = parts[name][key]
            parts[name][key] = abridged(whole, found.ranking, found.backbones, most=most)
            if len(parts[name][key]) < len(whole):
                cut[f"{name}.{key}"] = len(whole)
    if found.survival is not None:
        rows = len(parts["survival"].pop("changed"))
        fits = rows <= MOST_PAIR_ROWS
        parts["survival"]["changed_pairs"] = found.survival.changed_pairs if fits else None
        if not fits:
            cut["survival.changed_pairs"] = rows
    return parts, cut


def _fields(value: Any) -> Any:
    """A dataclass or named tuple as a dictionary; anything else as it is."""
    if is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in fields(value)}
    return value._asdict() if isinstance(value, tuple) and hasattr(value, "_asdict") else value


def _encoded(value: Any, indent: str = "") -> str:
    """Indented, but with each row of a table on one line, which saves a third of the size."""
    value, inner = _fields(value), f"{indent} "
    if isinstance(value, dict) and value:
        lines = [f"{_line(str(name))}: {_encoded(item, inner)}" for name, item in value.items()]
        opening, closing = "{}"
    elif isinstance(value, pd.DataFrame) and len(value):
        names, rows = list(value.columns), value.itertuples(index=False, name=None)
        lines = [_line(dict(zip(names, row, strict=True))) for row in rows]
        opening, closing = "[]"
    else:
        return _line(value)
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"


def _line(value: Any) -> str:
    return to_json(value, inf_nan_mode="null", fallback=_built_in).decode()


def _built_in(value: Any) -> Any:
    """NumPy's and pandas' values as Python's own."""
    if isinstance(value, pd.DataFrame):
        return value.to_dict("records")
    return None if value is pd.NA else value.tolist()
