"""Does each order hold with other seeds, speakers, backbones and corpora, and other choices?"""

from depool_stats.stats.survival.result import Survival
from depool_stats.stats.survival.variations import survival

__all__ = ["Survival", "survival"]
