"""Which of a backbone's layers the runs learned to use, and how much that varies by seed."""

from dataclasses import dataclass

import pandas as pd

from depool_stats.errors import InputError
from depool_stats.results.bundle import Results

_FEATURES = ["corpus", "backbone"]


@dataclass(frozen=True)
class LayerWeights:
    """`layers` has each layer's mean weight, its deviation over seeds, and its feature scale.

    `backbones` has the heaviest layer, and the share of runs in which that layer is the heaviest.
    """

    layers: pd.DataFrame
    backbones: pd.DataFrame


def layer_weights(results: Results) -> LayerWeights:
    if results.layer_weights is None:
        raise InputError("Only a sweep stores its layer weights.")
    weights = results.layer_weights.dropna(subset="weight")
    weights = weights[weights.groupby(_FEATURES)["layer"].transform("nunique") > 1]
    if weights.empty:
        raise InputError("No finished run had more than one layer to weigh.")
    # Within an architecture, so that differences between architectures do not count as noise.
    cells = weights.groupby([*_FEATURES, "layer", "architecture"], sort=False)
    layers = (
        cells["weight"]
        .agg(weight="mean", seed_deviation="var")
        .groupby([*_FEATURES, "layer"], sort=False)
        .mean()
        .reset_index()
    )
    layers["seed_deviation"] **= 0.5
    if results.feature_scales is not None:
        layers = layers.merge(results.feature_scales, on=[*_FEATURES, "layer"], how="left")
    return LayerWeights(layers, _heaviest(weights, layers))


def _heaviest(weights: pd.DataFrame, layers: pd.DataFrame) -> pd.DataFrame:
    by_backbone = layers.groupby(_FEATURES, sort=False)["weight"]
    table = layers.loc[by_backbone.idxmax(), [*_FEATURES, "layer", "weight", "seed_deviation"]]
    table["layers"] = by_backbone.size().to_numpy()
    by_run = weights.groupby([*_FEATURES, "architecture", "seed"])["weight"]
    peaks = weights.loc[by_run.idxmax()].merge(table, on=_FEATURES, suffixes=("_of_run", ""))
    peaks["agreement"] = peaks["layer_of_run"] == peaks["layer"]
    agreement = peaks.groupby(_FEATURES)["agreement"].mean().reset_index()
    return table.merge(agreement, on=_FEATURES)
