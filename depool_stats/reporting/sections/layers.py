"""The learned weights of each backbone's layers."""

import functools

import pandas as pd

from depool_stats.reporting import charts, tables
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Figure, Omission, Section
from depool_stats.text import percent

TITLE = "Layer weights"
_NEAR_UNIFORM = 0.25  # the heaviest layer's excess over an equal share


def section(found: Analysis) -> Section | Omission:
    if found.layers is None:
        return Omission(TITLE, found.reasons["layers"])
    layers, backbones = found.layers.layers, found.layers.backbones
    excess = (backbones["weight"] * backbones["layers"]).max() - 1
    text = f"The heaviest layer gets up to {percent(excess)} more than an equal share."
    if excess < _NEAR_UNIFORM:
        text += (
            " So the weights stay near their equal start, and say little about which layer is best."
        )
    text += " A layer counts by its weight times its scale, so weights alone do not rank layers."
    blocks: list[Block] = [text]
    panels = list(layers.groupby("backbone", sort=False))[: charts.MOST_PANELS]
    blocks += [_figure(number, *panel) for number, panel in enumerate(panels, 1)]
    keys = [*found.varying("corpus"), "backbone"]
    heaviest = {
        "Layers": tables.column(backbones["layers"], tables.whole),
        "Heaviest": tables.column(backbones["layer"], tables.whole),
        "Its weight": tables.column(backbones["weight"]),
        "Deviation over seeds": tables.column(backbones["seed_deviation"], tables.significant),
        "Runs that agree": tables.column(backbones["agreement"], percent),
    }
    each = {
        "Weight": tables.column(layers["weight"]),
        "Deviation over seeds": tables.column(layers["seed_deviation"], tables.significant),
    }
    for column, head in {"rms": "Scale", "offset": "Offset", "deviation": "Variation"}.items():
        if column in layers:
            each[head] = tables.column(layers[column], tables.significant)
    caption = (
        "The layer with the largest mean weight, counted from 0, and the share of runs in which it "
        "is the heaviest."
    )
    blocks.append(tables.build("heaviest-layers", caption, backbones, backbones[keys], heaviest))
    caption = (
        "Each layer's weight and features. The scale is their root mean square, the offset that of "
        "their mean, and the variation that of the rest."
    )
    labels = layers[[*keys, "layer"]]
    blocks.append(tables.build("layers", caption, layers, labels, each, folded=True))
    return Section("layers", TITLE, blocks)


def _figure(number: int, backbone: str, rows: pd.DataFrame) -> Figure:
    corpora = list(rows.groupby("corpus", sort=False))[: charts.MOST_CURVES]
    series = {
        str(corpus): part[["layer", "weight", "seed_deviation"]].to_numpy(float)
        for corpus, part in corpora
    }
    band = ", with one standard deviation over seeds" if rows["seed_deviation"].count() else ""
    equal = 1 / rows["layer"].nunique()
    return Figure(
        f"layers-{number}",
        f"Mean learned weight of each layer of {backbone}{band}. The grey line is an equal share.",
        functools.partial(charts.curves, series, f"Layers of {backbone}", "Layer", "Weight", equal),
    )
