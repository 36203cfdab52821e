"""Writing to a sweep's folder: one sweep at a time, and over nobody else's files."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from depool_stats.console import tell
from depool_stats.errors import InputError
from depool_stats.files import PARTIAL_SUFFIX, write_atomically
from depool_stats.reporting.destination import check_destination
from depool_stats.results.bundle import Results
from depool_stats.results.record import STUDY_FILE, Record, RunKey, read_record, read_study_file
from depool_stats.results.schema import WHOLE_COLUMNS
from depool_stats.results.store import UNITS_FOLDER, read_units
from depool_stats.tabular.writing import csv_text

TABLES = {"runs": False, "predictions": True, "splits": True}  # whether it names speakers
_LOCK = ".depool-stats.lock"
_WRITTEN = "tables.sha256"  # of every table that we wrote, to tell them from edited ones


def previous_record(folder: Path) -> Record | None:
    """None for a folder that a sweep can start in."""
    check_destination(folder)
    if (folder / STUDY_FILE).exists():
        return read_record(folder)
    names = [STUDY_FILE, UNITS_FOLDER, *(f"{table}.csv" for table in TABLES)]
    if taken := [str(folder / name) for name in names if _is_there(folder / name)]:
        raise InputError.listing(
            f"{folder} has no {STUDY_FILE}, so these are not a sweep's, and a sweep would replace "
            "them. Move them, or choose another --out:",
            taken,
        )
    return None


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    check_destination(folder)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK, timeout=0).acquire()
    except Timeout:
        raise InputError(
            f"Another sweep is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    with lock:
        for pattern in (".*.csv", f".{STUDY_FILE}", f"{UNITS_FOLDER}/.*"):
            for unfinished in folder.glob(f"{pattern}.????????{PARTIAL_SUFFIX}"):
                unfinished.unlink()
        try:
            yield
        finally:
            if read_study_file(folder) is None:  # it was refused before it began
                (folder / _LOCK).unlink(missing_ok=True)
                if is_new and not any(folder.iterdir()):
                    folder.rmdir()


def stored_runs(folder: Path) -> tuple[set[RunKey], list[Path]]:
    """The runs that are there whole, and the files that are damaged."""
    runs, damaged = set(), []
    for path, unit in read_units(folder):
        if unit is None:
            damaged.append(path)
        else:
            runs.update(unit.runs())
    return runs, damaged


def write_tables(results: Results, folder: Path) -> None:
    ledger = folder / UNITS_FOLDER / _WRITTEN
    known = set(ledger.read_bytes().split()) if ledger.exists() else set()
    tables = {table: getattr(results, table) for table in TABLES}
    tables["runs"] = results.runs.astype(dict.fromkeys(WHOLE_COLUMNS, "Int64"))  # 1, never 1.0
    contents = {table: csv_text(rows).encode() for table, rows in tables.items()}
    if not known.issuperset(digests := {_digest(content) for content in contents.values()}):
        known |= digests
        write_atomically(ledger, b"\n".join(sorted(known)), private=True)
    for table, content in contents.items():
        path = folder / f"{table}.csv"
        found = _digest(path.read_bytes()) if path.is_file() else None
        if found == _digest(content):
            continue
        if _is_there(path) and found not in known:
            spare = next(p for n in count(1) if not _is_there(p := path.with_stem(f"{table}-{n}")))
            path.rename(spare)
            tell(f"{path} was not as depool-stats wrote it, so it is kept as {spare.name}.")
        write_atomically(path, content, private=TABLES[table])


def _is_there(path: Path) -> bool:
    return path.exists() or path.is_symlink()


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
