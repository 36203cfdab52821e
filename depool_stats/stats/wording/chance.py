"""What must be said first, where no system is shown to beat chance."""

import numpy as np

from depool_stats.stats.uncertainty.contrasts import AgainstChance
from depool_stats.text import number


def chance_warning(found: AgainstChance | None) -> str:
    """Empty if some system beats chance, or that cannot be tested."""
    if found is None or "better" in found.verdict:
        return ""
    scores = found.grid.scores
    best = np.argmax(np.where(found.grid.never_finished, -np.inf, found.difference))
    mean = number(scores.sign * (found.chance[best] + found.difference[best]))
    chance, label = number(scores.sign * found.chance[best]), scores.metric.label
    if found.suggests_more_classes:
        return (
            f"Every mean {label} is below two-class chance ({chance}), so nothing is shown to "
            "beat chance unless there are more classes."
        )
    condition = ", if there are two classes" if found.assumes_two_classes else ""
    return (
        f"Nothing is shown to beat chance: the best mean {label} is {mean}, where chance is "
        f"{chance}{condition}."
    )
