"""Which system is best, and how sure is that?"""

from depool_stats.stats.ranking.ranks import rank, rank_within
from depool_stats.stats.ranking.result import Ranking

__all__ = ["Ranking", "rank", "rank_within"]
