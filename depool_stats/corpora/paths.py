"""Finding the files that a manifest names, on whichever system it was written."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from depool_stats.tabular.columns import loosely


def locate_all(folder: Path, written: Iterable[str]) -> list[Path]:
    """The file that each path means. A relative one starts from `folder`."""
    locate = cache(partial(_locate, folder, names_in=cache(_names_in)))
    return list(map(locate, written))


def _names_in(folder: Path) -> dict[str, list[str]]:
    """The folder's files, by their names without letter case or accent form."""
    names = defaultdict(list)
    with suppress(OSError):
        for each in folder.iterdir():
            names[loosely(each.name)].append(each.name)
    return names


def _locate(folder: Path, written: str, names_in: Callable[[Path], dict[str, list[str]]]) -> Path:
    """Find a file as Windows or macOS would: either slash, any letter case, either accent form."""
    literal = folder / os.path.expanduser(written)  # noqa: PTH111 (which raises on `~nobody`)
    if os.path.exists(literal):  # noqa: PTH110 (which raises on a name that is too long)
        return literal
    wanted = folder / written.replace("\\", "/")
    found = Path(wanted.anchor)
    for part in wanted.parts[1:]:
        if not os.path.exists(found / part):  # noqa: PTH110
            if len(alike := names_in(found).get(loosely(part), [])) != 1:
                return Path(written) if re.match(r"[A-Za-z]:[\\/]", written) else wanted
            part = alike[0]
        found /= part
    return found
