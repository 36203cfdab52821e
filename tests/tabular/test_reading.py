"""One table, saved in many ordinary ways."""

import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depool_stats.errors import InputError
from depool_stats.tabular import formats
from depool_stats.tabular.labels import read_labels
from depool_stats.tabular.numbers import parse_numbers, to_numbers
from depool_stats.tabular.reading import read_table
from depool_stats.tabular.writing import write_csv

TABLE = pd.DataFrame(
    {"speaker": ["007", "7", "NA", "Zoë, jr"], "group": list("aabb"), "score": [0.5, 0.25, 1, 12.5]}
)
CSV = TABLE.to_csv(index=False)
KNOWN = ["speaker", "score"]


def workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(["Read me"]).to_excel(book, sheet_name="About", index=False)
        TABLE.to_excel(book, sheet_name="Data", index=False, startrow=3, startcol=1)


SAVED = {
    "plain.csv": CSV,
    "bom.csv": CSV.encode("utf-8-sig"),
    "unicode-text.txt": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "crlf.csv": CSV.replace("\n", "\r\n"),
    "cr.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + TABLE.to_csv(index=False, sep=";", decimal=","),
    "quoted-commas.csv": TABLE.to_csv(index=False, decimal=","),
    "spaces.csv": CSV.replace(",a,", " , a\xa0, "),
    "title.csv": "Scores, March\n\n# a comment\n" + CSV,
    "blank-rows.csv": "\n" + CSV.replace("\n", "\n,,\n\n"),
    "joined.csv": CSV.replace("NA,", "speaker,group,score\nNA,"),
    "trailing.csv": CSV.replace("\n", ",,\n"),
    "huge-cell.csv": TABLE.assign(notes=["x" * 200_000, "", "", ""]).to_csv(index=False),
    "book.xlsx": workbook,
    "merged.xlsx": lambda path: TABLE.set_index(["group", "speaker"]).to_excel(path),
    "columns.parquet": TABLE.set_index("speaker").to_parquet,
    "lines.jsonl": TABLE.to_json(orient="records", lines=True),
    **{
        f"{way}.json": TABLE.to_json(orient=way)
        for way in ("records", "columns", "split", "table", "index")
    },
}


def save(path, content):
    if callable(content):
        content(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_table(tmp_path, name):
    table = read_table(save(tmp_path / name, SAVED[name]), known=KNOWN)
    table = table.assign(score=to_numbers(table["score"], name))
    assert table[list(TABLE)].to_numpy().tolist() == TABLE.to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "", "no rows"),
        ("a.csv", "speaker,score\n", "no rows"),
        ("a.csv", CSV.encode("cp1252"), r"UTF-8 encoding \(line 5\)"),
        ("a.csv", "speaker,score\na,0,5\nb,0,7\n", "row 2 has more cells"),
        ("a.csv", "speaker,score\n" + "a,1\n" * 300 + "b,0,7\n", "line 302"),
        ("a.csv", 'speaker,score\n"a,1\nb,2\n', "quotation mark"),
        ("a.csv", "speaker   score\na   1\n", "spaces between"),
        ("a.csv", "gru,0.5\ngru,0.7\n", "no header"),
        ("a.csv", "score,score\n1,2\n", "two different columns"),
        ("a.csv", "a,b\n1,\x002\n", "NUL"),
        ("a.xlsx", CSV, "cannot be opened as a workbook"),
        ("a.parquet", CSV, "as Parquet"),
        ("a.jsonl", '{"a": 1}\n{"a": \n', "not valid JSON"),
        ("a.jsonl", "1\n2\n", "not an object"),
        ("a.csv.gz", "", "still packed"),
    ],
)
def test_a_table_that_cannot_be_read_gets_its_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read_table(save(tmp_path / name, content), known=KNOWN)


@pytest.mark.parametrize("name", ["plain.csv", "book.xlsx", "columns.parquet", "lines.jsonl"])
@pytest.mark.parametrize("limit", ["MAX_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_CELLS"])
def test_limits(tmp_path, monkeypatch, name, limit):
    monkeypatch.setattr(formats, limit, 2)
    with pytest.raises(InputError, match="the limit is 2"):
        read_table(save(tmp_path / name, SAVED[name]))


def test_rows_are_numbered_as_a_spreadsheet_shows_them(tmp_path):
    table = read_table(save(tmp_path / "a.csv", "Title\n\nspeaker,score\na,1\n\nb,x\n"))
    with pytest.raises(InputError, match="row 6: 'x'"):
        to_numbers(table["score"], "a.csv")


def test_several_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "a.xlsx") as book:
        TABLE.to_excel(book, sheet_name="first", index=False)
        TABLE[:1].to_excel(book, sheet_name="second", index=False)
    with pytest.raises(InputError, match=r"'first', 'second'\. Add --sheet"):
        read_table(path, known=KNOWN)
    assert len(read_table(path, sheet="second")) == 1


def test_nested_json_and_formulas_that_we_wrote(tmp_path):
    nested = read_table(save(tmp_path / "a.jsonl", json.dumps({"run": {"seed": 7}, "x": None})))
    assert nested.iloc[0].to_dict() == {"run.seed": "7", "x": ""}
    write_csv(pd.DataFrame({"a": ["=1+1", "'-x"], "b": [1, 2]}), tmp_path / "b.csv")
    assert list(read_table(tmp_path / "b.csv")["a"]) == ["=1+1", "'-x"]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["85%", "85,5 %"], [0.85, 0.855]),
        (["−0.5", "1E-3"], [-0.5, 0.001]),
        (["1,234", "0,5"], [1.234, 0.5]),
        (["1,234", "0.5"], [1234, 0.5]),
        (["1.234,5", "1 234,5"], [1234.5, 1234.5]),
    ],
)
def test_numbers(cells, values):
    assert list(to_numbers(pd.Series(cells), "")) == values


def test_a_comma_that_could_be_either_mark_is_not_guessed():
    with pytest.raises(InputError, match="decimal mark or a thousands mark"):
        to_numbers(pd.Series(["1,234", "2,345"]), "")


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.floats(allow_nan=False), max_size=5), st.sampled_from(".,"))
def test_floats_come_back_exactly(values, mark):
    values = [0.5, *values]
    parsed, bad = parse_numbers(pd.Series([repr(value).replace(".", mark) for value in values]))
    assert list(parsed) == values
    assert not bad.any()


@pytest.mark.parametrize(
    "pair",
    [("0", "1"), ("0.0", "1,0"), ("FALSE", "True"), ("no", "Yes"), ("HC", "mdd"),
     ("control", "Depressed"), ("not depressed", "depressed"), ("non-depressed", "depressed")],
)  # fmt: skip
def test_familiar_labels(pair):
    assert list(read_labels(pd.Series(pair), None, None).values) == [0, 1]


@pytest.mark.parametrize("pair", [("1", "2"), ("-1", "1"), ("m", "f"), ("none", "severe")])
def test_other_pairs_need_a_positive(pair):
    with pytest.raises(InputError, match="--positive"):
        read_labels(pd.Series(pair), None, None)
    assert list(read_labels(pd.Series(pair), pair[0].upper(), None).values) == [1, 0]


def test_scores_need_a_threshold():
    scores = pd.Series(["0", "9.5", "10", "24"])
    with pytest.raises(InputError, match=r"\(0 to 24\), add --threshold"):
        read_labels(scores, None, None)
    assert list(read_labels(scores, None, 10).values) == [0, 0, 1, 1]
