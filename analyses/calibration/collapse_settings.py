"""The settings of the collapse and score study. Unless one says otherwise it has 720 runs:
2 corpora of 52 speakers, 6 backbones, 6 architectures and 10 seeds on rotating folds.
"""

from dataclasses import replace

from analyses.calibration.collapse_grids import Planted
from analyses.calibration.collapse_learners import Learners

_USUAL = Planted(backbone_sd=1.0, corpus_sd=0.4, split_sd=0.7)
_ROUGH = replace(_USUAL, architecture_split_sd=1.0, backbone_split_sd=0.5)
_ONE_CELL_EACH = {"backbones": 1, "corpora": 1}

SETTINGS: dict[str, Planted | Learners] = {
    "split": _USUAL,
    "architecture × split 0.25": replace(_USUAL, architecture_split_sd=0.25),
    "architecture × split 0.5": replace(_USUAL, architecture_split_sd=0.5),
    "architecture × split 1": _ROUGH,
    "from speakers": replace(_ROUGH, backbone_sd=0.0, from_test=1 / 3, from_training=1 / 3),
    "one unstable architecture": Planted(baseline=0.0, architecture_split_sd=(0,) * 5 + (2,)),
    "pairing": replace(_USUAL, pairing_sd=0.8, architecture_split_sd=0.5, seed_sd=0.3),
    "rare": replace(_ROUGH, baseline=-5.0),
    "a fifth missing": replace(_ROUGH, missing=0.2),
    "3 seeds": replace(_ROUGH, seeds=3),
    "1 seed": replace(_USUAL, seeds=1),  # as in the paper: nothing is tested
    "one split": replace(_ROUGH, rotating=False),
    "2 architectures, 1 backbone": replace(_ROUGH, architectures=2, **_ONE_CELL_EACH),
    "8 corpora": Planted(
        corpora=8, backbones=1, corpus_sd=1.0, architecture_corpus_sd=1.0, split_sd=0.5
    ),
    "means": Learners("means", 8.0),
    "descent": Learners("descent", 4.0),
    "means, rare, 122 speakers": Learners("means", 2.0, speakers=122, backbones=3),
    "descent, 1 backbone": Learners("descent", 4.0, **_ONE_CELL_EACH),
    "means, 50 seeds": Learners("means", 8.0, seeds=50, backbones=2, corpora=1),
    "descent, 3 seeds": Learners("descent", 4.0, seeds=3, architectures=2),
    # Beyond the allowance for reused speakers, to show what it costs when that is wrong.
    "all from training speakers": replace(_ROUGH, backbone_sd=0.0, from_training=1.0),
}
BEYOND_ASSUMPTIONS = ["all from training speakers"]
WITH_MIXED_MODELS = [
    *("from speakers", "pairing", "rare", "3 seeds", "1 seed", "one split"),
    *("2 architectures, 1 backbone", "8 corpora", "means"),
]
WITH_TESTS = [name for name in SETTINGS if name != "1 seed"]
