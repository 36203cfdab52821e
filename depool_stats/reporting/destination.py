"""Putting a report's files in a folder: ours are replaced, and anyone else's are never lost."""

import re
from collections.abc import Collection
from pathlib import Path

from depool_stats.console import tell
from depool_stats.errors import InputError
from depool_stats.files import is_there
from depool_stats.ledger import GENERATOR, Ledger, set_aside

PAGE, DATA, EXPORTS = "report.html", "report.json", "exports"
_EXPORT_NAME = re.compile(rf"{EXPORTS}/((tables|figures)/)?[\w-]+\.(tex|md|csv|pdf|png)")
_MARKS = {PAGE: f'<meta name="generator" content="{GENERATOR}', DATA: f'"generator": "{GENERATOR}'}
_FOLDERS = [EXPORTS, f"{EXPORTS}/tables", f"{EXPORTS}/figures"]


def check_destination(out: str | Path, *, allow_edits: bool = False) -> None:
    """Raise InputError if a report written to `out` would replace a file that we did not write.

    `allow_edits` is for a caller who will set edited exports aside, with `withdraw_report`.
    """
    ledger = Ledger(Path(out))
    _refuse_foreign(ledger, [] if allow_edits else _exports(ledger))


def write_report(out: Path, files: dict[str, bytes]) -> None:
    """Write `files`, named relative to `out`, and remove the exports of an earlier report."""
    ledger = Ledger(out)
    _refuse_foreign(ledger, {*files, *_exports(ledger)} - _MARKS.keys())
    out.mkdir(parents=True, exist_ok=True)
    _keep_edited(ledger, _MARKS)
    ledger.remove([name for name in _exports(ledger) if name not in files])
    ledger.write(files)


def withdraw_report(out: Path) -> None:
    """Remove the report in `out`, which is out of date. Its edited files are set aside."""
    ledger = Ledger(out)
    names = [name for name in _MARKS if _is_marked(out, name)] + _exports(ledger)
    _keep_edited(ledger, names)
    ledger.remove(names)
    for folder in (out / name for name in reversed(_FOLDERS)):
        if folder.is_dir() and not folder.is_symlink() and not any(folder.iterdir()):
            folder.rmdir()


def _exports(ledger: Ledger) -> list[str]:
    return [name for name in ledger.digests if _EXPORT_NAME.fullmatch(name)]


def _keep_edited(ledger: Ledger, names: Collection[str]) -> None:
    if edited := [name for name in names if ledger.would_lose(name)]:
        place = set_aside(ledger.folder, edited)
        tell(f"What may have been edited in the last report is kept in {place}.")


def _refuse_foreign(ledger: Ledger, exports: Collection[str]) -> None:
    out = ledger.folder
    for folder in [*out.parents, out, *(out / name for name in _FOLDERS)]:
        if is_there(folder) and not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Move it, or choose another --out.")
    if not ledger.paths and any((out / EXPORTS).glob("[!.]*")):
        foreign = [EXPORTS]
    else:
        foreign = [name for name in sorted(exports) if ledger.would_lose(name)]
    foreign += [name for name in _MARKS if ledger.would_lose(name) and not _is_marked(out, name)]
    if foreign:
        raise InputError.listing(
            "The report would replace what depool-stats did not write, or what has been edited "
            "since. Move or delete it, or choose another --out:",
            [str(out / name) for name in foreign],
        )


def _is_marked(out: Path, name: str) -> bool:
    """Whether the page or the JSON file began as ours, whatever was done to it since."""
    path = out / name
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return _MARKS[name].encode() in file.read(400)
