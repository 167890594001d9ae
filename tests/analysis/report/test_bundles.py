"""Round trips of a similarity study's results through a bundle."""

import shutil

import pytest

from tests.analysis.report.studies import MODELS_TOML, SIMILARITY_STUDY

pytestmark = pytest.mark.xdist_group("report")


def test_similarity_bundle_reproduces_results(report_workspace, workspace):
    report_workspace.run(
        "export", "similarity", "--format", "bundle", "--out", workspace.directory / "s.zip"
    )
    workspace.run("import", "s.zip")
    shutil.unpack_archive(workspace.directory / "s.zip", workspace.directory)
    assert "Collected 0 new responses" in workspace.run("run", "study.toml")
    for (table,) in workspace.sql(
        "select table_name from duckdb_tables() where schema_name = 'results'"
        " and table_name != 'provenance'"  # The bundle's study file is a later plan.
    ):
        query = (
            f"select columns(*)::text from results.{table} where study = 'similarity' order by all"
        )
        assert workspace.sql(query) == report_workspace.sql(query)


def test_results_are_retained_for_judge_removed_from_study_file(report_workspace, workspace):
    report_workspace.run("export", "similarity", "--format", "bundle", "--out", workspace.directory)
    workspace.run("import", "similarity.zip")
    shutil.copy(report_workspace.directory / "triples.jsonl", workspace.directory)
    workspace.run("run", workspace.write("s.toml", SIMILARITY_STUDY.replace(MODELS_TOML, "")))
    query = (
        "select model, method, n, accuracy from results.judge_accuracy where model != 'simulated'"
    )
    assert sorted(workspace.sql(query)) == sorted(report_workspace.sql(query))
    assert len(workspace.sql("from results.judge_accuracy")) == 9
