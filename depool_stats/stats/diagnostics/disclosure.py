"""Which names and groups of speakers a shared report may show without pointing at a person."""

import re
from collections.abc import Iterable, Mapping

SMALLEST_GROUP = 5  # a smaller one gives no usable estimate, and could point to a person

_WORD_OR_NUMBER = re.compile(r"[^\W\d_]+|\d+")
# A slash, an address, a file's ending, or as many digits as a date or a telephone number has.
_PRIVATE_VALUE = re.compile(r"[/\\@]|\w\.[^\W\d_]\w{1,3}\b|(?:\d\D{0,2}){6}")
# Columns are also called "words/min" or "phq.sum", so a path needs more than that.
_PRIVATE_HEADING = re.compile(r"[\\@]|^[~.]*/|/.*[/.]|\.(?:wav|flac|mp3|txt|csv)\b|\d{6}", re.I)
_TITLE = re.compile(r"^(?:dr|prof|mr|mrs|ms)\b\W*\w", re.I)
# Headings, in lower case and with letters only, of columns that name whoever saw the speaker.
_STAFF = re.compile(
    "clinician|interviewer|rater|therapist|psychiatrist|psychologist|doctor|physician|nurse|staff"
    "|counsell?or|assessor|examiner|evaluator|experimenter|researcher|investigator|assistant"
    "|annotator|transcriber|operator|technician|practitioner|provider|teacher|^coder|(ed|seen)by$"
)
_TRAIT = re.compile("(sex|gender|age|language|role|type)$")  # of the staff, which names nobody
_SHORT_NUMBER = re.compile(r"\d{1,2}")


class PrivateText:
    """Tells whether text holds a path or a speaker's id, however that is padded or capitalised."""

    def __init__(self, ids: Iterable[object]) -> None:
        self._spelt = {str(name).casefold() for name in ids}
        self._plain = {_plain(_parts(name)) for name in self._spelt}
        # "p31" is an id too where the speakers are p1 to p30: someone who was left out.
        self._shapes = {_shape(_parts(name)) for name in self._spelt}
        self._most_parts = 1 + max((len(_parts(name)) for name in self._spelt), default=0)

    def in_value(self, text: str) -> bool:
        return bool(_PRIVATE_VALUE.search(text) or _TITLE.match(text)) or self._holds_id(text)

    def in_heading(self, text: str) -> bool:
        return bool(_PRIVATE_HEADING.search(text)) or self._holds_id(text)

    def _holds_id(self, text: str) -> bool:
        text = text.casefold().removesuffix(".0")
        parts = _parts(text)
        if _plain(parts) in self._plain:
            return True
        if any(len(name) >= 4 and name in text for name in self._spelt):
            return True
        stretches = (
            parts[at : at + 1 + more]
            for at in range(len(parts))
            for more in range(self._most_parts)
        )
        return any(
            _plain(stretch) in self._plain or _shape(stretch) in self._shapes
            for stretch in stretches
            if not _SHORT_NUMBER.fullmatch("".join(stretch))  # "site 2" is not about speaker 2
        )


def names_staff(heading: str) -> bool:
    letters = re.sub("[^a-z]", "", heading.lower())
    return bool(_STAFF.search(letters)) and not _TRAIT.search(letters)


def _parts(text: str) -> list[str]:
    return _WORD_OR_NUMBER.findall(text)


def _plain(parts: list[str]) -> str:
    return "".join(part.lstrip("0") or "0" for part in parts)


def _shape(parts: list[str]) -> str:
    """The text with its numbers blanked. A bare number keeps its length."""
    joined = "".join(parts)
    return "#" * len(joined) if joined.isdigit() else re.sub(r"\d+", "#", joined)


def safe_groups(
    everyone: set[str],
    attributes: Mapping[str, Mapping[str, set[str]]],
    people: Mapping[str, str] | None = None,
) -> set[tuple[str, str]]:
    """The (attribute, group) pairs whose count and mean may be shown beside those of `everyone`.

    A figure for fewer than five people must not follow by subtracting one shown group from
    another, or an attribute's groups from the whole. Earlier attributes take precedence. The sets
    hold speakers, and `people` names the person behind each, where one can be several speakers.
    """
    known, safe = [set(), everyone], set()

    def count(speakers: set[str]) -> int:
        return len(speakers if people is None else {people[name] for name in speakers})

    def singles_out(members: set[str]) -> bool:
        return any(
            (members < other or other < members) and count(members ^ other) < SMALLEST_GROUP
            for other in known
        )

    for attribute, groups in attributes.items():
        shown = [name for name, members in groups.items() if not singles_out(members)]
        shown.sort(key=lambda name: -len(groups[name]))
        rest = everyone.difference(*(groups[name] for name in shown))
        while shown and singles_out(rest):
            rest |= groups[shown.pop()] & everyone
        safe |= {(attribute, name) for name in shown}
        for members in [rest, *(groups[name] for name in shown)]:
            known += [members, everyone - members]
    return safe
