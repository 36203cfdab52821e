"""The settings of the ranking's calibration study."""

from dataclasses import dataclass, replace

from analyses.calibration.ranking_learners import Scenario


@dataclass(frozen=True)
class Setting:
    """Each is run twice: with equal architectures, and with the first one's signal at `lead`."""

    metric: str
    equal: Scenario
    lead: float
    predictions: bool = True

    @property
    def conditional(self) -> bool:
        """Whether the verdict, and so the truth, is only about one test set."""
        return not self.predictions and not self.equal.rotating

    @property
    def unequal(self) -> Scenario:
        return replace(self.equal, signals=(self.lead, *self.equal.signals[1:]))


def setting(metric, systems, speakers, seeds, signal, lead, predictions=True, **scenario):
    equal = Scenario((signal,) * systems, speakers, seeds, **scenario)
    return Setting(metric, equal, lead, predictions)


BA, F1, AUC = "balanced_accuracy", "f1", "auc"
SETTINGS = [
    # metric, architectures, speakers, seeds, signal, the leader's signal
    setting(BA, 2, 52, 10, 1.0, 2.3),
    setting(BA, 2, 122, 10, 1.0, 1.9),
    setting(AUC, 2, 52, 10, 1.0, 2.2),
    setting(AUC, 2, 122, 10, 0.0, 1.2, learner="means"),
    setting(F1, 2, 52, 10, 1.0, 2.6, learner="means"),
    setting(BA, 2, 122, 10, 1.0, 1.7, learner="neighbours"),
    setting(BA, 2, 52, 10, 1.0, 1.8, backbones=6),
    setting(F1, 2, 122, 10, 1.0, 2.8, collapse=0.1),
    setting(BA, 6, 52, 10, 0.0, 2.8),
    setting(AUC, 6, 122, 10, 1.0, 2.4),
    setting(F1, 6, 122, 10, 1.0, 2.8, learner="means"),
    setting(BA, 6, 122, 10, 1.0, 2.2, backbones=6, collapse=0.2, fragility=1.0),
    setting(BA, 2, 52, 3, 2.0, 4.0, collapse=1 / 3),
    setting(AUC, 6, 122, 3, 1.0, 3.0),
    setting(AUC, 2, 122, 50, 1.0, 1.8),
    setting(BA, 6, 52, 50, 0.0, 2.0, learner="means"),
    setting(AUC, 2, 52, 50, 0.0, 1.6, learner="means", seed_noise=0, validated=False),
    setting(F1, 2, 52, 50, 1.5, 3.0, backbones=6, collapse=0.25, fragility=1.0),
    setting(BA, 2, 52, 10, 1.0, 3.0, rotating=False),
    setting(AUC, 6, 122, 50, 1.0, 3.0, rotating=False),
    setting(F1, 2, 122, 3, 0.0, 3.0, rotating=False, learner="means"),
    setting(BA, 2, 52, 10, 1.0, 2.3, predictions=False),
    setting(AUC, 6, 122, 50, 0.0, 1.8, predictions=False, learner="means", seed_noise=0.3),
    # On one test set, only copies that see the same features are equally good.
    setting(BA, 6, 122, 10, 1.0, 2.0, predictions=False, rotating=False, overlap=1),
    setting(BA, 2, 122, 3, 2.0, 4.0, predictions=False, rotating=False, overlap=1, collapse=1 / 3),
    setting(BA, 6, 52, 10, 1.0, 2.6, corpora=5, corpus_spread=0.3),
]
