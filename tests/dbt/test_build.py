"""The dbt project as a whole: standalone builds, incremental builds, and documentation."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from storyprobe.io import catalog
from storyprobe.pipeline.studies import load_plan
from storyprobe.tasks.registry import TASKS
from tests.workspace import ROOT, Workspace, chat_body

STUDY_TEMPLATE = (
    'name = "s"\ninstructions = ["basic"]\nreplications = {}\n[simulation]\nbad_share = 0.3'
)
BIN_DIRECTORY = Path(sys.executable).parent


def read_all_marts(workspace):
    with duckdb.connect(workspace.path, read_only=True) as db:
        return {
            name: db.execute(
                f"select columns(lambda c: c != 'build_id') from {name} order by all"
            ).fetchall()
            for name in catalog.list_tables(db)
            if name != "build_info"
        }


@pytest.fixture(scope="module")
def standalone_build(tmp_path_factory):
    """A released warehouse, built by `dbt build` with all of its tests, and the manifest."""
    workspace = Workspace(tmp_path_factory.mktemp("standalone"))
    shutil.unpack_archive(ROOT / "tests/data/format-1-d71aad0.zip", workspace.directory)
    path_options = [f"--{name}-path={workspace.directory / name}" for name in ("target", "log")]
    dbt_process = subprocess.run(
        [BIN_DIRECTORY / "dbt", "build", *path_options],
        cwd=ROOT,
        env=os.environ | {"STORYPROBE_DB": str(workspace.path)},
        capture_output=True,
        text=True,
    )
    assert dbt_process.returncode == 0, dbt_process.stdout
    assert "unit test" in dbt_process.stdout
    nodes = json.loads((workspace.directory / "target/manifest.json").read_text())["nodes"]
    return workspace, nodes


def get_layer(node):
    """Return the index of the node's layer, and its task if it has one."""
    directory = "seeds" if node["resource_type"] == "seed" else node["fqn"][1]
    if directory in TASKS:
        return 3, directory
    return {"seeds": 0, "staging": 1, "core": 2, "marts": 4}[directory], None


@pytest.mark.xdist_group("standalone")
def test_models_depend_only_on_earlier_layers(standalone_build):
    models = [node for node in standalone_build[1].values() if node["resource_type"] == "model"]
    assert len(models) > 50
    for model in models:
        layer_index, task = get_layer(model)
        for parent_id in model["depends_on"]["nodes"]:
            edge = f"{parent_id} -> {model['name']}"
            assert parent_id.startswith("source.") == (layer_index == 1), edge
            if parent_id in standalone_build[1]:
                parent_layer_index, parent_task = get_layer(standalone_build[1][parent_id])
                assert parent_layer_index <= layer_index and (
                    parent_task in (None, task) or layer_index == 4
                ), edge
                # A task's intermediate models never depend on its marts, except in statistics/.
                is_intermediate = (
                    task and model["fqn"][-2] == "intermediate" and parent_task == task
                )
                assert not (is_intermediate and "marts" in standalone_build[1][parent_id]["fqn"]), (
                    edge
                )
        assert layer_index == 1 or not re.search(r"(from|join) raw\.", model["raw_code"]), model[
            "name"
        ]


@pytest.mark.xdist_group("standalone")
def test_every_mart_has_a_uniqueness_test(standalone_build):
    nodes = standalone_build[1].values()
    tested_node_ids = {
        node["attached_node"]
        for node in nodes
        if node.get("test_metadata", {}).get("name") in ("unique", "unique_key")
    }
    marts = [n for n in nodes if n["resource_type"] == "model" and n["schema"] == "main"]
    assert [mart["name"] for mart in marts if mart["unique_id"] not in tested_node_ids] == []


@pytest.mark.xdist_group("standalone")
def test_every_mart_can_be_filtered_by_study(standalone_build):
    with duckdb.connect(standalone_build[0].path, read_only=True) as db:
        for name, columns in catalog.list_tables(db).items():
            if name != "build_info":
                predicate = catalog.build_study_filter(name, columns, "unknown")
                assert db.execute(f"select count(*) from {name} where {predicate}").fetchall() == [
                    (0,)
                ]


@pytest.mark.xdist_group("standalone")
def test_every_table_and_column_has_a_comment(standalone_build):
    workspace, nodes = standalone_build
    relations = [n for n in nodes.values() if n["resource_type"] in ("model", "seed")]
    expected_tables = {f"{node['schema']}.{node['name']}" for node in relations} | {"raw.attempts"}
    comments = workspace.sql(
        """select schema_name || '.' || table_name, column_name, comment from duckdb_columns()
        union all select schema_name || '.' || table_name, '', comment from duckdb_tables()
        union all select schema_name || '.' || view_name, '', comment from duckdb_views()"""
    )
    assert expected_tables <= {table for table, _, _ in comments}
    assert [
        (t, column) for t, column, comment in comments if t in expected_tables and not comment
    ] == []


@pytest.mark.xdist_group("standalone")
def test_views_use_only_duckdb_1_4_functions(standalone_build):
    views = standalone_build[0].sql("select view_name, sql from duckdb_views() where not internal")
    node_names = {node["name"] for node in standalone_build[1].values()}
    assert [name for name, sql in views if name in node_names and re.search(r'\bif"?\(', sql)] == []


def test_an_empty_warehouse_builds(workspace):
    workspace.run("build")
    assert "no studies yet" in workspace.run("stats", code=1)


def test_an_incremental_build_equals_a_full_refresh(workspace):
    workspace.run("collect", workspace.write("s.toml", STUDY_TEMPLATE.format(3)))
    workspace.run("stats")
    # New runs, and invalid responses replaced by a valid response and by an empty response.
    plan = load_plan(workspace.write("s.toml", STUDY_TEMPLATE.format(5)))
    partial_runs_query = (
        "select arm_id, replication from runs where status != 'valid' and n_matched > 0"
    )
    arms = {arm.id: arm for arm in plan.arms}
    corrected_request, emptied_request, *_ = (
        plan.build_request(arms[a], str(n)) for a, n in workspace.sql(partial_runs_query)
    )
    responses = [
        (corrected_request, chat_body(plan.simulate_response(corrected_request, n)[0]))
        for n in range(1, 6)
    ]
    workspace.store(plan, [*responses, (emptied_request, chat_body(""))])
    workspace.run("collect", "s.toml")
    assert "older than the raw responses" in workspace.run("sql", "select 1")

    workspace.run("build")
    assert "results of s are older" in workspace.run("sql", "from results.notes")
    workspace.run("stats")
    assert "older" not in workspace.run("sql", "from results.notes")
    assert workspace.sql("select is_reused from build_info") == [(True,)]
    assert workspace.sql("select count(distinct build_id) from responses") == [(2,)]
    statuses = dict(workspace.sql("select run_id, status from runs"))
    assert (len(statuses), statuses[corrected_request.id], statuses[emptied_request.id]) == (
        55,
        "valid",
        "empty",
    )
    incremental_marts = read_all_marts(workspace)
    workspace.run("build", "--full-refresh")
    assert workspace.sql("select count(distinct build_id) from responses") == [(1,)]
    assert read_all_marts(workspace) == incremental_marts


def test_changed_seed_reparses_stored_responses(tmp_path):
    project_directory = tmp_path / "project"
    for name in ("storyprobe", "models", "seeds", "dbt_project"):
        shutil.copytree(ROOT / name, project_directory / name)
    for name in ("dbt_project.yml", "profiles.yml"):
        shutil.copy(ROOT / name, project_directory)
    workspace = Workspace(tmp_path)
    workspace.run("collect", workspace.write("s.toml", STUDY_TEMPLATE.format(1)))

    def build_and_get_statuses():
        environment = os.environ | {
            "PYTHONPATH": str(project_directory),
            "XDG_CACHE_HOME": str(project_directory),
        }
        subprocess.run(
            [BIN_DIRECTORY / "storyprobe", "build"], cwd=tmp_path, env=environment, check=True
        )
        return {status for (status,) in workspace.sql("select status from runs")}

    assert "valid" in build_and_get_statuses()
    seed_path = project_directory / "seeds/finish_reasons.csv"
    seed_path.write_text(seed_path.read_text().replace("stop,complete", "stop,truncated"))
    assert build_and_get_statuses() == {"truncated"}


@pytest.mark.parametrize("command", ["validate", "stats", "report", "export"])
def test_missing_warehouse_is_a_user_error(workspace, command):
    assert "There is no warehouse" in workspace.run(command, code=1)


def test_sql_prints_csv_and_cannot_write(workspace):
    workspace.run("collect", workspace.write("s.toml", STUDY_TEMPLATE.format(1)))
    assert workspace.run("sql", "select 'nan'::double as x", "--format=json") == '[{"x": null}]\n'
    assert "empty" in workspace.run("sql", " ", code=1)
    output = workspace.run("sql", "select -1 as n, '=a,b' as t, true as b", "--format", "csv")
    assert output == 'n,t,b\n-1,"\'=a,b",true\n'
    assert "read-only" in workspace.run("sql", "delete from raw.attempts", code=1)
    assert "storyprobe build" in workspace.run("sql", "from runs", code=1)
    assert "\x1b" not in workspace.run("sql", "select chr(27) || '[2J'")
