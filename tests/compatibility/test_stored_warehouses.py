"""Data from released versions loads completely, and collecting again sends no request."""

import shutil
from pathlib import Path

import duckdb

from tests.compatibility.stored_studies import SIMULATED_STUDIES
from tests.workspace import ROOT

# Counted by 98a0843, without the two runs that were still in the journal.
ROW_COUNTS_98A0843 = {
    "raw.attempts": 284,
    "calls where status = 'valid'": 278,
    "selections": 277,
    "judgments": 42,
    "stories": 14,
    "checks": 128,
    "check_labels": 16,
    "results.element_rates": 6,
    "results.variant_rates": 8,
}


def count_rows(workspace, relations):
    return {name: workspace.sql(f"select count(*) from {name}")[0][0] for name in relations}


def test_warehouse_and_journal_of_d71aad0_load_completely(workspace):
    # A warehouse with a simulated similarity study, and a selection study still in the journal.
    shutil.unpack_archive(ROOT / "tests/data/format-1-d71aad0.zip", workspace.directory)
    for study in ("selection.toml", "similarity.toml"):
        workspace.run("collect", study)
    workspace.run("stats")
    expected_row_counts = {
        "raw.attempts": 47,
        "runs where status = 'valid'": 11,
        "selections": 115,
        "judgments": 9,
    }
    assert count_rows(workspace, expected_row_counts) == expected_row_counts


def test_warehouse_and_journal_of_98a0843_load_completely(workspace):
    shutil.copytree(Path(__file__).parent / "studies", workspace.directory, dirs_exist_ok=True)
    shutil.unpack_archive(ROOT / "tests/data/format-1-98a0843.zip", workspace.directory)
    with duckdb.connect(workspace.path) as db:
        db.execute("create schema if not exists intermediate")
        db.execute("create table intermediate.int_user_model as select 1")
        db.execute("create table if not exists intermediate.int_listed_picks as select 1")
    for study in ["journalled.toml", *SIMULATED_STUDIES]:
        workspace.run("collect", study)
    workspace.run("stats")
    expected_row_counts = ROW_COUNTS_98A0843 | {
        "raw.attempts": 284 + 2,
        "calls where status = 'valid'": 278 + 2,
        "selections": 277 + 2 * 20,
        "results.element_rates where study != 'journalled'": 6,
    }
    del expected_row_counts["results.element_rates"]
    # The build drops a model that was renamed, and keeps the user's table in the same schema.
    expected_row_counts |= {"duckdb_tables() where table_name = 'int_listed_picks'": 0}
    expected_row_counts |= {"intermediate.int_user_model": 1}
    assert count_rows(workspace, expected_row_counts) == expected_row_counts


def test_bundles_of_98a0843_load_completely(workspace):
    shutil.copytree(Path(__file__).parent / "studies", workspace.directory, dirs_exist_ok=True)
    shutil.unpack_archive(ROOT / "tests/data/format-1-98a0843.zip", workspace.directory / "stored")
    workspace.run("import", *sorted(workspace.directory.glob("stored/exports/*.zip")))
    for study in SIMULATED_STUDIES:
        workspace.run("collect", study)
    workspace.run("stats")
    assert count_rows(workspace, ROW_COUNTS_98A0843) == ROW_COUNTS_98A0843
