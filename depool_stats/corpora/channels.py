"""The channel that each row of a manifest names."""

from collections.abc import Sequence

from depool_stats.corpora.probing import Probe
from depool_stats.corpora.roles import Manifest, option, resembles
from depool_stats.tabular.numbers import parse_numbers

_NAMES = {"left": 0, "l": 0, "a": 0, "right": 1, "r": 1, "b": 1}


def read_channels(manifest: Manifest) -> list[int | None]:
    """Each row's channel, counted from 0, or None for the mean of all.

    A column that names no channel at all, but say `phone` and `studio`, loses the role.
    """
    if "channel" not in manifest.columns:
        return [None] * len(manifest.table)
    cells = manifest.cells("channel")
    numbers = parse_numbers(cells)[0].fillna(cells.str.lower().map(_NAMES).astype(float))
    valid = (numbers >= 0) & (numbers % 1 == 0)
    if not valid.any() and "channel" not in manifest.chosen:
        del manifest.columns["channel"]
    else:
        manifest.listing.reading.append(f"Channels from {cells.name!r}: 0 is the first, or left.")
        manifest.listing.problems += [
            f"row {row}: {cell[:60]!r} under {cells.name!r} is no channel. Write a number from 0, "
            "left or right, or leave the cell empty for the mean of all"
            for row, cell in cells[~valid & (cells != "")].items()
        ]
    return [int(number) if ok else None for number, ok in zip(numbers, valid, strict=True)]


def question_channels(manifest: Manifest, probes: Sequence[Probe]) -> None:
    """Where channels differ and are about to be averaged, ask about a column that may name one."""
    if "channel" in manifest.settled or not any(probe.channels_differ for probe in probes):
        return
    manifest.listing.problems += [
        f"{name!r} may name the speaker's channel, and the files' channels differ. If it does, add "
        f"{option('channel', name)}, with cells that count from 0 or say left or right. For the "
        f"mean of all channels, add {option('channel')}"
        for name in manifest.unused
        if resembles(name, "channel") and (manifest.table[name] != "").any()
    ]
