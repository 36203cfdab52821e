"""Several sweeps, or sweeps and tables, as one set of results."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from depool_stats.errors import InputError
from depool_stats.models.specification import Recipe
from depool_stats.results.bundle import Results
from depool_stats.results.importing.groups import with_whole_groups
from depool_stats.results.importing.identity import one_row_a_run
from depool_stats.results.importing.sheet import Sheet
from depool_stats.results.importing.tables import refuse_unlike_keys
from depool_stats.results.schema import RUN_KEY
from depool_stats.splits import Design

_TABLE_KEYS = {
    "predictions": [*RUN_KEY, "speaker"],
    "validation_predictions": [*RUN_KEY, "speaker"],
    "second_predictions": [*RUN_KEY, "speaker"],
    "half_predictions": [*RUN_KEY, "speaker"],
    "epochs": [*RUN_KEY, "epoch"],
    "layer_weights": [*RUN_KEY, "layer"],
    "feature_scales": ["corpus", "backbone", "layer"],
    "speakers": ["corpus", "speaker"],
    "splits": ["corpus", "speaker", "split"],
}


def merge(parts: Mapping[str, Results]) -> Results:
    """A table beside the runs is kept only if every part has it."""
    if any("backbone" in part.runs for part in parts.values()):
        parts = {name: _completed(part, "backbone", "none") for name, part in parts.items()}
    corpora = {corpus for part in parts.values() for corpus in part.runs.get("corpus", ())}
    if len(corpora) == 1:
        parts = {name: _completed(part, "corpus", *corpora) for name, part in parts.items()}
    refuse_unlike_keys({name: list(part.runs.columns) for name, part in parts.items()})
    _refuse_unlike_studies(parts)
    everything = list(parts.values())
    notes = [note for part in everything for note in part.notes]
    tables = {}
    for name, key in _TABLE_KEYS.items():
        frames = [getattr(part, name) for part in everything]
        if all(frame is not None for frame in frames):
            joined = _join(frames)
            tables[name] = joined.drop_duplicates(
                [c for c in key if c in joined], ignore_index=True
            )
        elif name == "predictions" and any(frame is not None for frame in frames):
            notes.append("Only some sources have predictions, so none are used.")
    if "predictions" in tables:
        tables["predictions"] = with_whole_groups(tables["predictions"])
    runs = _join([part.runs for part in everything])
    sheet = Sheet("", runs, roles={role: role for role in RUN_KEY if role in runs}, notes=notes)
    one_row_a_run(sheet, anonymous=True)
    metrics = {(part.metric, part.higher_is_better) for part in everything}
    metric, higher_is_better = metrics.pop() if len(metrics) == 1 else (None, None)
    references = {part.against for part in everything if part.study}
    notes.append(f"Joined from {len(parts)} sources, whose settings may differ.")
    return Results(
        runs=sheet.cells.reset_index(drop=True),
        design=_common_design([part.design for part in everything]),
        unfinished=tuple(each for part in everything for each in part.unfinished),
        metric=metric,
        higher_is_better=higher_is_better,
        against=references.pop() if len(references) == 1 else None,
        synthetic=any(part.synthetic for part in everything),
        notes=list(dict.fromkeys(notes)),
        **tables,
    )


def _completed(part: Results, role: str, name: str) -> Results:
    """A baseline's table may have no backbone, or leave out the only corpus."""
    if role in part.runs:
        return part
    if part.predictions is not None:
        part = replace(part, predictions=part.predictions.assign(**{role: name}))
    note = f"Runs that name no {role} are listed under {name!r}."
    return replace(part, runs=part.runs.assign(**{role: name}), notes=[*part.notes, note])


def _common_design(designs: list[Design]) -> Design:
    """What holds for all. One part whose test speakers chose the epochs taints the whole."""
    if len(set(designs)) == 1:
        return designs[0]
    leaked = any(design.leaked for design in designs)
    if any(design.chosen_on_test for design in designs):
        return Design("test", leaked=leaked)
    on_validation = all(design.selection == "validation" for design in designs)
    return Design("validation" if on_validation else "unknown", leaked=leaked)


def _join(frames: list[pd.DataFrame]) -> pd.DataFrame:
    joined = pd.concat(frames, ignore_index=True)
    mixed = [role for role in RUN_KEY if role in joined and joined[role].dtype == object]
    return joined.astype(dict.fromkeys(mixed, str))


def _refuse_unlike_studies(parts: Mapping[str, Results]) -> None:
    """Runs are paired by the names of corpus and split, so a name must mean one thing."""
    seen: dict[object, tuple[str, object]] = {}
    for source, part in parts.items():
        facts: dict[str, object] = {}
        if part.study:
            settings = part.study.settings
            facts["the protocol"] = settings.protocol
            training = settings.model_dump(include={*Recipe.model_fields, "metric"})
            for architecture in settings.architectures:
                facts[f"how {architecture.name} was trained"] = (architecture, training)
            for name, backbone in part.study.backbones.items():
                facts[f"the weights of {name}"] = backbone.revision
            for name, corpus in part.study.corpora.items():
                facts[f"the speakers of {name}"] = corpus.digest
        if part.splits is not None:
            for (corpus, split), rows in part.splits.groupby(["corpus", "split"]):
                who = frozenset(zip(rows["speaker"], rows["role"], strict=True))
                facts[f"split {split} of {corpus}"] = who
        for what, fact in facts.items():
            other, known = seen.setdefault(what, (source, fact))
            if known != fact:
                raise InputError(f"{other} and {source} differ in {what}. Report on each alone.")
