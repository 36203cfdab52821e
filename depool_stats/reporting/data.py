"""The report's numbers as JSON."""

import json
import math
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from depool_stats import __version__
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.destination import GENERATOR
from depool_stats.reporting.document import DISCLAIMER, SYNTHETIC, Document

FORMAT_VERSION = 1
_PARTS = [
    *("ranking", "backbones", "survival", "plan", "collapse", "scores", "means", "unscored"),
    *("diagnosis", "routing", "remedies", "optimism", "shortcuts", "layers", "provenance"),
]


def json_text(found: Analysis, document: Document) -> str:
    """A part that was left out is null, and so is a number that is unknown or infinite."""
    content = {
        "generator": f"{GENERATOR} {__version__}",
        "format_version": FORMAT_VERSION,
        "synthetic": document.synthetic,
        "notice": " ".join([*[SYNTHETIC] * document.synthetic, DISCLAIMER]),
        "design": document.design,
        "metric": found.metric,
        "selection": found.table.selection,
        "summary": {finding.label: finding.text for finding in document.findings},
        "left_out": {omission.title: omission.reason for omission in document.omissions},
        "notes": found.results.notes,
        **{name: getattr(found, name) for name in _PARTS},
    }
    return json.dumps(_plain(content), ensure_ascii=False, allow_nan=False, indent=1) + "\n"


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, str | int):
        return value
    if isinstance(value, pd.DataFrame):
        value = value.to_dict("records")
    elif is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value)}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    return None if pd.isna(value) else value
