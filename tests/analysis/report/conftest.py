"""One warehouse of typical and degenerate studies, shared by all report tests."""

import json
import shutil

import pytest

from storyprobe.pipeline.studies import load_plan
from storyprobe_collectors.storage import warehouse
from tests.analysis.report.studies import (
    API_STUDY,
    MARKUP,
    SELECTION_STUDY,
    SIMILARITY_STUDY,
    SIMULATED_STUDIES,
)
from tests.workspace import Workspace, chat_body


def store_responses(workspace, study_name, study_toml, get_responses):
    """`get_responses(arm, constraints)` returns each run's picks, or its raw text."""
    plan = load_plan(workspace.write(f"{study_name}.toml", study_toml))
    request_response_pairs = []
    for arm in plan.arms:
        for replication, picks in enumerate(get_responses(arm, plan.design.library.constraints), 1):
            if not isinstance(picks, str):
                reasons = [{"constraint": text, "reason": f"Café “why” {MARKUP}"} for text in picks]
                picks = json.dumps([*reasons, {"compatibility": f"They fit {MARKUP}"}])
            request_response_pairs.append(
                (plan.build_request(arm, str(replication)), chat_body(picks))
            )
    workspace.store(plan, request_response_pairs)


def pick_motives(arm, constraints):
    motives = [c.text for c in constraints if c.category == "Motive"]
    return [motives[:2], motives[1:3], motives[2:4]]


def refuse_for_first_model(arm, constraints):
    texts = [c.text for c in constraints]
    return (
        ["I would rather not."] * 3
        if arm.model.name == "first"
        else [texts[offset::50] for offset in range(3)]
    )


@pytest.fixture(scope="session")
def report_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("report"))
    store_responses(
        workspace,
        "selection",
        SELECTION_STUDY,
        lambda arm, constraints: [[c.text for c in constraints[:20]]],
    )
    workspace.run("collect", "selection.toml")
    for study_name, study_toml in SIMULATED_STUDIES.items():
        workspace.run("collect", workspace.write(f"{study_name}.toml", study_toml))
    store_responses(workspace, "motives", f"k = 2\n{API_STUDY.format('only')}", pick_motives)
    second_model_toml = API_STUDY[API_STUDY.index("[[models]]") :].format("second")
    store_responses(
        workspace,
        "failing",
        f"k = 4\n{API_STUDY.format('first')}{second_model_toml}",
        refuse_for_first_model,
    )
    unfinished_study = f"k = 2\nbudget_usd = 1\n{API_STUDY.format('only').replace('= 3', '= 10')}"
    store_responses(workspace, "stopped", unfinished_study, pick_motives)
    store_responses(workspace, "unasked", "replications = 1", lambda *_: [])
    constraint_text = (
        load_plan(workspace.directory / "unasked.toml").design.library.constraints[0].text
    )
    row = {
        "model": "m",
        "instruction": "basic",
        "condition": "2-1",
        "answer": [{"constraint": constraint_text}],
    }
    workspace.write("answers.jsonl", json.dumps(row))
    workspace.run("import", "answers.jsonl", "--study", "imported")
    rows = [
        {"anchor_text": f"Story {i} {MARKUP}", "text_a": f"A {i}", "text_b": f"B {i}"}
        | {"text_a_is_closer": i % 2 == 0}
        for i in range(30)
    ]
    workspace.write("triples.jsonl", "\n".join(map(json.dumps, rows)))
    workspace.run("run", workspace.write("similarity.toml", SIMILARITY_STUDY))
    workspace.run("report", "selection")
    return workspace


@pytest.fixture
def db(report_workspace, tmp_path):
    """A copy of the marts, which a test may modify."""
    with warehouse.connect(shutil.copy(report_workspace.path, tmp_path / "copy.duckdb")) as db:
        yield db
