"""The opening summary's last lines: what the verdicts cover, what to beware of, what to run."""

from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.sections import optimism, shortcuts
from depool_stats.stats.ranking.result import Ranking
from depool_stats.stats.uncertainty.scope import Reach
from depool_stats.stats.wording.notes import Note, Remark
from depool_stats.text import counted, listed

_SCOPE_IN_SHORT = {
    Remark.NO_HALVES: "Without runs in disjoint halves, other training data are untested.",
    Remark.OVER_CORPORA: "That is the default for scores on many corpora.",
    Remark.COULD_BE_NARROWER: "--over narrows it.",
    Remark.COULD_BE_OVER_CORPORA: "--over corpora asks about other corpora.",
}
_CAUTIONS = [Remark.NOT_RUN, Remark.COMMON_MEANS, Remark.OWN_MEANS, Remark.WHOLES]
_CAUTIONS += [Remark.SHARED_SPEAKERS, Remark.NEVER_FINISHED]
_VARIANTS = {
    "constant": "standardised features or a lower learning rate",
    "threshold": "a threshold set on validation speakers",
    "no_signal": "standardised features or another learning rate",
}


def scope(ranking: Ranking) -> str:
    sentences = [f"Verdicts hold for {ranking.covers}."]
    sentences += [_SCOPE_IN_SHORT[note.kind] for note in _notes(ranking, *_SCOPE_IN_SHORT)]
    return " ".join([*sentences, *_notes(ranking, Remark.FEW_RUNS)])


def _notes(ranking: Ranking, *kinds: Remark) -> list[Note]:
    return [note for note in ranking.notes if isinstance(note, Note) and note.kind in kinds]


def cautions(found: Analysis) -> str:
    sentences = [str(each) for each in found.results.unfinished]
    counts = found.unscored[["diverged", "failed"]].sum()
    lost = [f"{counted(int(count), 'run')} {status}" for status, count in counts.items() if count]
    if lost:
        sentences.append(f"{listed(lost)}.")
    if found.ranking is not None:
        sentences += _of_ranking(found, found.ranking)
    if found.table.selection == "unknown":
        sentences.append(
            "Selection is unknown: if epochs or settings were chosen on the test data, no verdict "
            "holds."
        )
    if found.table.design.chosen_on_test and found.optimism is not None:
        gain = optimism.sentence(found, found.optimism, "f1")
        sentences.append(f"From choosing the epoch on the test speakers, {gain}")
    return " ".join(filter(None, [*sentences, shortcuts.warning(found)]))


def _of_ranking(found: Analysis, ranking: Ranking) -> list[str]:
    sentences: list[str] = [*_notes(ranking, *_CAUTIONS)]
    if ranking.depends_on_failures and not found.nothing_learnt:
        sentences.append("The order of some pairs depends on how failed runs count.")
    if ranking.relative:
        sentences.append(
            "The corpora's scales differ, so each run scores the share of its corpus's runs that "
            "it beats."
        )
    if found.other_metric:
        sentences.append(
            f"Ranking by {found.label} is exploratory: the study named another metric."
        )
    elif ranking.exploratory or (found.backbones and found.backbones.exploratory):
        fixed = found.table.against or "no reference"
        sentences.append(f"These comparisons are exploratory: the study named {fixed} beforehand.")
    return sentences


def next_steps(found: Analysis) -> str:
    ranking = found.ranking
    if found.results.unfinished or (found.results.study and found.unscored["failed"].any()):
        return "Run the sweep again: it adds only what is missing."
    if found.table.design.leaked:
        return "Sweep again into a new folder, which keeps each group on one side of every split."
    if found.table.design.chosen_on_test:
        how = " (--protocol crossval)" if found.results.study else ""
        return f"Choose epochs on validation speakers{how}, which allows a verdict."
    steps = [] if ranking is None else [_for_the_ranking(found, ranking)]
    diagnosis = found.diagnosis  # variants are a sweep's, so nobody else is sent to them
    if found.results.study and found.remedies is None and diagnosis and len(diagnosis.runs):
        cause = diagnosis.runs["cause"].value_counts().index[0]
        if cause in _VARIANTS:
            steps.append(f"Against collapse, try a variant with {_VARIANTS[cause]}.")
    return " ".join(filter(None, steps))


def _for_the_ranking(found: Analysis, ranking: Ranking) -> str:
    if ranking.never_finished:
        return f"Find out why every run of {listed(ranking.never_finished, 5)} failed."
    if not ranking.measured:
        return "Run ten seeds, so that there is a spread to measure."
    if found.nothing_learnt:
        return (
            "Check the labels and the features first: until an architecture beats chance, there "
            "may be no difference to find."
        )
    if cells := _notes(ranking, Remark.CELLS_TO_RUN):
        return cells[0]
    if len(ranking.table) == 1 and found.backbones is None:
        return "Add a second architecture to compare with."
    if found.plan and ranking.pairs["verdict"].eq("undecided").any():
        typical = " That is for a typical pair." if len(ranking.pairs) > 1 else ""
        return found.plan.headline + typical
    untested = _untested(found, ranking)
    return f"To claim more, test on other {listed(untested, last='or')}." if untested else ""


def _untested(found: Analysis, ranking: Ranking) -> list[str]:
    if found.survival is None:
        return []
    names = list(found.survival.variations.query("not tested")["variation"])
    if "corpora" not in names:  # new corpora bring new seeds and speakers
        names = [name for name in names if name == "backbones"]
    elif ranking.scope.reach == Reach.TEST_SPEAKERS:
        names.insert(0, "training speakers")
    return [name for name in names if name != "backbones" or found.names("backbone")]
