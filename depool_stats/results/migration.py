"""Opening a folder of format 1, whose units name their runs but do not say what made them.

A unit that passes every check that the folder allows is adopted: the record lists its file's
digest, with the ties of its runs. The file itself does not change.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from depool_stats.ledger import Ledger, file_digest
from depool_stats.results.record import FORMAT_VERSION, Inputs, Record, RunKey
from depool_stats.results.ties import ties_of
from depool_stats.results.units import Finished, read_units
from depool_stats.splits import Split
from depool_stats.targets import BINARY


@dataclass(frozen=True)
class _Claim:
    """A unit, and the runs that it says it holds, by seed and then architecture."""

    digest: str
    unit: Finished
    runs: list[list[RunKey]]

    def by_run(self) -> Iterator[tuple[RunKey, np.ndarray]]:
        """Each run with its probabilities, `[epochs, held-out speakers]`."""
        for runs, history in zip(self.runs, self.unit.histories, strict=True):
            yield from zip(runs, BINARY.predictions(history.log_odds), strict=True)


def migrated(record: Record, folder: Path) -> Record:
    """A record of format 1 in today's format. Nothing is written."""
    ties, listed = ties_of(record), _listed_predictions(folder)
    splits = {name: inputs.splits_by_seed() for name, inputs in record.inputs.items()}
    by_features = defaultdict(list)
    for claim in _claims(folder):
        if all(
            run in ties and _fits(scores, record, splits[run.corpus][run.seed], listed.get(run))
            for run, scores in claim.by_run()
        ):
            by_features[claim.runs[0][0][:2]].append(claim)
    adopted = {
        claim.digest: [[ties[run] for run in runs] for runs in claim.runs]
        for claims in by_features.values()
        for claim in _undisputed(claims, listed)
    }
    today = record.model_copy(deep=True, update={"format_version": FORMAT_VERSION})
    today.adopted = adopted
    _add_groups(today)
    return today


def _add_groups(record: Record) -> None:
    """Format 1 knew no groups, but its speakers' attributes and digests may show them."""
    from depool_stats.corpora.overlap import common_groups  # these load the audio decoders

    own, links = {}, []
    first_with: dict[str, tuple[str, str]] = {}
    for corpus, inputs in record.inputs.items():
        for name, group in _groups_by_attributes(inputs).items():
            own[corpus, name] = group
            for digest in inputs.speakers[name].digests.values():
                links.append(((corpus, name), first_with.setdefault(digest, (corpus, name))))
    # Otherwise the ids are left to tell, since a digest does not show a copy in another encoding.
    if any(own.values()) or any(one[1] != other[1] for one, other in links):
        for (corpus, name), group in common_groups(own, links).items():
            record.inputs[corpus].speakers[name].group = group


def _groups_by_attributes(inputs: Inputs) -> dict[str, str | None]:
    """Each speaker's group, as it would be read from a manifest of these attributes today."""
    from depool_stats.corpora.groups import read_groups
    from depool_stats.corpora.listing import ListedSpeaker, Listing

    listing = Listing("", speakers={n: ListedSpeaker(s.label) for n, s in inputs.speakers.items()})
    attributes = pd.DataFrame([each.attributes for each in inputs.speakers.values()], dtype=str)
    read_groups(listing, pd.Series(list(inputs.speakers)), attributes.fillna(""), {})
    return {name: speaker.group for name, speaker in listing.speakers.items()}


def same_features(scales: np.ndarray, others: np.ndarray) -> bool:
    """Whether two sets of feature scales differ by no more than two machines' rounding."""
    return scales.shape == others.shape and np.allclose(scales, others, 0.01, equal_nan=True)


def _claims(folder: Path) -> Iterator[_Claim]:
    for path, unit in read_units(folder):
        if unit is not None and not unit.ties:
            with np.load(path) as archive:
                corpus, backbone, names, seeds = json.loads(archive["about"].item())
            runs = [[RunKey(corpus, backbone, name, seed) for name in names] for seed in seeds]
            yield _Claim(file_digest(path.read_bytes()), unit, runs)


def _listed_predictions(folder: Path) -> dict[RunKey, np.ndarray]:
    """Each run's test probabilities in `predictions.csv`, unless that was edited."""
    if not Ledger(folder).wrote("predictions.csv"):
        return {}
    table = pd.read_csv(
        folder / "predictions.csv",
        dtype=dict.fromkeys(["corpus", "backbone", "architecture", "speaker"], str),
        keep_default_na=False,
        na_values={"probability": [""]},
    )
    by_run = table.dropna(subset="probability").groupby(list(RunKey._fields))["probability"]
    return {RunKey._make(run): scores.to_numpy() for run, scores in by_run}


def _fits(scores: np.ndarray, record: Record, split: Split, listed: np.ndarray | None) -> bool:
    """Whether a run has the study's epochs and speakers, and gave the predictions in its table."""
    if scores.shape != (record.settings.epochs, len(split.held_out)):
        return False
    if listed is None or len(listed) != len(split.test):
        return True
    return bool(np.isclose(scores[:, -len(listed) :], listed, 0, 1e-6).all(-1).any())


def _undisputed(claims: list[_Claim], listed: Mapping[RunKey, np.ndarray]) -> list[_Claim]:
    """The claims to believe. A study's units of one corpus and backbone agree on the features'
    scales, and hold each run once.

    Where they disagree, those that the table of predictions vouches for decide. If those disagree
    too, the table was made from a mixture, and none is believed.
    """
    vouched = {c.digest: c for c in claims if any(run in listed for run, _ in c.by_run())}
    witnesses = [claim.unit.feature_scales for claim in vouched.values() or claims]
    distinct = {scales.tobytes(): scales for scales in witnesses}.values()
    agreeing = [
        claim
        for claim in claims
        if all(same_features(claim.unit.feature_scales, scales) for scales in distinct)
    ]
    holders = Counter(run for claim in agreeing for run, _ in claim.by_run())
    return [
        claim
        for claim in agreeing
        if claim.digest in vouched or all(holders[run] == 1 for run, _ in claim.by_run())
    ]
