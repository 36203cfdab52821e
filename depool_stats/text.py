"""Numbers and lists as they stand in sentences."""

from collections.abc import Sequence


def listed(names: Sequence[str], most: int = 8) -> str:
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def number(value: float) -> str:
    """Three decimals, or more where they would hide a value that is not zero."""
    return f"{value + 0.0:.3f}" if value == 0 or 0.001 <= abs(value) < 1e6 else f"{value:.2g}"
