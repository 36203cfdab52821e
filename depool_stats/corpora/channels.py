"""The channel that each row of a manifest names."""

from collections.abc import Mapping, Sequence

import pandas as pd

from depool_stats.corpora.listing import Listing
from depool_stats.corpora.probing import Probe
from depool_stats.corpora.roles import option, resembles
from depool_stats.tabular.numbers import parse_numbers

_NAMES = {"left": 0, "l": 0, "a": 0, "right": 1, "r": 1, "b": 1}


def read_channels(
    listing: Listing, table: pd.DataFrame, columns: dict[str, str], chosen: Mapping[str, str]
) -> list[int | None]:
    """One a row, counted from 0; None is the mean of all.

    A column that names no channel at all, but say `phone` and `studio`, is taken out of `columns`.
    """
    if "channel" not in columns:
        return [None] * len(table)
    cells = table[columns["channel"]]
    numbers = parse_numbers(cells)[0].fillna(cells.str.lower().map(_NAMES).astype(float))
    valid = (numbers >= 0) & (numbers % 1 == 0)
    if not valid.any() and "channel" not in chosen:
        del columns["channel"]
    else:
        listing.reading.append(f"Channels from {cells.name!r}: 0 is the first, or left.")
        listing.problems += [
            f"row {row}: {cell[:60]!r} under {cells.name!r} is no channel. Write a number from 0, "
            "left or right, or leave the cell empty for the mean of all"
            for row, cell in cells[~valid & (cells != "")].items()
        ]
    return [int(number) if ok else None for number, ok in zip(numbers, valid, strict=True)]


def question_channels(
    listing: Listing,
    table: pd.DataFrame,
    columns: Mapping[str, str],
    chosen: Mapping[str, str],
    probes: Sequence[Probe],
) -> None:
    """Where channels differ and are about to be averaged, ask about a column that may name one."""
    if "channel" in (*columns, *chosen) or not any(probe.channels_differ for probe in probes):
        return
    listing.problems += [
        f"{name!r} may name the speaker's channel, and the files' channels differ. If it does, add "
        f"{option('channel', name)}, with cells that count from 0 or say left or right. For the "
        f"mean of all channels, add {option('channel')}"
        for name in table.columns
        if name not in columns.values() and resembles(name, "channel") and (table[name] != "").any()
    ]
