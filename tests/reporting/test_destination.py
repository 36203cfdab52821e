import hashlib
import json

import pytest

from depool_stats import InputError, ledger
from depool_stats.reporting.destination import check_destination, withdraw_report, write_report

PAGE = b'<meta name="generator" content="depool-stats 1">'


def files(**tables):
    return {"report.html": PAGE} | {f"exports/tables/{n}.csv": t for n, t in tables.items()}


def contents(folder):
    return {p.name: p.read_bytes() for p in folder.rglob("[!.]*") if p.is_file()}


def test_a_new_report_replaces_ours_and_leaves_the_rest(tmp_path):
    write_report(tmp_path, files(kept=b"1", stale=b"1"))
    (tmp_path / "exports/notes.txt").write_bytes(b"mine")
    write_report(tmp_path, files(kept=b"2"))
    assert contents(tmp_path) == {"report.html": PAGE, "kept.csv": b"2", "notes.txt": b"mine"}


@pytest.mark.parametrize("name", ["report.html", "report.json", "exports", "exports/theirs.csv"])
def test_someone_elses_file_is_never_replaced(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(InputError, match="another --out"):
        write_report(tmp_path, files(a=b"1"))
    assert list(contents(tmp_path).values()) == [b"mine"]


def test_an_edited_export_is_named_and_kept(tmp_path):
    write_report(tmp_path, files(a=b"1", b=b"1"))
    (tmp_path / "exports/tables/b.csv").write_bytes(b"edited")
    with pytest.raises(InputError, match=r"b\.csv"):
        write_report(tmp_path, files(a=b"2"))
    assert contents(tmp_path) == {"report.html": PAGE, "a.csv": b"1", "b.csv": b"edited"}


def test_a_report_that_was_stopped_halfway_can_be_written_again(tmp_path, monkeypatch):
    write_report(tmp_path, files(a=b"1", b=b"1"))
    write = ledger.write_atomically

    def stop_at_b(path, content, **options):
        if path.name == "b.csv":
            raise KeyboardInterrupt
        write(path, content, **options)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ledger, "write_atomically", stop_at_b)
        write_report(tmp_path, files(a=b"2", b=b"2"))
    check_destination(tmp_path)
    write_report(tmp_path, files(a=b"3", b=b"3"))
    assert contents(tmp_path) == {"report.html": PAGE, "a.csv": b"3", "b.csv": b"3"}


def test_a_file_in_the_way_of_the_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="not a folder"):
        check_destination(tmp_path / "file/out")


def test_an_edited_page_is_set_aside(tmp_path):
    write_report(tmp_path, files(a=b"1"))
    (tmp_path / "report.html").write_bytes(PAGE + b"my notes")
    write_report(tmp_path, files(a=b"2"))
    assert (tmp_path / "report.html").read_bytes() == PAGE
    assert (tmp_path / "set-aside/1/report.html").read_bytes() == PAGE + b"my notes"


def test_the_ledger_of_format_1_is_read_and_replaced(tmp_path):
    (tmp_path / "exports/tables").mkdir(parents=True)
    listed = {f"exports/tables/{name}.csv": [hashlib.sha256(b"1").hexdigest()] for name in "ab"}
    for name in listed:
        (tmp_path / name).write_bytes(b"1")
    (tmp_path / "exports/.written.json").write_text(json.dumps({"depool-stats": listed}))
    write_report(tmp_path, files(a=b"2"))
    assert contents(tmp_path) == {"report.html": PAGE, "a.csv": b"2"}
    assert len(list(tmp_path.rglob(".written*"))) == 1


def test_a_withdrawn_report_leaves_only_what_a_person_wrote(tmp_path):
    write_report(tmp_path, files(a=b"1", b=b"1"))
    (tmp_path / "exports/tables/b.csv").write_bytes(b"edited")
    (tmp_path / "exports/notes.txt").write_bytes(b"mine")
    withdraw_report(tmp_path)
    assert contents(tmp_path) == {"b.csv": b"edited", "notes.txt": b"mine"}
    assert not (tmp_path / "exports/tables").exists()
    write_report(tmp_path, files(b=b"2"))
    assert (tmp_path / "set-aside/1/exports/tables/b.csv").read_bytes() == b"edited"
