"""`show`, `remove`, and result freshness, on one warehouse."""

import pytest

from storyprobe.dbt import server
from storyprobe.io import catalog
from storyprobe.pipeline.studies import load_plan
from storyprobe_collectors.storage import warehouse
from tests.workspace import Workspace

pytestmark = pytest.mark.xdist_group("commands")

STUDY_TEMPLATE = """name = "{}"
conditions = ["2-2", "3"]
instructions = ["basic"]
replications = 8
[simulation]
bad_share = 0
"""


@pytest.fixture(scope="module")
def shared_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("commands"))
    workspace.run("collect", workspace.write("retained.toml", STUDY_TEMPLATE.format("retained")))
    workspace.run("run", workspace.write("removed.toml", STUDY_TEMPLATE.format("removed")))
    return workspace


def test_second_run_skips_the_build_and_restores_a_deleted_report(shared_workspace, monkeypatch):
    monkeypatch.setattr(server, "run_dbt", pytest.fail)
    (shared_workspace.directory / "reports/removed.html").unlink()
    assert "Style" in shared_workspace.run("run", "removed.toml")
    assert (shared_workspace.directory / "reports/removed.html").exists()


def test_show_prints_the_exact_prompt_and_the_parsed_response(shared_workspace):
    plan = load_plan(shared_workspace.directory / "retained.toml")
    for arm in plan.arms:
        request = plan.build_request(arm, "2")
        output = shared_workspace.run("show", request.id)
        assert f"--- system ---\n{arm.system_prompt}\n" in output
        assert f"--- user ---\n{request.prompt}\n" in output
        assert "status: valid" in output and "SIMULATED" in output
        pick_rows = shared_workspace.sql(
            f"select constraint_id from selections where run_id = '{request.id}'"
        )
        assert len(pick_rows) == 20 and all(
            constraint_id in output for (constraint_id,) in pick_rows
        )
    [(attempt_id,)] = shared_workspace.sql(
        f"select attempt_id from runs where run_id = '{request.id}'"
    )
    assert shared_workspace.run("show", attempt_id) == output
    assert "no request" in shared_workspace.run("show", "x' or true or '", code=1)


def test_uncollected_study_file_is_not_registered(shared_workspace):
    assert "no study named" in shared_workspace.run(
        "stats", shared_workspace.write("new.toml", STUDY_TEMPLATE.format("new")), code=1
    )
    assert not shared_workspace.sql("from raw.plans where study = 'new'")


def test_study_name_reloads_its_file_unless_the_design_changed(shared_workspace):
    shared_workspace.write(
        "retained.toml",
        STUDY_TEMPLATE.format("retained") + '[analysis]\nbaseline_element = "Style"',
    )
    assert "The files of retained have changed" in shared_workspace.run("stats", "retained")
    baseline_query = "select distinct baseline from results.element_rates where study = 'retained'"
    assert shared_workspace.sql(baseline_query) == [("Style",)]
    shared_workspace.write("retained.toml", "seed = 2\n" + STUDY_TEMPLATE.format("retained"))
    output = shared_workspace.run("export", "retained", "--format", "bundle")
    assert "the seed was 1, now 2" in output and "as it was last read" in output


def test_remove_clears_every_table_and_undo_restores_it(shared_workspace):
    def count_study_rows():
        with warehouse.open_read_only(shared_workspace.path) as db:
            tables = catalog.list_tables(db)
        arm_ids = [arm.id for arm in load_plan(shared_workspace.directory / "removed.toml").arms]
        pattern = "|".join(["'?study'?: removed", *arm_ids])
        count_query = " union all ".join(
            f"""select '{name}', count(*) from {name} as t
            where regexp_matches(t::text, '{pattern.replace("'", "''")}')"""
            for name in tables
        )
        return {
            name: row_count for name, row_count in shared_workspace.sql(count_query) if row_count
        }

    initial_row_counts, raw_attempts = (
        count_study_rows(),
        shared_workspace.sql("from raw.attempts order by all"),
    )
    assert {"runs", "selections", "responses", "results.element_rates"} <= set(initial_row_counts)
    shared_workspace.run("remove", "removed", input="n\n", code=1)
    assert count_study_rows() == initial_row_counts
    shared_workspace.run("remove", "removed", input="y\n")
    assert count_study_rows() == {}
    assert "removed" not in shared_workspace.run("status")
    assert "no study named" in shared_workspace.run("stats", "removed", code=1)
    # Collecting a removed study would reset its budget.
    assert "--undo" in shared_workspace.run("collect", "removed.toml", code=1)
    shared_workspace.run("remove", "removed", "--undo")
    assert "Collected 0 new responses" in shared_workspace.run("run", "removed.toml")
    assert count_study_rows() == initial_row_counts
    assert shared_workspace.sql("from raw.attempts order by all") == raw_attempts
