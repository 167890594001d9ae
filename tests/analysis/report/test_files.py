"""Saved figures and tables, stored descriptions, and the page's size."""

import base64
import csv
import gzip
import json
import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyprobe_analysis.report import writer
from storyprobe_analysis.report.content import Quote
from storyprobe_analysis.results import Results
from storyprobe_analysis.task import TaskAnalysis
from storyprobe_collectors.storage import warehouse
from tests.analysis.report.studies import MARKUP, compute_results, get_table

pytestmark = pytest.mark.xdist_group("report")


@pytest.fixture(scope="module")
def results(report_workspace):
    with warehouse.open_read_only(report_workspace.path) as db:
        yield compute_results(db, "selection")


def test_artifacts_include_caption_and_simulated_label(results, tmp_path):
    rates_table = get_table(results, "element_rates")
    writer.save_artifacts(
        [rates_table, get_table(results, "data_quality")], tmp_path, writer.ARTIFACT_FORMATS, True
    )
    assert (tmp_path / "element_rates.pdf").read_bytes().startswith(b"%PDF")
    svg = (tmp_path / "element_rates.svg").read_text(encoding="utf-8")
    assert "SIMULATED DATA" in svg
    assert "How often a constraint" in svg
    rows = list(csv.DictReader((tmp_path / "element_rates.csv").read_text("utf-8").splitlines()))
    assert [float(row["ci_low"]) for row in rows] == list(rates_table.frame["ci_low"])
    assert rates_table.caption in rows[0]["caption"]
    assert {row["is_synthetic"] for row in rows} == {"true"}
    latex = (tmp_path / "data_quality.tex").read_text(encoding="utf-8")
    assert all(
        fragment in latex for fragment in (r"\caption{", r"\$a\_\{1\$ \&", r"\_top", "SIMULATED")
    )
    assert not (tmp_path / "data_quality.svg").exists()


def test_stale_artifacts_are_updated_or_removed(results, tmp_path):
    rates_table = get_table(results, "element_rates")
    removed_table = get_table(results, "diversity")
    writer.save_artifacts([rates_table, removed_table], tmp_path, ["csv"], True)
    # An artifact from a release that wrote no manifest, and a file created by the user.
    for name in ("element_rates.tex", "user.csv"):
        (tmp_path / name).write_text("old")
    assert writer.save_artifacts(
        [rates_table.with_frame(rates_table.frame.head(1))], tmp_path, [], True
    )
    assert {file.name for file in tmp_path.glob("*.???")} == {
        "element_rates.csv",
        "element_rates.tex",
        "user.csv",
    }
    assert len((tmp_path / "element_rates.csv").read_text("utf-8").splitlines()) == 2
    assert "tabular" in (tmp_path / "element_rates.tex").read_text("utf-8")
    assert not writer.save_artifacts([rates_table], tmp_path / "none", [], True)


def test_result_tables_and_columns_have_comments(report_workspace):
    for catalog in ("duckdb_tables()", "duckdb_columns()"):
        comments = report_workspace.sql(
            f"select comment from {catalog} where schema_name = 'results'"
        )
        assert len(comments) > 30
        assert all(comment for (comment,) in comments)


def test_oversized_page_is_truncated_with_notice(results, tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "MAX_DATA_BYTES", 400_000)
    writer.write_page(results, tmp_path / "page.html")
    data_match = re.search(
        r'<script id="data".*?>(.*?)<', (tmp_path / "page.html").read_text("utf-8")
    )
    json_bytes = gzip.decompress(base64.b64decode(data_match[1]))
    blocks = json.loads(json_bytes)
    assert 300_000 < len(json_bytes) <= 400_000
    assert (
        0
        < len(blocks["constraint_tests"]["rows"])
        < blocks["constraint_tests"]["totalCount"]
        == 1200
    )
    assert "These are the first" in blocks["constraint_tests"]["csv"]
    assert len(blocks["element_rates"]["rows"]) == 4


def test_report_builds_for_task_with_one_declared_query(results, tmp_path, monkeypatch):
    package_directory = tmp_path / "minimal_task"
    package_directory.mkdir()
    (package_directory / "__init__.py").touch()
    query = "select model, count(*) as calls from calls where study = $study group by all"
    table_spec = {
        "title": "Tally",
        "description": "Calls.",
        "columns": "model calls",
        "query": query,
    }
    (package_directory / "results.yml").write_text(json.dumps({"tables": {"tally": table_spec}}))
    monkeypatch.syspath_prepend(tmp_path)
    analysis = TaskAnalysis(package="minimal_task", compute_tables=lambda db, study: [])
    minimal_results = Results(results.db, "selection", analysis)
    assert get_table(minimal_results, "tally").cells == [(MARKUP, "72"), ("_top", "72")]
    writer.write_page(minimal_results, tmp_path / "page.html")
    assert "<h3>Tally</h3>" in (tmp_path / "page.html").read_text("utf-8")


def test_csv_escapes_formula_in_label(results, tmp_path):
    status_table = get_table(results, "data_quality")
    writer.save_artifacts(
        [replace(status_table, frame=status_table.frame.replace(MARKUP, "=1+1"))],
        tmp_path,
        ["csv"],
        False,
    )
    assert "\n'=1+1,valid," in (tmp_path / "data_quality.csv").read_text("utf-8")


@given(st.text(max_size=12), st.lists(st.lists(st.integers(0, 14), min_size=2, max_size=2)))
def test_split_quote_preserves_text_and_highlight_spans(text, spans):
    spans = [tuple(sorted(span)) for span in spans]
    segments = writer.split_quote(Quote("", text, spans))
    assert "".join(segments) == text
    is_highlighted = [i % 2 == 1 for i, segment in enumerate(segments) for _ in segment]
    assert is_highlighted == [
        any(start <= i < end for start, end in spans) for i in range(len(text))
    ]
