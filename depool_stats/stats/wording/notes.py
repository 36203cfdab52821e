"""Notes on a result: what kind each is, for code, and its sentence, for readers."""

from enum import Enum
from typing import Self


class Remark(Enum):
    ONE_CLASS = "{count} runs tested one class only, and are left out."
    RELATIVE = "Each run is scored by the share of its corpus's runs that it beats."
    UNLIKE_SCALES = f"The scale of {{name}} differs between corpora. {RELATIVE}"
    DIVERGED = "Diverged, and scored as {penalty}: {tally}."
    FAILED = "Failed or without a score, and scored as {penalty}: {tally}."
    NEVER_FINISHED = "{systems} never finished a run, and penalties alone give no verdict."
    MISSING = "Missing, against the system with the most runs: {tally}."
    FAILURES_MATTER = (
        "Leaving failed runs out instead changes the order or the verdict of {pairs}; a verdict is "
        "given only where it holds both ways."
    )
    FAILURES_HARMLESS = "Leaving failed runs out instead changes no order and no verdict."
    MISSING_MATTER = "Missing runs are left out. Scoring them as failures instead reverses {pairs}."
    MISSING_HARMLESS = "Missing runs are left out. Scoring them as failures changes no order."
    NOT_RUN = "Not run at all, and given no score: {tally}. Each pair is compared on what both ran."
    COMMON_MEANS = "The means are over what all of them ran, which leaves out {left_out}."
    OWN_MEANS = "Each mean is over what that system ran, so compare by the pairs, not the means."
    WHOLES = "Systems with no {stratum} in common are compared as wholes, each with its own."
    CELLS_TO_RUN = "To compare them on the same cells, run {cells}."
    SHARED_SPEAKERS = (
        "{corpora} share speakers, who count once. If they are different people with the same "
        "names and labels, rename them."
    )
    POOLED_FOLDS = (
        "Every run tests the same speakers and no split is named, so the intervals allow for "
        "pooled cross-validation. If they are a held-out test set, a split column narrows them."
    )
    NO_HALVES = (
        "Without runs in disjoint halves of the data, nothing shows what other training data "
        "would do, so the verdicts are for models trained on these."
    )
    FEW_RUNS = "So few runs cannot rule out that up to {rate} of a system's runs would collapse."
    OVER_CORPORA = "With {count} corpora, the verdicts are about other corpora like them."
    COULD_BE_NARROWER = "To ask about these corpora alone, add --over {over}."
    COULD_BE_OVER_CORPORA = (
        "The verdicts are about these {count} corpora. To ask about others, add --over corpora."
    )
    # Of plans.
    PLANNED_FOR = "The figures are for {pair}, and a verdict that covers {covers}."
    PLANNED_OBSERVED = (
        "The metric has no default margin, so this plans for a difference as large as now."
    )
    NOTHING_LEARNT = "Nothing is shown to beat chance yet, so there may be no difference to find."
    SMALL_STUDY = (
        "This study is small: the true variance could be {times:.0f} times the measured one, and "
        "the needs with it. Plan again when there are more runs."
    )
    CANNOT_GROW = "To plan for speakers, give per-speaker predictions or several splits."
    BETTER_MODELS = "More speakers also train better models, which can change the difference."
    ROTATE = "Rotating folds would test every speaker without recruiting any."
    ASSUMED_SEED_NOISE = (
        "No split was trained twice, so half the noise is assumed to be the seed's."
    )
    # Of the models of collapse and of scores.
    NOT_REPEATED = "Too few cells have two finished runs, so nothing is tested. Run more seeds."
    NOT_TESTED = "The {factor} is not tested: its levels share too few repeated cells."
    TOO_MANY_LEVELS = "The {factor} is not tested: it has over {most:,} levels."
    ALL_ALIKE = "All runs ended alike, so there is nothing to model or test."
    SAME_SCORE = "Every run has the same score, so there is no variance to share."
    NO_MIXED_MODEL = "The mixed model is left out: {reason}."
    COLLAPSE_UNKNOWN = "There is no collapsed column, so every run with a score counts as working."


class Note(str):
    """A sentence that knows its kind, so that no code has to read it."""

    kind: Remark

    @classmethod
    def of(cls, kind: Remark, **facts: object) -> Self:
        note = cls(kind.value.format(**facts))
        note.kind = kind
        return note
