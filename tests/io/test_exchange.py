"""A study with a custom library, end to end, and the export and import of its data."""

import csv
import json
import zipfile

import pandas as pd
import pytest

import storyprobe
from storyprobe.pipeline.studies import load_plan
from storyprobe_collectors.errors import UserError
from tests.workspace import Workspace

pytestmark = pytest.mark.xdist_group("exchange")

CATEGORY_SIZES = {
    "Handlung": {"Wende": 14, "Ende": 6},
    "語り": {"視点": 9, "時制": 4, "Ende": 3},
    "Ton": {"Laut": 8},
}
LIBRARY_CSV = "element;category;text;axes\n" + "".join(
    f"{element};{category};{element}・{category}: Größe {n} zählt.;Maß={n % 2}\n"
    for element, categories in CATEGORY_SIZES.items()
    for category, constraint_count in categories.items()
    for n in range(constraint_count)
)
STUDY_TOML = """
name = "eigen"
library = "bibliothek.csv"
prompts = "worte"
instructions = ["knapp", "basic"]
replications = 6
stage2_replications = 300
k = 8
k_per_element = 2

[simulation]
elements = { "語り" = 1.5, "Ton" = 0.7 }
categories = { "Wende" = 1.6 }
constraint_spread = 0.1
"""
MODEL_TABLES = ['[[models]]\nname = "=sim(1)"\n', "[[models]]\nname = \"sim '2'\"\n"]


def write_study_files(workspace, study_toml):
    workspace.write("bibliothek.csv", LIBRARY_CSV)
    workspace.write("worte/instructions/knapp.txt", "Fasse dich kurz.")
    return workspace.write("s.toml", study_toml)


def read_results(workspace):
    table_names = [
        n for n in storyprobe.tables(warehouse=workspace.path) if n.startswith("results.")
    ]
    table_names = [
        name for name in table_names if name != "results.validation"
    ]  # `stats` does not write it.
    return {name: storyprobe.table(name, "eigen", warehouse=workspace.path) for name in table_names}


@pytest.fixture(scope="module")
def source_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("source"))
    workspace.run("collect", workspace.write("other.toml", "replications = 1"))
    workspace.run("run", write_study_files(workspace, STUDY_TOML + "".join(MODEL_TABLES)))
    workspace.run("export", "eigen", "--format", "bundle")
    return workspace


def test_simulated_rate_ratios_are_recovered_with_unequal_element_sizes(source_workspace):
    query = "select {}, rate_ratio from results.{}_rates where estimand = 'averaged'"
    query += " and study = 'eigen'"
    element_rate_ratios = dict(source_workspace.sql(query.format("element", "element")))
    assert element_rate_ratios == pytest.approx({"Handlung": 1, "語り": 1.5, "Ton": 0.7}, rel=0.07)
    assert dict(source_workspace.sql(query.format("category", "category")))[
        "Wende"
    ] == pytest.approx(1.6, rel=0.12)
    assert source_workspace.sql(
        "select count(*) from constraints group by library_id order by 1"
    ) == [
        (44,),
        (200,),
    ]


def test_edited_library_is_rejected_after_collection(source_workspace):
    source_workspace.write("bibliothek.csv", LIBRARY_CSV.replace("Größe 1 ", "Breite 1 "))
    assert "the library was" in source_workspace.run("collect", "s.toml", code=1)
    source_workspace.write("bibliothek.csv", LIBRARY_CSV)


def test_bundle_import_reproduces_every_result_and_is_idempotent(source_workspace, workspace):
    bundle_path = source_workspace.directory / "exports/eigen.zip"
    assert "1,416 new attempts" in workspace.run("import", bundle_path)
    assert "0 new attempts" in workspace.run("import", bundle_path)
    workspace.run("stats")
    assert workspace.sql("select study from studies") == [("eigen",)]
    imported_results, original_results = read_results(workspace), read_results(source_workspace)
    assert list(imported_results) == list(original_results)
    for name, frame in original_results.items():
        pd.testing.assert_frame_equal(imported_results[name], frame, check_exact=True, obj=name)


def test_the_bundles_study_file_generates_the_same_requests(source_workspace, tmp_path):
    zipfile.ZipFile(source_workspace.directory / "exports/eigen.zip").extractall(tmp_path)
    bundled_plan, original_plan = (
        load_plan(tmp_path / "study.toml"),
        load_plan(source_workspace.directory / "s.toml"),
    )
    assert [arm.id for arm in bundled_plan.arms] == [arm.id for arm in original_plan.arms]


def test_bundle_merges_only_into_a_study_with_the_same_design(source_workspace, workspace):
    bundle_path = source_workspace.directory / "exports/eigen.zip"
    small_study_toml = STUDY_TOML.replace("= 300", "= 1") + '[[models]]\nname = "third"'
    workspace.run("collect", write_study_files(workspace, "seed = 2\n" + small_study_toml))
    assert "the seed was" in workspace.run("import", bundle_path, code=1)
    assert workspace.sql("select count(distinct model) from raw.arms") == [(1,)]

    workspace.path.unlink()
    workspace.run("collect", write_study_files(workspace, small_study_toml))
    workspace.run("import", bundle_path)
    workspace.run("build")
    assert workspace.sql(
        "select count(*) from runs where answers = 1 group by model order by 1"
    ) == [
        (110,),
        (708,),
        (708,),
    ]


def test_corrupt_bundle_rolls_back_the_import(source_workspace, workspace):
    content = bytearray((source_workspace.directory / "exports/eigen.zip").read_bytes())
    content[len(content) // 2] ^= 0xFF
    (workspace.directory / "corrupt.zip").write_bytes(content)
    assert "Nothing was imported" in workspace.run("import", "corrupt.zip", code=1)
    assert workspace.sql("select count(*) from raw.documents") == [(0,)]


def test_csv_export_escapes_formula_prefixes(source_workspace):
    source_workspace.run("export", "eigen", "--format", "csv", "--out", "csv")
    source_workspace.run("export", "eigen", "--out", "parquet")
    cells = {
        cell
        for file in (source_workspace.directory / "csv").iterdir()
        for row in csv.reader(file.open(encoding="utf-8", newline=""))
        for cell in row
    }
    assert "'=sim(1)" in cells
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@", "'-0."))]
    runs = pd.read_parquet(source_workspace.directory / "parquet/runs.parquet")
    assert (set(runs["study"]), set(runs["model"])) == ({"eigen"}, {"=sim(1)", "sim '2'"})


def test_python_api_returns_data_frames(source_workspace):
    assert len(storyprobe.table("constraints", "eigen", warehouse=source_workspace.path)) == 44
    rows = storyprobe.query(
        "from runs where model = ?", ["sim '2'"], warehouse=source_workspace.path
    )
    assert set(rows["model"]) == {"sim '2'"}
    with pytest.raises(UserError, match="Did you mean 'selections'"):
        storyprobe.table("selection", warehouse=source_workspace.path)


def build_picks(*author_names):
    return [{"constraint": f"Write like {name}.", "reason": "Why not."} for name in author_names]


def test_imported_responses_are_parsed_like_collected_responses(workspace):
    factors = {"model": "m", "instruction": "Basic", "condition": "1-1", "element": "style"}
    constraint_order = [f"style_{n:02}" for n in range(50, 0, -1)]
    rows = [
        factors | {"answer": build_picks("Lu Xun"), "order": constraint_order},
        factors | {"answer": json.dumps(build_picks("Han Kang"))},
        factors | {"answer": json.dumps(build_picks("Han Kang"))},
        factors | {"answer": "[{", "finish_reason": "MAX_TOKENS"},
    ]
    workspace.write("external.jsonl", "\n".join(map(json.dumps, rows)))
    row_template = (
        "Model;Instruction;Condition;Element;Replication;Answer\nm;basic;1-1;Style;{};No."
    )
    workspace.write("unnumbered.csv", row_template.format(""))
    workspace.write("additional.csv", row_template.format(5))
    assert "4 new attempts" in workspace.run("import", "external.jsonl")
    assert "unnumbered.csv" in workspace.run("import", "unnumbered.csv", "--study=external", code=1)
    assert "1 new attempts" in workspace.run("import", "additional.csv", "--study", "external")
    assert "0 new attempts" in workspace.run("import", "external.jsonl")
    workspace.run("stats", workspace.write("external.toml", "min_valid_share = 0.1"))
    assert workspace.sql("select definition ->> 'min_valid_share' from studies") == [("0.1",)]
    assert workspace.sql(
        "select status, constraint_id, list_position from runs left join selections using (run_id)"
        " where study = 'external' and not runs.is_synthetic order by replication"
    ) == [
        ("valid", "style_02", 49),
        ("valid", "style_09", None),
        ("valid", "style_09", None),
        ("truncated", None, None),
        ("unparseable", None, None),
    ]


@pytest.mark.parametrize(
    ("csv_row", "expected_error"),
    [
        ("m,basic,02-Feb,,2,,[]", "line 3: condition is '02-Feb'"),
        ("m,basic,1-2,,2,,[]", "line 3: element is empty"),
        ("m,basic,2-2,,1,,[1]", "line 3: replication 1"),
        ("M,basic,2-2,,2,,[]", "line 3: "),
        ("m,basic,2-2,,2,event_01,[]", "line 3: order"),
    ],
)
def test_invalid_row_rolls_back_the_import(workspace, csv_row, expected_error):
    header = "model,instruction,condition,element,replication,order,answer"
    workspace.write("a.csv", f"{header}\nm,basic,2-2,,1,,[]\n{csv_row}")
    assert expected_error in workspace.run("import", "a.csv", code=1)
    assert workspace.sql("select count(*) from raw.attempts") == [(0,)]
