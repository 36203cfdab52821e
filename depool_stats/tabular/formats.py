"""A file of any supported format becomes grids of text, with nothing interpreted yet."""

import csv
import io
import json
import re
import zipfile
from collections import Counter
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from depool_stats.errors import InputError

MAX_BYTES = 512 * 2**20
MAX_ROWS = 5_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 100_000_000
SAMPLE_ROWS = 200

WORKBOOK_SUFFIXES = {".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"}
PARQUET_SUFFIXES = {".parquet", ".pq"}
JSON_SUFFIXES = {".jsonl", ".ndjson", ".json"}
ARCHIVE_SUFFIXES = {".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".7z", ".rar", ".zst"}
_DOCUMENT_START = re.compile(r"[^\s,]")


def refuse_beyond(limit: int, count: int, unit: str, path: Path) -> None:
    if count > limit:
        raise InputError(
            f"{path} has {count:,} {unit}, and the limit is {limit:,}. "
            "Keep only the rows and columns that you need."
        )


def _refuse_large_grid(rows: int, columns: int, path: Path) -> None:
    refuse_beyond(MAX_ROWS, rows, "rows", path)
    refuse_beyond(MAX_COLUMNS, columns, "columns", path)
    refuse_beyond(MAX_CELLS, rows * columns, "cells", path)


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 or UTF-32. Other encodings cannot be told apart, so they are refused."""
    content = path.read_bytes()
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"{path} is not text in the UTF-8 encoding (line {line:,}). Save it as 'CSV UTF-8' or "
            "as a workbook. A workbook's name must end in .xlsx, and a Parquet file's in .parquet."
        ) from error


def as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """Typed cells as a file would spell them: 7.0 is `7`, and a missing value is empty."""

    def spell(column: pd.Series) -> pd.Series:
        if column.dtype.kind == "f" and column.mod(1).any():  # 1.0 beside 0.1, as to_csv has it
            return pd.Series(column.astype(str).fillna("").array)
        try:
            cells = pa.array(column, from_pandas=True).cast(pa.string()).fill_null("")
            return pd.Series(cells.to_pandas().array, dtype=str)
        except (pa.ArrowException, OverflowError):  # mixed or nested cells
            return pd.Series([_spell_cell(cell) for cell in column], dtype=str)

    text = pd.DataFrame({at: spell(frame.iloc[:, at]) for at in range(frame.shape[1])})
    text.columns = [_spell_cell(name) for name in frame.columns]
    text.index = pd.RangeIndex(1, len(text) + 1)
    return text


def _spell_cell(cell: object) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def read_delimited(path: Path) -> pd.DataFrame:
    """Every row of a CSV or TSV file, titles and header included, numbered from 1."""
    text = read_text(path)
    if not text.strip():
        return pd.DataFrame()
    if "\x00" in text:
        raise InputError(f"{path} is not a table of text: it holds NUL bytes. Export it again.")
    try:
        samples = {mark: _sample(text, mark) for mark in "\t;|,"}
        # On a tie the comma loses, since it is also a decimal mark.
        delimiter = max(samples, key=lambda mark: _regular_rows(samples[mark]))
        width = max(len(row) for row in samples[delimiter])
        _refuse_large_grid(max(text.count("\n"), text.count("\r")), width, path)
        grid = pd.read_csv(
            io.BytesIO(text.encode()),
            sep=delimiter,
            names=range(width),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        cause = re.sub(r".*C error: ", "", str(error)).strip()
        raise InputError(
            f"{path} is not a regular table ({cause}). "
            "Look for a quotation mark that is never closed, or a separator inside a cell."
        ) from error
    grid.index += 1
    grid.attrs["widths"] = [len(row) for row in samples[delimiter]]
    return grid.fillna("")


def _sample(text: str, delimiter: str) -> list[list[str]]:
    lines = io.StringIO(text[: 2**22], newline="")
    rows: list[list[str]] = []
    with suppress(csv.Error):  # a huge cell ends the sample
        rows.extend(
            islice(csv.reader(lines, delimiter=delimiter, skipinitialspace=True), SAMPLE_ROWS)
        )
    return rows or [[""]]


def _regular_rows(rows: list[list[str]]) -> int:
    widths = Counter(len(row) for row in rows if len(row) > 1)
    return widths.total() + max(widths.values(), default=0)


def read_sheets(path: Path) -> dict[str, pd.DataFrame]:
    """Every row of every visible sheet, numbered from 1."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                unpacked = sum(member.file_size for member in archive.infolist())
            refuse_beyond(MAX_BYTES, unpacked, "bytes when unpacked", path)
        grids = {}
        with CalamineWorkbook.from_path(path) as workbook:
            for about in workbook.sheets_metadata:
                if about.visible == SheetVisibleEnum.Visible:
                    merges = path.suffix.lower() != ".ods"
                    sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=merges)
                    _refuse_large_grid(sheet.total_height, sheet.total_width, path)
                    rows = sheet.to_python(skip_empty_area=False)
                    _fill_down(rows, sheet.merged_cell_ranges if merges else [])
                    grids[about.name] = as_text(pd.DataFrame(rows, dtype=object))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} cannot be opened as a workbook ({error}). "
            "Save it again, with no password and no stray cells far from the table."
        ) from error
    return grids


def _fill_down(
    rows: list[list[Any]], merged: list[tuple[tuple[int, int], tuple[int, int]]]
) -> None:
    """A cell merged over several rows belongs to each of them."""
    for (top, left), (bottom, _) in merged:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]


def read_parquet(path: Path) -> pd.DataFrame:
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as stored:
            _refuse_large_grid(stored.metadata.num_rows, stored.metadata.num_columns, path)
            return frame_as_text(stored.read().flatten().to_pandas())
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} cannot be read as Parquet ({error}). Export it again.") from error


def frame_as_text(frame: pd.DataFrame) -> pd.DataFrame:
    """`as_text`, with an index that says something kept as columns."""
    if frame.columns.nlevels > 1:
        raise InputError("The table's columns have several levels. Stack them into rows first.")
    if any(frame.index.names) or not pd.api.types.is_numeric_dtype(frame.index):
        names = ["" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True)
    return as_text(frame)


def read_records(path: Path) -> pd.DataFrame:
    """JSON Lines, or a table in plain JSON. Nested keys are joined with dots."""
    text = read_text(path)
    refuse_beyond(MAX_ROWS, text.count("\n"), "lines", path)
    # Numbers stay text. `pandas.read_json` would round them, and take some for dates.
    decoder = json.JSONDecoder(parse_float=str, parse_int=str)
    documents, end = [], 0
    try:
        while start := _DOCUMENT_START.search(text, end):
            document, end = decoder.raw_decode(text, start.start())
            documents.append(document)
        records = _records_of(documents[0]) if len(documents) == 1 else documents
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON or JSON Lines: {error}.") from error
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{path}: a record is not an object; write one for each row.")
    _refuse_large_grid(len(records), len(set().union(*records)), path)
    return as_text(pd.json_normalize(records))


def _records_of(whole: Any) -> list[Any]:
    """The rows of a JSON document: one record, a list of them, or a form of pandas' `to_json`."""
    if not isinstance(whole, dict):
        return whole if isinstance(whole, list) else [whole]
    if isinstance(whole.get("data"), list):
        table = pd.DataFrame(whole["data"], columns=whole.get("columns"))
    elif not all(isinstance(part, list | dict) for part in whole.values()):
        return [whole]
    else:
        table = pd.DataFrame({name: pd.Series(part, dtype=object) for name, part in whole.items()})
        table = (table.T if all(map(str.isdigit, whole)) else table).reset_index(names="")
    return list(table.rename(columns=str).to_dict("records"))
