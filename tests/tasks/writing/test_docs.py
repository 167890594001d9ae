"""Runs the code blocks of docs/guides/writing.md, and imports a public story data set."""

import csv
import random
import re
import tomllib

import pytest
import tomli_w

from storyprobe.tasks.writing.config import SimulationConfig, WritingConfig
from tests.tasks.similarity.test_embedding import WORDS, write_model
from tests.test_docs import extract_code_blocks, extract_commands
from tests.workspace import ROOT, Workspace

pytestmark = pytest.mark.xdist_group("writing_docs")

GUIDE_TEXT = (ROOT / "docs/guides/writing.md").read_text(encoding="utf-8")
HANNA_PATH = ROOT.parent / "shared/data/hanna/stories.jsonl.gz"
SIMULATION_SETTINGS = tomllib.loads((ROOT / "studies/writing-demo.toml").read_text())["simulation"]


def replace_study_models(code_block):
    """Replace a study's models with simulated ones, or a single model with a minimal ONNX model."""
    study = tomllib.loads(code_block)
    if len(study["models"]) == 1:
        study["models"][0]["model"] = "tiny"
        return tomli_w.dumps(study)
    roles_by_provider = {"openai": "writer", "anthropic": "judge", "embedding": "embedder"}
    models = [
        {"name": m["name"], "role": roles_by_provider[m["provider"]]} for m in study["models"]
    ]
    return tomli_w.dumps(study | {"models": models, "replications": 6})


def write_true_labels(workspace, sheet_path):
    """Label each row with the simulated story's ground truth."""
    constraint_ids = dict(workspace.sql("select text, constraint_id from constraints"))
    with sheet_path.open(encoding="utf-8-sig", newline="") as file:
        header, *rows = csv.reader(file)
    for row in rows:
        row[3] = "yes" if f"shows {constraint_ids[row[2]]}." in row[1] else "no"
    with sheet_path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([header, *rows])


@pytest.fixture(scope="module")
def guide_workspace(tmp_path_factory):
    workspace, rng = Workspace(tmp_path_factory.mktemp("guide")), random.Random(1)
    write_model(workspace.directory / "tiny")
    rows = [
        f"{writer},{' '.join(rng.choices(WORDS, k=120))}" for writer in ["students", "tool"] * 8
    ]
    workspace.write("gathered.csv", "\n".join(["writer,story", *rows]))
    for language, code_block in extract_code_blocks(GUIDE_TEXT):
        if language == "toml":
            workspace.write(code_block.split()[1], replace_study_models(code_block))
        elif language == "text":
            workspace.write("premises.csv", code_block)
        for arguments in extract_commands(code_block):
            workspace.run(*arguments)
            if "labels" in arguments:
                write_true_labels(
                    workspace, workspace.directory / "exports/writing-demo-labels.csv"
                )
    return workspace


def test_guide_commands_run_and_referenced_tables_are_not_empty(guide_workspace):
    for name in ("writing-demo", "stories", "gathered"):
        assert (guide_workspace.directory / f"reports/{name}.html").exists()
    tables = set(re.findall(r"`(results\.\w+)`", GUIDE_TEXT))
    assert len(tables) == 5
    for table in [*tables, "check_labels"]:
        assert guide_workspace.sql(f"from {table} where study = 'writing-demo' limit 1"), table


def test_demo_checks_recover_true_lifts_and_preferences(guide_workspace):
    lifts = guide_workspace.sql(
        """select writer,
            avg(holds::int) filter (is_assigned) - avg(holds::int) filter (not is_assigned)
        from checks where study = 'writing-demo' group by writer"""
    )
    assert dict(lifts) == pytest.approx(SIMULATION_SETTINGS["obedience"], abs=0.08)
    most_correlated_models = guide_workspace.sql(
        """with pick_counts as (
            select model, constraint_id, count(*) as pick_count
            from selections inner join runs using (run_id) group by all
        ), satisfaction_rates as (
            select writer, constraint_id, avg(holds::int) as rate from checks
            where study = 'writing-demo' and not is_assigned group by all
        ), correlations as (
            select writer, model, corr(pick_count, rate) as correlation
            from pick_counts inner join satisfaction_rates using (constraint_id) group by all
        )
        select writer, arg_max(model, correlation) from correlations group by writer"""
    )
    assert dict(most_correlated_models) == {name: name for name in SIMULATION_SETTINGS["obedience"]}


def test_guide_mentions_every_study_key():
    task_keys = WritingConfig.model_fields.keys() - WritingConfig.__base__.model_fields.keys()
    keys = [*task_keys, *SimulationConfig.model_fields]
    assert [key for key in keys if not re.search(rf"`\[?{key}\b", GUIDE_TEXT)] == []


@pytest.mark.skipif(not HANNA_PATH.exists(), reason="requires the HANNA data set")
def test_hanna_stories_import_unmodified(workspace):
    study_path = workspace.write(
        "h.toml", 'task = "writing"\nmodels = [{name = "e", provider = "embedding"}]'
    )
    output = workspace.run("import", HANNA_PATH, "--study", study_path)
    assert "672 new stories of 672, by 7 writers. Counted as people: Human." in output
    assert workspace.sql(
        "select distinct count(distinct inputs ->> 'premise') from raw.requests group by arm_id"
    ) == [(96,)]
