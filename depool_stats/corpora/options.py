"""What a user may have to say about a corpus."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class CorpusOptions:
    """One set of options serves all the corpora of a sweep; each takes those that it needs."""

    positive: str | None = None  # the positive one of two labels; `A,B` for several corpora
    threshold: float | None = None  # where the label is a score: this or more is positive
    skip_unreadable: bool = False
    columns: Mapping[str, str] = field(default_factory=dict)  # role: a manifest's column
    sheet: str | None = None
