"""Numbers and lists as they stand in sentences."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches


def listed(names: Sequence[str], most: int = 8, last: str = "and") -> str:
    """As in "a, b and c". Past `most` names, the rest are only counted."""
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return f" {last} ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def quoted(names: Iterable[object], most: int = 12) -> str:
    """Users' text for a message, cut short where there is a lot."""
    shown = [repr(str(name)[:60]) for name in names]
    more = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + more


def did_you_mean(given: str, names: Iterable[str]) -> str:
    """A question to end a message with, after a space; empty if no name is close."""
    close = get_close_matches(given, list(names), 1)
    return f" Did you mean {close[0]}?" if close else ""


def counted(count: int, one: str, many: str = "") -> str:
    many = many or ("corpora" if one == "corpus" else f"{one}s")
    return f"{count:,} {one if count == 1 else many}"


def percent(share: float, decimals: int = 0) -> str:
    """A whole percentage, with `decimals` within 2% of either end. None rounds to 0% or 100%."""
    if not 0 < share < 1:
        return f"{share:z.0%}"
    places = decimals if min(share, 1 - share) < 0.02 else 0
    step = 0.01 / 10**places
    if share <= step / 2:
        return f"<{step:.{places}%}"
    return f">{1 - step:.{places}%}" if share >= 1 - step / 2 else f"{share:.{places}%}"


def number(value: float) -> str:
    """Three decimals, or more where they would hide a value that is not zero."""
    return f"{value + 0.0:.3f}" if value == 0 or 0.001 <= abs(value) < 1e6 else f"{value:.2g}"
