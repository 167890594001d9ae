"""Clock skew, edited bundles, re-saved files and disk failures corrupt no stored data."""

import json
import resource
import shutil
import signal
import subprocess
import sys
import unicodedata
import zipfile

import duckdb
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from storyprobe.io.library import load_library, read_library
from storyprobe.pipeline.studies import load_plan, load_study
from storyprobe.tasks.similarity.story_store import StoryStore
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import Document
from storyprobe_collectors.storage import raw, records, warehouse
from tests.workspace import ROOT, Workspace

pytestmark = pytest.mark.xdist_group("stored")

SELECTION_STUDY = 'conditions = ["2-2"]\ninstructions = ["basic"]\nreplications = {}\n'
SIMILARITY_STUDY = 'task = "similarity"\ndata = "{}"\nmethods = ["no_monologue", "no_why"]\n'
TRIPLES_CSV = "anchor_text,text_a,text_b,text_a_is_closer,genre\nOne.,Two.,Three.,true,saga\n,,,,\n"
TRIPLES_CSV += "Four.,Five.,Six.,false,farce\n"
ROWS_FILE_NAME = "raw.v1.jsonl"


def get_replication_count(workspace):
    query = "select definition ->> 'replications' from raw.plans where study = 's'"
    return int(workspace.sql(f"{query} order by planned_at desc, plan_id limit 1")[0][0])


def count_raw_rows(workspace):
    with warehouse.open_read_only(workspace.path) as db:
        return raw.count_rows(db)


@pytest.fixture(scope="module")
def source_workspace(tmp_path_factory):
    source_workspace = Workspace(tmp_path_factory.mktemp("source"))
    source_workspace.write("t.csv", TRIPLES_CSV)
    source_workspace.run("collect", source_workspace.write("s.toml", SELECTION_STUDY.format(2)))
    settings = SIMILARITY_STUDY.format("t.csv") + "[simulation]\nbad_share = 0"
    source_workspace.run("collect", source_workspace.write("t.toml", settings))
    source_workspace.run("export", "--format", "bundle")
    return source_workspace


def write_edited_bundle(source_workspace, workspace, study, table, edit_row):
    """Copy the bundle with a table's first row changed, or dropped if `edit_row` returns None."""
    with zipfile.ZipFile(source_workspace.directory / f"exports/{study}.zip") as bundle:
        lines = [json.loads(line) for line in bundle.read(ROWS_FILE_NAME).splitlines()]
    line = next(line for line in lines if table in line)
    line[table] = (changes := edit_row(line[table])) and line[table] | changes
    with zipfile.ZipFile(workspace.directory / "edited.zip", "w") as bundle:
        retained_lines = [line for line in lines if all(line.values())]
        bundle.writestr(ROWS_FILE_NAME, "".join(json.dumps(line) + "\n" for line in retained_lines))
    return "edited.zip"


def make_definition_editor(**changes):
    return lambda row: {"definition": json.dumps(json.loads(row["definition"]) | changes)}


def test_edited_plan_becomes_current_despite_clock_skew(workspace, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(records, "format_current_time", lambda: "2099-01-01T00:00:00")
        workspace.run("collect", workspace.write("s.toml", SELECTION_STUDY.format(1)))
    workspace.run("collect", workspace.write("s.toml", SELECTION_STUDY.format(2)))
    assert get_replication_count(workspace) == 2


@pytest.mark.parametrize("year", [1999, 2099])
def test_last_imported_plan_is_current_despite_clock_skew(source_workspace, workspace, year):
    bundle_path = write_edited_bundle(
        source_workspace, workspace, "s", "plans", lambda _: {"planned_at": f"{year}-01-01"}
    )
    workspace.run("collect", workspace.write("s.toml", SELECTION_STUDY.format(1)))
    workspace.run("import", bundle_path)
    assert get_replication_count(workspace) == 2
    workspace.run("collect", workspace.write("s.toml", SELECTION_STUDY.format(3)))
    workspace.run("import", bundle_path)
    assert get_replication_count(workspace) == 3


@pytest.mark.parametrize("exception", [KeyboardInterrupt(), RuntimeError("Query interrupted")])
def test_interrupted_import_is_rolled_back(workspace, monkeypatch, exception):
    csv_line = "m,basic,2-1," + "x" * 100_000 + "\n"
    workspace.write("a.csv", "model,instruction,condition,answer\n" + csv_line * 60)
    from_request = records.RequestRecord.from_request

    def raise_on_unit_55(request):
        if request.unit == "55":
            raise exception
        return from_request(request)

    with monkeypatch.context() as patch:
        patch.setattr(records.RequestRecord, "from_request", raise_on_unit_55)
        assert "Interrupted" in workspace.run("import", "a.csv", code=130)
    assert count_raw_rows(workspace) == 0
    assert "60 new attempts" in workspace.run("import", "a.csv")


@pytest.mark.parametrize(
    ("study", "table", "edit_row", "expected_error"),
    [
        ("s", "documents", lambda r: {"content": r["content"].replace("a", "o")}, "was edited"),
        ("s", "plans", lambda _: {"definition": "{broken"}, "(plans)"),
        ("s", "plans", lambda _: {"definition": "{}"}, "'name' is missing"),
        ("s", "plans", make_definition_editor(budget_usd="lots"), "budget_usd"),
        ("s", "plans", lambda _: {"task": "other"}, "no task 'other'"),
        ("s", "plans", lambda _: {"is_synthetic": False}, "simulated was True"),
        ("s", "plans", lambda _: {"document_id": "0" * 16}, "missing row"),
        ("s", "plans", lambda _: {"arms": [{"arm_id": "x", "units": 1}]}, "missing row"),
        ("s", "arms", lambda _: {"provider": "openai"}, "was edited"),
        ("s", "arms", lambda _: {"template": "Choose."}, "was edited"),
        ("s", "requests", lambda _: {"options": [1, 999]}, "not in its library"),
        ("s", "requests", lambda _: {"inputs": "{"}, "is malformed"),
        ("s", "requests", lambda _: None, "missing row"),
        ("t", "plans", make_definition_editor(gate={}), "'min_margin' is missing"),
        ("t", "documents", lambda _: None, "is missing"),
    ],
)
def test_invalid_bundle_adds_no_row(
    source_workspace, workspace, study, table, edit_row, expected_error
):
    bundle_path = write_edited_bundle(source_workspace, workspace, study, table, edit_row)
    assert expected_error in workspace.run("import", bundle_path, code=1)
    assert count_raw_rows(workspace) == 0


def test_study_option_must_match_the_bundle(source_workspace, workspace):
    bundle_path = source_workspace.directory / "exports/t.zip"
    assert "'t', not 'other'" in workspace.run("import", bundle_path, "--study=other", code=1)
    assert count_raw_rows(workspace) == 0
    assert "4 new attempts" in workspace.run("import", bundle_path, "--study=t")


def test_bundle_preserves_triple_row_indexes_and_extra_columns(source_workspace, tmp_path):
    shutil.unpack_archive(source_workspace.directory / "exports/t.zip", tmp_path)
    subject = load_plan(tmp_path / "study.toml").subject
    assert subject == load_plan(source_workspace.directory / "t.toml").subject
    columns = [row.get("columns") for row in json.loads(subject.content)["triples"]]
    assert columns == [{"genre": "saga"}, None, {"genre": "farce"}]


def test_empty_row_keeps_its_index_in_a_submission(source_workspace):
    output = source_workspace.run(
        "export", "t", "--format=semeval", "--method=no_why", "--out=one.zip"
    )
    assert "3 rows" in output and "`true`: 2." in output
    with zipfile.ZipFile(source_workspace.directory / "one.zip") as submission:
        assert len(submission.read("track_a.jsonl").splitlines()) == 3


def test_second_submission_does_not_overwrite_the_first(source_workspace):
    first_submission_path = source_workspace.directory / "exports/t-semeval.zip"
    first_submission_path.write_bytes(b"an earlier submission")
    for _ in range(2):
        assert "t-semeval-2.zip" in source_workspace.run(
            "export", "t", "--format=semeval", "--method=no_why"
        )
    assert first_submission_path.read_bytes() == b"an earlier submission"


def test_exported_constraints_round_trip_to_the_same_library(source_workspace):
    for export_format in ("csv", "parquet"):
        source_workspace.run("export", "s", "--format", export_format)
        library = read_library(
            source_workspace.directory / f"exports/s/constraints.{export_format}"
        )
        assert library == load_library()


@pytest.mark.parametrize(
    "library_csv",
    [
        'element,category,text\nTon,A,"Leise.\nTon,A,Laut."\n',
        'element,category,text\nTon,A,"Leise.\nOrt,B,Sie ruft "halt".\n',
        'text; element; category\n"Leise.; Ton; A\nLaut."; Ton; A\n',
    ],
)
def test_unmatched_quote_in_a_library_is_rejected(workspace, library_csv):
    with pytest.raises(UserError, match=r"line 2: .*stray quote"):
        read_library(workspace.write("l.csv", library_csv))


def change_typography(text):
    text = text.replace("'", "’").replace('"', "“").replace(" ", "\u00a0", 1)
    return unicodedata.normalize("NFD", text.replace("...", "…"))


@pytest.mark.parametrize("initial_transform", [str, change_typography])
def test_typography_changes_in_triples_send_no_new_request(workspace, initial_transform):
    stories = [f'Zoé\'s "café" no. {n}...' for n in range(5)]
    # The last row has a story of the first row, with different typography.
    plain_rows = [stories[:3], stories[2:], [change_typography(stories[0]), *stories[3:]]]

    def collect_triples(transform, rows=plain_rows):
        frame = pd.DataFrame(rows, columns=["anchor_text", "text_a", "text_b"]).map(transform)
        frame.to_csv(workspace.directory / "t.csv")
        return workspace.run("collect", workspace.write("t.toml", SIMILARITY_STUDY.format("t.csv")))

    assert "Collected 6 new" in collect_triples(initial_transform)
    stored_documents = workspace.sql("select document_id, content from raw.documents order by all")
    assert "Collected 0 new" in collect_triples(
        change_typography if initial_transform is str else str
    )
    assert (
        workspace.sql("select document_id, content from raw.documents order by all")
        == stored_documents
    )
    assert "Collected 2 new" in collect_triples(
        change_typography, [*plain_rows, [*stories[:2], "Zoe's café."]]
    )


def test_a_format_1_study_keeps_its_dataset_id_after_whitespace_changes(workspace, monkeypatch):
    shutil.unpack_archive(ROOT / "tests/data/format-1-d71aad0.zip", workspace.directory)
    monkeypatch.chdir(workspace.directory)
    study_path = workspace.directory / "similarity.toml"
    triples = pd.read_json(data_path := load_study(study_path).data, lines=True)
    triples["text_a"] = triples["text_a"].map(change_typography)
    assert "\u00a0" in triples["text_a"][0]
    triples.to_json(data_path, orient="records", lines=True)
    assert (load_plan(study_path).subject.id,) in workspace.sql("select document_id from raw.plans")


def test_limited_study_shares_request_ids_with_the_full_study(workspace):
    workspace.write("t.csv", TRIPLES_CSV)
    study_toml = SIMILARITY_STUDY.format("t.csv")
    assert "Collected 2 new" in workspace.run(
        "collect", workspace.write("t.toml", f"{study_toml}limit=1")
    )
    assert "Collected 2 new" in workspace.run("collect", workspace.write("t.toml", study_toml))


@given(st.text())
def test_story_id_equals_its_document_id(text):
    story_store = StoryStore()
    assert story_store.add_story(text) == Document("story", text).id
    assert list(story_store.values()) == [text]


def test_design_change_error_names_the_study_or_model_to_rename(workspace):
    study_template = (
        SELECTION_STUDY.format(1) + 'prompts = "prompts"\n[[models]]\nname = "{}"\ntemperature = {}'
    )
    workspace.write("prompts/instructions/basic.txt", "Choose.")
    workspace.run("collect", workspace.write("s.toml", study_template.format("a", 1)))
    model_change_output = workspace.run(
        "collect", workspace.write("s.toml", study_template.format("a", 0)), code=1
    )
    workspace.run("collect", workspace.write("s.toml", study_template.format("b", 0)))
    workspace.write("prompts/instructions/basic.txt", "Pick.")
    assert "give the study a new name" in workspace.run("collect", "s.toml", code=1)
    assert "give the model a new name" in model_change_output


def test_full_disk_leaves_no_partial_warehouse(workspace):
    def forbid_file_writes():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))

    command = [sys.executable, "-B", "-m", "storyprobe", "collect"]
    study_path = workspace.write("s.toml", SELECTION_STUDY.format(1))
    process = subprocess.run(
        [*command, study_path],
        cwd=workspace.directory,
        preexec_fn=forbid_file_writes,
        capture_output=True,
        text=True,
    )
    assert "Traceback" not in process.stderr and "File too large" in process.stderr
    assert not workspace.path.exists() or workspace.path.stat().st_size
    workspace.run("collect", study_path)
    assert workspace.sql("select count(*) from raw.attempts") == [(1,)]


def test_empty_warehouse_file_is_initialized(workspace):
    workspace.path.touch()
    assert "Collected 1 new" in workspace.run(
        "collect", workspace.write("s.toml", SELECTION_STUDY.format(1))
    )


def test_corrupt_block_is_a_user_error(source_workspace, workspace):
    content = bytearray(source_workspace.path.read_bytes())
    with duckdb.connect(source_workspace.path, read_only=True) as db:
        query = "select max(block_id) from pragma_storage_info('raw.attempts') where column_id = 1"
        [(block_id,)] = db.execute(query).fetchall()
    content[3 * 4096 + block_id * 256 * 1024 + 100] ^= 0xFF
    workspace.path.write_bytes(content)
    assert "orrupt" in workspace.run("status", code=1)


def test_a_new_warehouse_stays_readable_by_duckdb_1_4(source_workspace):
    query = "select tags['storage_version'] from duckdb_databases() where path is not null"
    assert source_workspace.sql(query) == [("v1.4.0+",)]
