"""Writing to a sweep's folder: one sweep at a time, and over nobody else's files."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from depool_stats.console import tell
from depool_stats.errors import InputError
from depool_stats.files import PARTIAL_SUFFIX, is_there
from depool_stats.ledger import Ledger, holds
from depool_stats.reporting.destination import check_destination, withdraw_report
from depool_stats.results.bundle import Results
from depool_stats.results.folder import open_record
from depool_stats.results.record import STUDY_FILE, Record, read_study_file
from depool_stats.results.sweep_tables import PRIVATE_FILES, TABLE_FILES, table_files
from depool_stats.results.units import UNITS_FOLDER

_LOCK = ".depool-stats.lock"


def previous_record(folder: Path) -> Record | None:
    """The record of the sweep that the folder holds, or None if a new one can start there."""
    check_destination(folder, allow_edits=True)
    if (folder / STUDY_FILE).exists():
        return open_record(folder)
    names = [STUDY_FILE, UNITS_FOLDER, *TABLE_FILES]
    if taken := [str(folder / name) for name in names if is_there(folder / name)]:
        raise InputError.listing(
            f"{folder} has no {STUDY_FILE}, so these are not a sweep's, and a sweep would replace "
            "them. Move them, or choose another --out:",
            taken,
        )
    return None


@contextmanager
def claimed(folder: Path) -> Iterator[None]:
    """Lock the folder for this sweep, and remove what an earlier one left half written."""
    check_destination(folder, allow_edits=True)
    is_new = not folder.exists()
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / _LOCK, timeout=0).acquire()
    except Timeout:
        raise InputError(
            f"Another sweep is writing to {folder}. Wait for it, or choose another --out."
        ) from None
    with lock:
        for pattern in (".*.csv", ".*.json", f"{UNITS_FOLDER}/.*"):
            for unfinished in folder.glob(f"{pattern}.????????{PARTIAL_SUFFIX}"):
                unfinished.unlink()
        try:
            yield
        finally:
            if read_study_file(folder) is None:  # it was refused before it began
                (folder / _LOCK).unlink(missing_ok=True)
                if is_new and not any(folder.iterdir()):
                    folder.rmdir()


def write_tables(results: Results, folder: Path) -> None:
    """Write the CSV files. If they change, a report that went with the old ones is withdrawn."""
    contents = table_files(results)
    changed = [name for name, content in contents.items() if not holds(folder / name, content)]
    changed += [name for name in TABLE_FILES if name not in contents and is_there(folder / name)]
    if changed:
        withdraw_report(folder)
    ledger = Ledger(folder)
    for path in (folder / name for name in changed if ledger.would_lose(name)):
        spare = next(p for n in count(1) if not is_there(p := path.with_stem(f"{path.stem}-{n}")))
        path.rename(spare)
        tell(f"{path} was not as depool-stats wrote it, so it is kept as {spare.name}.")
    ledger.remove([name for name in changed if name not in contents])
    ledger.write(contents, private=PRIVATE_FILES)
