"""A methods paragraph to paste, and where the results came from."""

from collections import Counter

import pandas as pd

from depool_stats import __version__
from depool_stats.models.specification import Architecture
from depool_stats.reporting import tables
from depool_stats.reporting.analysis import Analysis
from depool_stats.reporting.document import SYNTHETIC, Block, Points, Section, Table
from depool_stats.results.record import StudyRecord
from depool_stats.splits import PASSES_PER_DRAW
from depool_stats.stats.ranking.result import Ranking
from depool_stats.stats.wording.notes import Note, Remark
from depool_stats.stats.wording.scope import LEAKED
from depool_stats.text import counted, listed

TITLE = "Methods"
_SELECTION = {
    "validation": "Each run's epoch was chosen on validation speakers.",
    "test": "Each run's epoch was chosen on its test speakers, so the scores are optimistic.",
    "unknown": "How epochs and settings were selected is unknown; if on the test data, the scores "
    "are optimistic and no verdict here is valid.",
}
# The ranking's notes that tell the user what to do, as a paper would put them.
_WITHOUT_ADVICE = {
    Remark.OVER_CORPORA: "",
    Remark.COULD_BE_OVER_CORPORA: "",
    Remark.SHARED_SPEAKERS: "Speakers who are in several corpora were counted once.",
    Remark.POOLED_FOLDS: "No split was named, so the intervals allow for pooled cross-validation.",
}
_NORMALISATIONS = {
    "standardise": "features standardised on the training speakers",
    "layer_norm": "layer normalisation",
}


def section(found: Analysis) -> Section:
    study = found.results.study
    sentences = [SYNTHETIC] if found.results.synthetic else []
    sentences += _training(found, study) if study else _imported(found)
    blocks: list[Block] = [" ".join([*sentences, *_statistics(found)])]
    if found.results.notes:
        blocks += ["Notes on the input:", Points(found.results.notes)]
    if study:
        blocks += [*_corrections(study), _provenance(study)]
    return Section("methods", TITLE, blocks)


def _imported(found: Analysis) -> list[str]:
    """For a table, and for what `evaluate` returns. Neither says what was trained."""
    sentences = [f"We analysed {found.design}."]
    if found.table.design.folds is not None:
        sentences.append(_folds(found.table.design.folds))
    elif found.fitted_once:
        sentences.append("Every seed used one given split, and was scored on its test part.")
    if not found.fitted_once:
        sentences.append(_SELECTION[found.table.selection])
    return [*sentences, *_held_out(found)]


def _training(found: Analysis, study: StudyRecord) -> list[str]:
    settings = study.settings
    corpora = [
        f"{name} ({corpus.speakers} speakers, {corpus.positives} positive)"
        for name, corpus in study.corpora.items()
    ]
    architectures = settings.architectures
    rates = [entry.learning_rate for entry in architectures if not entry.variant_of]
    rate = max(rates or [architectures[0].learning_rate], key=rates.count)
    names = [entry.name + _departures(entry, rate) for entry in architectures]
    return [
        f"We trained {listed(names, 99)} on frozen features from "
        f"{listed(settings.backbones, 99)}, for {listed(corpora, 99)}, with "
        f"{counted(settings.seeds, 'seed')} each ({counted(len(found.table.runs), 'run')}"
        f"{' so far' if found.results.unfinished else ''}), after the DEPOOL benchmark "
        "(Pattanayak et al., arXiv:2607.02904).",
        "Each run learned a weighting of the layers, a projection, its pooling and a classifier, "
        f"by AdamW (learning rate {rate:g}, weight decay {settings.weight_decay:g}) on "
        f"class-weighted cross-entropy, for {counted(settings.epochs, 'epoch')} in batches of "
        f"{counted(settings.batch_size, 'speaker')}.",
        _splits(study),
        "For one seed, all architectures and backbones shared the split.",
        "Each run's epoch was the one with the best F1 on its test speakers, so the scores are "
        "optimistic."
        if found.table.design.chosen_on_test
        else "Each run's epoch was the one with the best balanced accuracy on its validation "
        "speakers.",
        *_held_out(found),
        *_tested(found, sum(corpus.speakers for corpus in study.corpora.values())),
    ]


def _departures(entry: Architecture, rate: float) -> str:
    """How an architecture differs from the plain one at the usual learning rate, in brackets."""
    changes = [text for name, text in _NORMALISATIONS.items() if name == entry.normalisation]
    if entry.learning_rate != rate:
        changes.append(f"learning rate {entry.learning_rate:g}")
    if entry.threshold == "validation":
        changes.append("the threshold set on validation speakers")
    base = f"{entry.variant_of} " if entry.variant_of else ""
    return f" ({base}with {listed(changes)})" if changes else ""


def _splits(study: StudyRecord) -> str:
    if study.settings.custom_splits:
        return "The speakers were split as a given file prescribed."
    if (folds := study.settings.design.folds) is None:
        return "Every seed used one stratified split by speaker, 80% to train and 20% to test."
    return _folds(folds)


def _folds(count: int) -> str:
    return (
        f"Speakers fell into {count} stratified folds, redrawn every {PASSES_PER_DRAW * count} "
        "seeds; each seed tested on one fold, validated on the next and trained on the rest."
    )


def _held_out(found: Analysis) -> list[str]:
    """On groups, the second held-out fold and the halves, where the results have them."""
    table, predictions, sentences = found.table, found.results.predictions, []
    if predictions is not None and "group" in predictions:
        if table.design.leaked:
            sentences.append(LEAKED)
        else:
            whole = " No group was on two sides of a split." if table.design.declared else ""
            sentences.append(f"Groups of speakers were the independent units.{whole}")
    if table.both_folds and found.fitted_once:
        sentences.append("Neither held-out fold chose anything, so a run's score is over both.")
    elif table.both_folds:
        sentences.append(
            "The validation speakers were scored too, at the epoch that the test speakers chose, "
            "and a run's score is over both folds."
        )
    if table.halves is not None:
        runs = table.halves.runs
        corpus = "Each corpus" if runs["corpus"].nunique() > 1 else "The corpus"
        if runs["corpus"].nunique() < table.runs["corpus"].nunique():
            corpus = listed(list(runs["corpus"].unique()))
        sentences.append(
            f"{corpus} was also cut into disjoint halves ({counted(runs['draw'].nunique(), 'draw')}"
            f"), with a pass of the folds inside each half ({counted(len(runs), 'further run')}), "
            "to measure what other training speakers do."
        )
    return sentences


def _tested(found: Analysis, speakers: int) -> list[str]:
    if found.results.predictions is None:
        return []
    tested = len(found.results.predictions[["corpus", "speaker"]].drop_duplicates())
    if tested == speakers:
        return ["Every speaker was tested."]
    return [f"{tested} of the {speakers} speakers were tested."]


def _statistics(found: Analysis) -> list[str]:
    ranking, sentences = found.ranking, []
    if ranking is not None:
        role = "an exploratory" if found.other_metric else "the primary"
        subject = tables.capital(ranking.label)
        if found.results.study or found.table.design.declared:
            subject += f", {role} metric,"
        sentences.append(f"{subject} was averaged over runs, with equal weight for each cell.")
        if ranking.measured:
            sentences += _tests(found, ranking)
        sentences += filter(None, map(_without_advice, ranking.notes))
    if found.collapse is not None and found.table.predictions is not None:
        sentences.append("A run counted as collapsed if all its test speakers got one answer.")
    if found.collapse is not None and len(found.collapse.mixed):
        sentences.append(
            "Odds of collapse come from a logistic mixed model and from Firth's regression."
        )
    return [*sentences, f"The analysis used depool-stats {__version__}."]


def _without_advice(note: str) -> str:
    return _WITHOUT_ADVICE.get(note.kind, note) if isinstance(note, Note) else note


def _tests(found: Analysis, ranking: Ranking) -> list[str]:
    sentences, compared = [], len(ranking.pairs) > 0 and not found.only_chance
    if compared and ranking.against is not None:
        when = "afterwards" if ranking.against != found.table.against else "beforehand"
        known = f", chosen {when}" if found.table.design.declared else ""
        sentences.append(f"Architectures were compared only with {ranking.against}{known}.")
    if compared:
        sentences.append(
            f"Paired differences have simultaneous {found.confidence} intervals that cover "
            f"{ranking.covers}."
        )
        sentences.append(
            "The metric's scale is unknown, so no margin of equivalence was set."
            if ranking.margin is None
            else "Two architectures count as equivalent if their interval holds zero and lies "
            f"within ±{ranking.margin:g}."
        )
    if ranking.chance is not None:
        scope = "" if compared else f", over {ranking.covers}"
        sentences.append(
            "Each architecture was tested against the best answer that ignores the speaker, with a "
            f"risk of {found.risk} for those tests together{scope}."
        )
    return sentences


def _corrections(study: StudyRecord) -> list[Table]:
    rows = pd.DataFrame(
        {"corpus": name, "correction": kind, "count": count}
        for name, corpus in study.corpora.items()
        for kind, count in Counter(each.kind for each in corpus.corrections).items()
    )
    if rows.empty:
        return []
    caption = "Corrections made while reading the corpora. study.json lists each one."
    labels = rows[["corpus", "correction"]]
    return [tables.build("corrections", caption, rows, labels, {"Count": rows["count"]})]


def _provenance(study: StudyRecord) -> Table:
    settings, hardware = study.settings, study.hardware
    facts = [(f"corpus {name}", f"digest {c.digest[:16]}") for name, c in study.corpora.items()]
    for name, backbone in study.backbones.items():
        parts = [backbone.checkpoint, (backbone.revision or "")[:16]]
        facts.append((f"backbone {name}", " at ".join(filter(None, parts)) or "no checkpoint"))
    machine = [hardware.cpu, counted(hardware.cores, "core"), *hardware.gpus]
    facts += [
        ("training", f"{settings.device}, {settings.precision}"),
        ("sizes", ", ".join(f"{name} {size}" for name, size in settings.sizes)),
        ("extraction", settings.extraction_precision),
        ("hardware", ", ".join(map(str, machine))),
        ("depool-stats", study.depool_stats),
        *study.libraries.items(),
    ]
    rows = pd.DataFrame(facts, columns=["item", "value"])
    labels = rows[["item", "value"]]
    return tables.build("provenance", "Provenance of the runs.", rows, labels, {}, folded=True)
