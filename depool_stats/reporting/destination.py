"""Putting a report's files in a folder: ours are replaced, anyone else's are never touched."""

import hashlib
import json
import re
from pathlib import Path

from depool_stats.errors import InputError
from depool_stats.files import write_atomically

PAGE, DATA, EXPORTS = "report.html", "report.json", "exports"
GENERATOR = "depool-stats"
# Each export's digests, by which we know our own files from added or edited ones.
_LEDGER = f"{EXPORTS}/.written.json"
_EXPORT_NAME = re.compile(rf"{EXPORTS}/((tables|figures)/)?[\w-]+\.(tex|md|csv|pdf|png)")
_MARKS = {PAGE: f'<meta name="generator" content="{GENERATOR}', DATA: f'"generator": "{GENERATOR}'}
_FOLDERS = [EXPORTS, f"{EXPORTS}/tables", f"{EXPORTS}/figures"]


def check_destination(out: str | Path) -> None:
    """Raise InputError if a report written to `out` would replace a file that we did not write."""
    _refuse_foreign(Path(out), [])


def write_report(out: Path, files: dict[str, bytes]) -> None:
    """Write `files`, named relative to `out`, and remove the exports of an earlier report."""
    earlier = _refuse_foreign(out, list(files))
    exports = {name: [_digest(data)] for name, data in files.items() if name not in _MARKS}
    (out / EXPORTS).mkdir(parents=True, exist_ok=True)
    # Both versions count as ours until the last file is in place, in case we are stopped.
    both = {name: earlier.get(name, []) + exports.get(name, []) for name in earlier | exports}
    _write_ledger(out, both)
    for name in earlier.keys() - exports.keys():
        if _is_ours(out, name, earlier):
            (out / name).unlink(missing_ok=True)
    for name, data in files.items():
        path = out / name
        path.parent.mkdir(exist_ok=True)
        if not (path.exists() and path.read_bytes() == data):
            write_atomically(path, data)
    _write_ledger(out, exports)


def _refuse_foreign(out: Path, names: list[str]) -> dict[str, list[str]]:
    for folder in [*out.parents, out, *(out / name for name in _FOLDERS)]:
        if (folder.exists() or folder.is_symlink()) and not folder.is_dir():
            raise InputError(f"{folder} is not a folder. Move it, or choose another --out.")
    ledger = _read_ledger(out)
    if ledger is None and any((out / EXPORTS).glob("[!.]*")):
        foreign = [EXPORTS]
    else:
        foreign = [name for name in {*names, *(ledger or ())} if name not in _MARKS]
        foreign = [name for name in sorted(foreign) if not _is_ours(out, name, ledger or {})]
    foreign += [name for name in _MARKS if not _is_ours(out, name, {})]
    if foreign:
        raise InputError.listing(
            "The report would replace what depool-stats did not write, or what has been edited "
            "since. Move or delete it, or choose another --out:",
            [str(out / name) for name in foreign],
        )
    return ledger or {}


def _is_ours(out: Path, name: str, ledger: dict[str, list[str]]) -> bool:
    """Whether nothing would be lost by writing here."""
    path = out / name
    if path.is_symlink() or not path.is_file():
        return not (path.is_symlink() or path.exists())
    if name in _MARKS:
        with path.open("rb") as file:
            return _MARKS[name].encode() in file.read(400)
    return _digest(path.read_bytes()) in ledger.get(name, [])


def _read_ledger(out: Path) -> dict[str, list[str]] | None:
    if not (out / _LEDGER).exists():
        return None
    try:
        entries = json.loads((out / _LEDGER).read_bytes())[GENERATOR]
        return {
            name: list(known) for name, known in entries.items() if _EXPORT_NAME.fullmatch(name)
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        raise InputError(
            f"{out / _LEDGER} is damaged or not ours. Move or delete {out / EXPORTS}, or choose "
            "another --out."
        ) from None


def _write_ledger(out: Path, entries: dict[str, list[str]]) -> None:
    write_atomically(out / _LEDGER, json.dumps({GENERATOR: entries}, indent=1, sort_keys=True))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
