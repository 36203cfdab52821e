"""The learned weights of each backbone's layers."""

import functools

import pandas as pd

from depool_stats.reporting import cells, charts
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import Block, Figure, Omission, Paragraph, Section

TITLE = "Layer weights"
_NEAR_UNIFORM = 0.25  # the heaviest layer's excess over an equal share


def section(found: Analysis) -> Section | Omission:
    if found.layers is None:
        return Omission(TITLE, found.reasons["layers"])
    layers, backbones = found.layers.layers, found.layers.backbones
    excess = (backbones["weight"] * backbones["layers"]).max() - 1
    text = f"The heaviest layer gets up to {cells.percent(excess)} more than an equal share."
    if excess < _NEAR_UNIFORM:
        text += (
            " So the weights stay near their equal start, and say little about which layer is best."
        )
    text += " A layer counts by its weight times its scale, so weights alone do not rank layers."
    blocks: list[Block] = [Paragraph(text)]
    for number, (backbone, rows) in enumerate(layers.groupby("backbone", sort=False), 1):
        if number <= charts.MOST_PANELS:
            blocks.append(_figure(number, str(backbone), rows))
    keys = [*found.varying("corpus"), "backbone"]
    heaviest = {
        "Layers": cells.text(backbones["layers"], cells.whole),
        "Heaviest": cells.text(backbones["layer"], cells.whole),
        "Its weight": cells.text(backbones["weight"]),
        "Deviation over seeds": cells.text(backbones["seed_deviation"], cells.significant),
        "Runs that agree": cells.text(backbones["agreement"], cells.percent),
    }
    each = {
        "Weight": cells.text(layers["weight"]),
        "Deviation over seeds": cells.text(layers["seed_deviation"], cells.significant),
    }
    for column, head in {"rms": "Scale", "offset": "Offset", "deviation": "Variation"}.items():
        if column in layers:
            each[head] = cells.text(layers[column], cells.significant)
    blocks += [
        cells.table(
            "heaviest-layers",
            "The layer with the largest mean weight, counted from 0, and the share of runs in "
            "which it is the heaviest.",
            backbones,
            cells.names(backbones, keys),
            heaviest,
        ),
        cells.table(
            "layers",
            "Each layer's weight and features. The scale is their root mean square, the offset "
            "that of their mean, and the variation that of the rest.",
            layers,
            cells.names(layers, [*keys, "layer"]),
            each,
            folded=True,
        ),
    ]
    return Section("layers", TITLE, blocks)


def _figure(number: int, backbone: str, rows: pd.DataFrame) -> Figure:
    corpora = list(rows.groupby("corpus", sort=False))[: charts.MOST_CURVES]
    series = {
        str(corpus): part[["layer", "weight", "seed_deviation"]].to_numpy(float)
        for corpus, part in corpora
    }
    band = ", with one standard deviation over seeds" * bool(rows["seed_deviation"].notna().any())
    equal = 1 / rows["layer"].nunique()
    return Figure(
        f"layers-{number}",
        f"Mean learned weight of each layer of {backbone}{band}. The grey line is an equal share.",
        functools.partial(charts.curves, series, f"Layers of {backbone}", "Layer", "Weight", equal),
    )
