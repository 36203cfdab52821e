"""People who are in two corpora of one sweep, and must count once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

from depool_stats.corpora.corpus import Speaker
from depool_stats.corpora.listing import Listing
from depool_stats.corpora.shared_speech import shared_speech
from depool_stats.splits import FOLDS

Person = tuple[str, str]  # a corpus, and a speaker or group of it


def separate_cohorts(listings: Sequence[Listing]) -> None:
    """Those in two releases of one cohort stay in the smaller, so that nobody counts twice."""
    by_size = sorted(listings, key=lambda listing: len(listing.speakers))
    for smaller, larger in combinations(by_size, 2):
        if smaller.cohort is None or smaller.cohort != larger.cohort:
            continue
        shared = [speaker for speaker in larger.speakers if speaker in smaller.speakers]
        rest = [person.label for name, person in larger.speakers.items() if name not in shared]
        if shared and min(rest.count(0), rest.count(1)) < FOLDS:
            larger.problems.append(
                f"{len(shared)} of its speakers are also in {smaller.name}, so the two are not "
                "independent corpora, and too few would remain without them. Sweep each alone"
            )
            continue
        for speaker in shared:
            del larger.speakers[speaker]
        larger.corrections = [each for each in larger.corrections if each.speaker not in shared]
        for speaker in shared:
            larger.correct("speaker left out: in another corpus too", speaker, smaller.name)


def match_speakers(
    listings: Sequence[Listing], everyone: list[list[Speaker]]
) -> list[list[Speaker]]:
    """Each corpus's speakers, with groups whose names mean the same in all the corpora.

    Manifests may share speech on purpose, such as two labellings of one corpus.
    """
    if len(listings) < 2:
        return everyone
    by_name = {listing.name: listing for listing in listings}
    people = {
        (listing.name, speaker.id): speaker
        for listing, speakers in zip(listings, everyone, strict=True)
        for speaker in speakers
    }
    keys = list(people)
    joint = Listing("", probes={k: v for each in listings for k, v in each.probes.items()})
    numbered = [replace(speaker, id=str(at)) for at, speaker in enumerate(people.values())]
    pairs = [sorted([int(one), int(other)]) for one, other, _ in shared_speech(joint, numbered)]
    links = [(keys[earlier], keys[later]) for earlier, later in pairs]
    for (corpus, speaker), other in sorted({(b, a[0]) for a, b in links if a[0] != b[0]}):
        by_name[corpus].correct("speaker also in another corpus, and counted once", speaker, other)
    groups = common_groups({key: speaker.group for key, speaker in people.items()}, links)
    for one, other_listing in combinations(listings, 2):
        _note_namesakes(one, other_listing, groups)
    return [
        [replace(each, group=groups.get((listing.name, each.id))) for each in speakers]
        for listing, speakers in zip(listings, everyone, strict=True)
    ]


def common_groups(
    own: Mapping[Person, str | None], links: Iterable[tuple[Person, Person]]
) -> dict[Person, str]:
    """A name for each speaker's group that means the same in every corpus.

    `own` has each speaker's group within its corpus, and `links` the pairs that share speech. Those
    take one name. An id that stands for different people gains its corpus's name, but a group's
    name is the user's word and stays. The result is empty where the ids already say all this.
    """
    from scipy.cluster.hierarchy import DisjointSet  # slow to import

    home = {person: (person[0], group or person[1]) for person, group in own.items()}
    places = {group: at for at, group in enumerate(dict.fromkeys(home.values()))}
    joined = DisjointSet(places)
    for one, other in links:
        joined.merge(home[one], home[other])
    named_by_user = {home[person] for person, group in own.items() if group}
    claims = defaultdict(list)
    for members in joined.subsets():
        first = min(members, key=places.__getitem__)
        claims[first[1]].append((first, members))
    names: dict[Person, str] = {}
    for name, claimants in claims.items():
        as_given = all(len(members) == 1 and members <= named_by_user for _, members in claimants)
        for (corpus, _), members in claimants:
            unique = name if len(claimants) == 1 or as_given else f"{corpus}:{name}"
            names |= dict.fromkeys(members, unique)
    groups = {person: names[home[person]] for person in own}
    return groups if named_by_user or any(groups[each] != each[1] for each in own) else {}


def _note_namesakes(one: Listing, other: Listing, groups: Mapping[Person, str]) -> None:
    """Two tasks of one cohort share ids and labels, and no speech."""
    namesakes = [
        name
        for name in one.speakers.keys() & other.speakers.keys()
        if groups.get((one.name, name)) != groups.get((other.name, name))
    ]
    agree = all(one.speakers[name].label == other.speakers[name].label for name in namesakes)
    if agree and len(namesakes) >= 2 * FOLDS:
        other.notes.append(
            f"{len(namesakes):,} speakers have the id and label of one in {one.name}, and no "
            "speech in common, so they count as other people. If they are the same, name them "
            "in a column 'group' of both manifests."
        )
