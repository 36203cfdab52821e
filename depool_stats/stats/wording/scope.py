"""What a verdict covers, in words."""

from depool_stats.stats.uncertainty.scope import Reach, Scope
from depool_stats.text import listed

TEST_SELECTED = (
    "The epochs were chosen on the test speakers, which rewards instability, so the order is "
    "descriptive and there is no verdict."
)
LEAKED = (
    "Speakers of one group, such as a person's visits, both trained and were tested, so the scores "
    "are too high and there is no verdict."
)
UNMEASURED = "One run cannot show how runs vary, so there is no verdict. Train more seeds."
INDEPENDENT_RUNS = "these runs only"
THIS_SEED = "this seed only, if its runs are independent"


def covers(scope: Scope) -> str:
    """The scope as a phrase that can follow "holds for"."""
    fixed = []
    if scope.strata > 1 and scope.reach != Reach.STRATA:
        fixed.append(f"these {scope.strata} {scope.stratum}s")
    if scope.corpora > 1 and scope.reach != Reach.CORPORA:
        fixed.append(f"these {scope.corpora} corpora")
    parts = [_drawn_afresh(scope)]
    if fixed:
        parts.append(f"averaged over {listed(fixed)}")
    if scope.unseen_collapse is not None:
        parts.append("for runs that train as these did")
    return ", ".join(parts)


def risk(alpha: float) -> str:
    return f"{100 * alpha:g}%"


def confidence(alpha: float) -> str:
    return f"{100 * (1 - alpha):g}%"


def _drawn_afresh(scope: Scope) -> str:
    people = "speakers" if scope.predicted else "samples"
    match scope.reach:
        case Reach.CORPORA:
            return f"other seeds, speakers and corpora like these {scope.corpora}"
        case Reach.STRATA:
            return (
                f"other {scope.stratum}s like these {scope.strata}, with these speakers and seeds"
            )
        case Reach.SPEAKERS:
            return "other seeds and speakers"
        case Reach.TEST_SPEAKERS:
            return f"other seeds and test {people}, with these training {people}"
    if scope.resplit:
        return "other seeds and splits of these speakers"
    return "other seeds on these test sets" if scope.corpora > 1 else "other seeds on this test set"
