"""Keeping local paths and control characters out of a report, which is made to be shared."""

import re
from collections import Counter
from dataclasses import fields, replace
from typing import Any

import pandas as pd

from depool_stats.console import one_line
from depool_stats.results.bundle import Results
from depool_stats.results.record import StudyRecord
from depool_stats.results.schema import RUN_KEY

# Only a path from the root, a home or a drive: "facebook/wav2vec2" is a name.
_START = r"(?:[A-Za-z]:[\\/]|~?/|\.\.?[\\/]|\\\\|file://)"
_WHOLE_PATH = re.compile(rf"{_START}.*?([^\\/]+)[\\/]*")
_PATH_IN_TEXT = re.compile(rf"(?<![^\s='\"(]){_START}(?:[^\s\\/]+[\\/])+")
_ARCHITECTURE = {"name", "pooling", "normalisation", "learning_rate", "threshold", "variant_of"}
_SETTINGS = "epochs batch_size weight_decay sizes device precision extraction_precision seeds"
_SETTINGS += " backbones protocol custom_splits metric against halvings"
_CORPUS = ["digest", "speakers", "positives", "backbones"]
# What may be shown of a study's record. A field that the record gains stays out until named here.
_SHOWN: Any = {
    "depool_stats": True,
    "settings": dict.fromkeys(_SETTINGS.split(), True)
    | {"architectures": {"__all__": _ARCHITECTURE}},
    "corpora": {"__all__": dict.fromkeys(_CORPUS, True) | {"corrections": {"__all__": {"kind"}}}},
    "backbones": {"__all__": {"checkpoint", "revision"}},
    "libraries": True,
    "hardware": {"cpu", "cores", "gpus", "gpu_bytes", "bfloat16"},
}


def public(text: str) -> str:
    """The text on one line, with each path cut down to its last part."""
    text = one_line(text)
    whole = _WHOLE_PATH.fullmatch(text)
    return whole[1] if whole else _PATH_IN_TEXT.sub("", text)


def public_names(results: Results) -> dict[str, str]:
    """A replacement for each name that needs one. Names that differ still differ."""
    columns = [results.runs[column].unique() for column in RUN_KEY if column in results.runs]
    if study := results.study:  # which also names what has not been run yet
        architectures = [each.name for each in study.settings.architectures]
        columns += [study.corpora, study.settings.backbones, architectures]
    names = sorted({name for column in columns for name in column if isinstance(name, str)})
    taken, renamed = {name for name in names if public(name) == name}, {}
    for name in names:
        if (short := public(name)) != name:
            candidates = (f"{short} ({n})" if n > 1 else short for n in range(1, len(names) + 2))
            renamed[name] = next(free for free in candidates if free not in taken)
            taken.add(renamed[name])
    return renamed


def shareable(results: Results, renamed: dict[str, str]) -> Results:
    """The same results under their public names. `study` keeps only what may be shown."""
    tables = {field.name: getattr(results, field.name) for field in fields(results)}
    tables = {
        name: table.assign(**{c: _renamed(table[c], renamed) for c in RUN_KEY if c in table})
        for name, table in tables.items()
        if isinstance(table, pd.DataFrame) and renamed
    }
    study = results.study and _public_study(results.study, renamed)
    notes, against = list(map(public, results.notes)), results.against
    against = against and renamed.get(against, against)
    return replace(results, **tables, study=study, notes=notes, against=against)


def _public_study(study: StudyRecord, renamed: dict[str, str]) -> StudyRecord:
    """The record with no path, no module's source and no word on who was corrected."""

    def clean(value: Any) -> Any:
        if isinstance(value, dict):
            return {clean(name): clean(item) for name, item in value.items()}
        if isinstance(value, list):
            return [clean(item) for item in value]
        return renamed.get(value) or public(value) if isinstance(value, str) else value

    content = study.model_dump(include=_SHOWN)
    for corpus in content["corpora"].values():
        for correction in corpus["corrections"]:
            correction.update(speaker=None, detail="")
    return StudyRecord.model_validate(clean(content))


def provenance(study: StudyRecord) -> dict[str, Any]:
    """A public record as `report.json` has it, with the corrections counted by kind."""
    content = study.model_dump(include=_SHOWN)
    for corpus in content["corpora"].values():
        corpus["corrections"] = Counter(each["kind"] for each in corpus["corrections"])
    return content


def _renamed(column: pd.Series, renamed: dict[str, str]) -> pd.Series:
    return column.astype(object).replace(renamed) if column.isin(renamed).any() else column


def corrected_speakers(results: Results) -> list[str]:
    """The ids that the corrections name, which include people who were left out."""
    corpora = results.study.corpora.values() if results.study else []
    return [each.speaker for corpus in corpora for each in corpus.corrections if each.speaker]
