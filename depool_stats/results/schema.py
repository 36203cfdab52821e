"""The columns of the results tables."""

from typing import Literal

from depool_stats.metrics.definitions import METRICS

RUN_KEY = ["corpus", "backbone", "architecture", "seed", "split"]

Status = Literal["ok", "diverged", "failed"]

RUN_COLUMNS = [
    *RUN_KEY,
    "status",
    "epoch",  # counted from 1
    *METRICS,
    "collapsed",
    "collapsed_held_out",  # over validation and test speakers together
    "train_speakers",
    "test_speakers",
    "selection",  # whose scores chose the epoch, so that a copied table still says it
    "cause",  # why a run diverged or failed
]
WHOLE_COLUMNS = ["epoch", "collapsed", "collapsed_held_out"]  # whole numbers, or empty
# A run that diverged or failed keeps its rows, with no probability, so that it stays counted.
# Where speakers are grouped, `group` follows `speaker`.
PREDICTION_COLUMNS = [*RUN_KEY, "speaker", "label", "probability", "threshold", "selection"]
HALF_PREDICTION_COLUMNS = [*PREDICTION_COLUMNS, "draw", "half", "fold"]  # fold: test or validation

TRACES = [
    "train_loss",
    "gradient_norm",  # at the epoch's first step
    "dead_units",  # share of the classifier's hidden units that no held-out speaker activates
    # Entropy of the attention over clips, or of NetVLAD's cluster use, from 0 (all on one) to
    # 1 (uniform); averaged over held-out speakers. Empty where an architecture has no routing.
    "routing_entropy",
]
EPOCH_COLUMNS = [
    *RUN_KEY,
    "epoch",
    *TRACES,
    "spread",  # standard deviation of the held-out speakers' probabilities
    "validation_loss",
    *(f"validation_{name}" for name in [*METRICS, "collapsed"]),  # empty under `paper`
    *(f"test_{name}" for name in [*METRICS, "collapsed"]),
]
LAYER_WEIGHT_COLUMNS = [*RUN_KEY, "layer", "weight"]
# Over all clips: the root mean square of a layer, of its mean vector, and of what is left.
FEATURE_SCALE_COLUMNS = ["corpus", "backbone", "layer", "rms", "offset", "deviation"]
# The role is train, validation or test; the seeds that use the split are parted by spaces.
SPLIT_COLUMNS = ["corpus", "speaker", "split", "role", "seeds"]

COLUMNS = {
    "runs": RUN_COLUMNS,
    "predictions": PREDICTION_COLUMNS,
    "validation_predictions": PREDICTION_COLUMNS,
    "second_predictions": PREDICTION_COLUMNS,
    "half_predictions": HALF_PREDICTION_COLUMNS,
    "epochs": EPOCH_COLUMNS,
    "layer_weights": LAYER_WEIGHT_COLUMNS,
}
