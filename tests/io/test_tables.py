"""Reading users' tables and libraries, in each supported format."""

import csv
import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyprobe.io.library import read_library
from storyprobe.io.rows import read_rows
from storyprobe_collectors.errors import UserError
from tests.spreadsheet import write_xlsx

EXPECTED_ROWS = [{"text_a": "één, twee", "label": "x"}, {"text_a": 'a "b"\nc', "label": None}]
CONTENT_BY_FILE_NAME = {
    "plain.csv": 'text_a,label\n"één, twee",x\n"a ""b""\nc",\n',
    "excel.csv": '\ufeffsep=;\r\nText A;LABEL;\r\néén, twee;x;\r\n;;\r\n"a ""b""\r\nc";;\r\n',
    "titled.txt": 'My table\n\nlabel\tnote\ttext_a\nx\t\téén, twee\n\t\t"a ""b""\nc"',
    "lines.jsonl": "\n\n".join(map(json.dumps, EXPECTED_ROWS)),
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in EXPECTED_ROWS),
    "array.json": json.dumps(EXPECTED_ROWS),
}


def read_values(path):
    return [row.values for row in read_rows(path, ["text_a"], ["label"], max_mb=1)]


@pytest.mark.parametrize("file_name", CONTENT_BY_FILE_NAME)
def test_all_formats_yield_the_same_rows(tmp_path, file_name):
    (tmp_path / file_name).write_bytes(CONTENT_BY_FILE_NAME[file_name].encode())
    assert read_values(tmp_path / file_name) == EXPECTED_ROWS


def test_parquet_yields_the_same_rows(tmp_path):
    pd.DataFrame(EXPECTED_ROWS).to_parquet(tmp_path / "t.parquet")
    assert read_values(tmp_path / "t.parquet") == EXPECTED_ROWS


def test_excel_skips_title_and_keeps_integers(tmp_path):
    rows = [["My table"], [], ["Label", "Text A"], ["x", "één, twee"], ["", 'a "b"\nc'], [7, 2.5]]
    write_xlsx(tmp_path / "t.xlsx", rows)
    assert read_values(tmp_path / "t.xlsx") == [*EXPECTED_ROWS, {"text_a": 2.5, "label": 7}]
    assert read_rows(tmp_path / "t.xlsx", ["label"], max_mb=1)[2].get_text("label") == "7"


@given(
    st.lists(st.text('ab ,;|\t"\né', min_size=1).map("<{}>".format), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_csv_round_trips_any_text_with_any_delimiter(tmp_path_factory, texts, delimiter):
    buffer, path = io.StringIO(), tmp_path_factory.getbasetemp() / "any.csv"
    csv.writer(buffer, delimiter=delimiter).writerows(
        [["text_a", "label"], *zip(texts, texts, strict=True)]
    )
    path.write_bytes(buffer.getvalue().encode())
    assert read_values(path) == [{"text_a": text, "label": text} for text in texts]


@pytest.mark.parametrize(
    ("file_name", "content", "expected_error"),
    [
        ("t.csv", b"text_a,label\none,x\ntwo, and more,x\n", "t.csv, line 3: more cells"),
        ("t.csv", b'text_a,label\n"one,x\ntwo,x\n', "t.csv, line 2: unclosed quote"),
        ("t.csv", b"text_a,label\n\xe9,x\n", "t.csv, line 2: not UTF-8"),
        ("t.csv", b"label,text_a\nx,one\nTotal\n", "t.csv, line 3: fewer cells"),
        ("t.csv", b"txt,label\none,x\n", "no column named text_a"),
        ("t.csv", b"text_a,Text A\none,two\n", "two columns are named"),
        ("t.csv", b"text_a,label\n", "no rows"),
        ("t.csv", b"x" * 1_100_000, "limit of 1 MB"),
        ("t.jsonl", b'{"text_a": "x"}\n{"text_a": \n', "not JSON"),
        ("t.jsonl", b'{"text_a": "x"}\n7\n', "t.jsonl, line 2: expected an object"),
        ("t.json", b"[" * 100_000, "too deeply nested"),
        ("t.xlsx", b"text_a", "not a readable Excel file"),
        ("t.parquet", b"text_a", "not a readable Parquet file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_table_error_names_file_row_and_cause(tmp_path, file_name, content, expected_error):
    (tmp_path / file_name).write_bytes(content)
    with pytest.raises(UserError, match=expected_error):
        read_values(tmp_path / file_name)


def test_library_has_default_ids_and_optional_axes(workspace):
    text = "element,category,text,axes\nTon,A,Leise.,tempo=langsam|hell\nTon,B,Laut.,\n"
    first_constraint, second_constraint = read_library(workspace.write("l.csv", text)).constraints
    assert (
        first_constraint.constraint_id,
        second_constraint.constraint_id,
        second_constraint.axes,
    ) == ("ton_01", "ton_02", [])
    assert [(axis["dimension"], axis["name"]) for axis in first_constraint.axes] == [
        ("tempo", "langsam"),
        ("axis 2", "hell"),
    ]


@pytest.mark.parametrize(
    ("row", "expected_error"),
    [
        ("Ort,A,2,leise", "line 3: duplicate text 'leise'; see .*line 2"),
        ("Ton,A,1,Laut.", "line 3: duplicate id"),
        ("ton,A,2,Laut.", "line 3: 'ton' conflicts with the spelling 'Ton'"),
        (",A,2,Laut.", "line 3: element is empty"),
        ("Ton,A,zwei,Laut.", "line 3: number must be a positive integer"),
        ("Ton,A,2," + "x" * 2001, "line 3: text has 2,001 characters"),
    ],
    ids=range(6),
)
def test_invalid_library_is_rejected(workspace, row, expected_error):
    path = workspace.write("l.csv", f"element,category,number,text\nTon,A,1,Leise.\n{row}")
    with pytest.raises(UserError, match=expected_error):
        read_library(path)
