import json
import shutil

import duckdb
import pytest
from great_expectations.expectations import ExpectColumnValuesToNotBeNull

from storyprobe_analysis.selection.task import ANALYSIS as SELECTION_ANALYSIS
from storyprobe_analysis.similarity.task import ANALYSIS as SIMILARITY_ANALYSIS
from storyprobe_analysis.validation import validate_study
from tests.workspace import ROOT, Workspace

pytestmark = pytest.mark.xdist_group("validation")

SELECTION_STUDY = (
    'name = "s"\nreplications = 4\ninstructions = ["basic"]\n[simulation]\nbad_share = 0.1'
)
SIMILARITY_STUDY = 'task = "similarity"\ndata = "t.jsonl"\nmethods = ["verbose_scoring"]'


@pytest.fixture(scope="module")
def built_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("validation"))
    workspace.run("collect", workspace.write("s.toml", SELECTION_STUDY))
    triple_lines = (ROOT / "studies/example-triples.jsonl").read_text().splitlines()
    workspace.write("t.jsonl", "\n".join(triple_lines[:6]))
    workspace.run("collect", workspace.write("j.toml", SIMILARITY_STUDY))
    arm_factors = {"model": "m", "instruction": "basic", "condition": "2-1"}
    rows = [arm_factors | {"answer": text} for text in ("Prose.", "")]
    workspace.run("import", workspace.write("imported.json", json.dumps(rows)))
    workspace.run("build")
    return workspace


@pytest.fixture
def copied_workspace(built_workspace, workspace):
    shutil.copy(built_workspace.path, workspace.path)
    return workspace


def corrupt_run(workspace, condition, *statements):
    with duckdb.connect(workspace.path) as db:
        query = "select min(run_id) from runs where status = 'valid' and condition = ?"
        [(run_id,)] = db.execute(query, [condition]).fetchall()
        for statement in statements:
            db.execute(statement.replace("$run", f"run_id = '{run_id}'"))
    return run_id


def test_invalid_responses_within_threshold_are_counted_and_pass(built_workspace):
    [(valid_count,)] = built_workspace.sql("select count(*) from runs where status = 'valid'")
    output = built_workspace.run("validate", "s")
    assert 36 <= valid_count < 44
    assert ["simulated", "44", str(valid_count)] in [
        line.split()[:3] for line in output.splitlines()
    ]
    assert "SIMULATED" in output
    assert built_workspace.sql(
        "select n_checked, n_failed, holds from results.validation"
        " where study = 's' and claim = 'A valid run picks nothing twice'"
    ) == [(valid_count, 0, True)]


@pytest.mark.parametrize(
    ("condition", "statement", "claim"),
    [
        ("2-2", "delete from selections where $run and pick_number = 1", "the K picks"),
        ("2-1", "delete from selections where $run and pick_number = 1", "is matched"),
        ("2-1", "insert into selections from selections where $run limit 1", "nothing twice"),
        ("1-2", "update selections set list_position = 99 where $run", "was offered"),
        ("3", "update run_elements set picks = 6 where $run and element = 'Style'", "over its"),
        ("3", "update run_elements set picks = 4 where $run and element = 'Style'", "under its"),
        ("2-2", "update runs set read_method = null where $run", "parsed as JSON"),
        ("2-2", "update runs set status = 'unknown' where $run", "a known one"),
        ("2-2", "insert into runs from runs where $run", "has one row"),
    ],
)
def test_failed_invariant_reports_run_id_and_advice(copied_workspace, condition, statement, claim):
    run_id = corrupt_run(copied_workspace, condition, statement)
    output = copied_workspace.run("validate", "s", code=1)
    assert any(claim in line and run_id in line for line in output.splitlines())
    assert "build --full-refresh" in output
    stored_failures = copied_workspace.sql(
        "select claim, detail from results.validation where not holds"
    )
    assert any(
        claim in stored_claim and run_id in detail for stored_claim, detail in stored_failures
    )


def test_missing_run_or_attempt_fails_validation(copied_workspace):
    delete_attempt_sql = (
        "delete from responses where attempt_id in (select attempt_id from runs where $run)"
    )
    corrupt_run(copied_workspace, "2-2", delete_attempt_sql, "delete from runs where $run")
    output = copied_workspace.run("validate", "s", code=1)
    assert "Every planned run is present" in output
    assert "Each raw attempt reaches the marts" in output


def test_model_below_min_valid_share_fails_and_lists_its_runs(copied_workspace):
    [(run_id, status)] = copied_workspace.sql(
        "select run_id, status from runs where study = 's' and status != 'valid' order by 1 limit 1"
    )
    output = copied_workspace.run(
        "validate",
        copied_workspace.write("s.toml", "min_valid_share = 1\n" + SELECTION_STUDY),
        code=1,
    )
    assert "below `min_valid_share` (100%)" in output
    assert any(status in line and run_id in line for line in output.splitlines())
    assert "Next:" in output


def test_multiple_served_models_fail_validation(copied_workspace):
    update_sql = "update runs set served_model = 'other.gguf' where $run"
    run_id = corrupt_run(copied_workspace, "2-2", update_sql)
    assert f"other.gguf: {run_id}" in copied_workspace.run("validate", "s", code=1)


def test_expectation_error_exits_with_code_3(built_workspace, monkeypatch):
    expectation = ExpectColumnValuesToNotBeNull(description="Faulty", column="no_such_column")
    suites = {"select run_id from runs where study = ?": [expectation]}
    monkeypatch.setitem(vars(SELECTION_ANALYSIS), "build_suites", lambda: suites)
    assert "says nothing about your data" in built_workspace.run("validate", "s", code=3)


def test_advice_for_imported_responses_omits_reask(built_workspace):
    output = built_workspace.run("validate", "imported", code=1)
    assert "import under a new study name" in output
    assert "reask" not in output


FIRST_ROW_FILTER = "where rowid = (select min(rowid) from {} where status = 'valid')"
SCORE_FILTER = FIRST_ROW_FILTER.format("judge_scores")
JUDGMENT_FILTER = FIRST_ROW_FILTER.format("judgments")


def test_every_similarity_invariant_can_fail(copied_workspace):
    def list_failed_claims(*statements):
        with duckdb.connect(copied_workspace.path) as db:
            db.execute(";".join(["begin", *statements]))
            rows = validate_study(db, "j", SIMILARITY_ANALYSIS)
        return set(rows.query("not holds")["claim"])

    def build_score_update(name_substring, value):
        columns = [
            name for name in copied_workspace.frame("from judge_scores") if name_substring in name
        ]
        assignments = ", ".join(f"{column} = {value}" for column in columns)
        return f"update judge_scores set {assignments} {SCORE_FILTER}"

    assert list_failed_claims() == set()
    null_failures = list_failed_claims(
        build_score_update("_sim_", "null"),
        build_score_update("closer_by_", "null"),
        f"update judge_calls set status = null {FIRST_ROW_FILTER.format('judge_calls')}",
        f"delete from judgments {JUDGMENT_FILTER}",
        f"update judgments set closer = null {JUDGMENT_FILTER}",
    )
    range_failures = list_failed_claims(
        build_score_update("_sim_", 1.5),
        build_score_update("closer_by_", "'C'"),
        f"update judge_calls set status = 'unknown' {FIRST_ROW_FILTER.format('judge_calls')}",
        "insert into judge_calls from judge_calls limit 1",
        f"update judgments set closer = 'C', is_correct = true {JUDGMENT_FILTER}",
        "insert into judgments from judgments limit 1",
    )
    assert "A valid answer gives theme_sim_a" in null_failures - range_failures
    assert "theme_sim_a lies between 0 and 1" in range_failures - null_failures
    assert null_failures | range_failures >= {
        expectation.description
        for suite in SIMILARITY_ANALYSIS.build_suites().values()
        for expectation in suite
    }
