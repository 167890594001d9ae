"""Planning a writing study and reading its files, without a dbt build."""

import gzip
import json
import re
from collections import Counter
from contextlib import chdir
from dataclasses import replace

import numpy as np
import pytest

from storyprobe.pipeline.studies import load_plan
from storyprobe.tasks.base import DependentState, ReadyRequest
from storyprobe.tasks.writing.labels_importer import read_labels
from storyprobe.tasks.writing.premises import read_premises
from storyprobe.tasks.writing.simulator import compute_true_rates
from storyprobe.tasks.writing.stories_importer import Story, read_stories
from storyprobe.text_files import read_lines
from storyprobe_collectors.errors import UserError
from tests.spreadsheet import write_xlsx

WRITER_TEMPLATE = '[[models]]\nname = "{}"\n'
JUDGE_TEMPLATE = WRITER_TEMPLATE + 'role = "judge"\n'
PAID_MODEL_SETTINGS = 'provider = "openai"\nmodel = "m"\nprice = { input = 1, output = 1 }\n'


def build_plan(workspace, settings):
    with chdir(workspace.directory):
        return load_plan(workspace.write("s.toml", f'task = "writing"\n{settings}'))


def test_assignments_are_balanced_shared_by_writers_and_appended_to_the_free_prompt(workspace):
    workspace.write("p.csv", "premise\nA {flood}.\nA  feast.\nA duel.")
    models = WRITER_TEMPLATE.format("a") + WRITER_TEMPLATE.format("b")
    plan = build_plan(workspace, f'replications = 100\npremises = "p.csv"\n{models}')
    free_requests, assigned_requests, _, second_writer_requests = (
        [plan.build_request(arm, unit) for unit in plan.list_units(arm)] for arm in plan.arms
    )
    assert Counter(ordinal for r in assigned_requests for ordinal in r.options) == dict.fromkeys(
        range(1, 201), 2
    )
    elements = [
        [plan.library.constraints[n - 1].element for n in r.options] for r in assigned_requests
    ]
    assert {len(set(story_elements)) for story_elements in elements} == {4}
    assert len({story_elements[0] for story_elements in elements}) == 4
    assert [r.prompt for r in assigned_requests] == [r.prompt for r in second_writer_requests]
    assert all(
        assigned_request.prompt.startswith(free_request.prompt + "\n\n")
        for free_request, assigned_request in zip(free_requests, assigned_requests, strict=True)
    )
    premises = [r.prompt.split("premise: ")[1] for r in free_requests[:4]]
    assert premises == ["A {flood}.", "A feast.", "A duel.", "A {flood}."]


def test_story_and_check_costs_are_estimated_before_collection(workspace):
    models = (
        WRITER_TEMPLATE.format("w")
        + PAID_MODEL_SETTINGS
        + JUDGE_TEMPLATE.format("j")
        + PAID_MODEL_SETTINGS
    )
    workspace.write("s.toml", f'task = "writing"\nchecks_per_story = 25\n{models}')
    output = workspace.run("plan", "s.toml")
    assert re.search(r"^w +100 +100 .*\$0\.\d+ to \$", output, re.M), output
    assert re.search(r"^j +\d+ +300 .*\$0\.\d+ to \$", output, re.M), output
    assert not workspace.path.exists()


@pytest.mark.parametrize("structured", ["true", "false"])
def test_local_judge_schema_constrains_numbers_and_quotes(workspace, structured):
    local_settings = f'provider = "transformers"\nmodel = "m"\nstructured = {structured}'
    plan = build_plan(workspace, JUDGE_TEMPLATE.format("j") + local_settings)
    [arm] = plan.arms
    inputs_json = json.dumps({"story": "A tale.", "options": [7, 3]})
    ready_requests = {arm.id: {"u": ReadyRequest(["parent"], inputs_json)}}
    plan = replace(plan, dependents=DependentState(ready_requests))
    schema = plan.build_request(arm, "u").schema
    if structured == "false":
        assert schema is None
    else:
        items = [item["properties"] for item in schema["properties"]["checks"]["prefixItems"]]
        field_constraints = [
            (item["number"]["const"], item["evidence"]["x-quotes"]) for item in items
        ]
        assert field_constraints == [(1, "A tale."), (2, "A tale.")]


@pytest.mark.parametrize(
    ("settings", "error_pattern"),
    [
        (
            "checks_per_story = 4\n" + WRITER_TEMPLATE.format("w") + JUDGE_TEMPLATE.format("j"),
            "must exceed 4, got 4",
        ),
        (WRITER_TEMPLATE.format("w") + "structured = true", "`structured` is invalid for role"),
        (
            WRITER_TEMPLATE.format("w") + PAID_MODEL_SETTINGS + 'role = "embedder"',
            'role "embedder"',
        ),
        (JUDGE_TEMPLATE.format("j") + 'provider = "embedding"', 'role "embedder"'),
        (
            "words = 90\n"
            + WRITER_TEMPLATE.format("w")
            + WRITER_TEMPLATE.format("e")
            + 'role = "embedder"',
            "about 45",
        ),
        ("[simulation]\nlink = 1", "require `preferences`"),
        ("[simulation]\nobedience = { simulatd = 1 }", "unknown writer 'simulatd'"),
        ('preferences = "absent"\n[simulation]\nlink = 1', "`link` and `obedience_link` require"),
        (
            'preferences = "selection.toml"\n' + WRITER_TEMPLATE.format("w") + PAID_MODEL_SETTINGS,
            "both simulated or both real",
        ),
        ('preferences = "selection.toml"\nlibrary = "l.csv"', "different libraries"),
    ],
)
def test_invalid_study_is_rejected(workspace, settings, error_pattern):
    workspace.write("selection.toml", 'task = "selection"')
    workspace.write("l.csv", "element,category,text\nE,C,One.\nE,C,Two.")
    with pytest.raises(UserError, match=error_pattern):
        build_plan(workspace, settings)


def test_simulated_association_is_the_same_from_file_and_warehouse(workspace):
    selection_toml = 'conditions = ["2-2"]\nreplications = 1\n[simulation]\nconstraint_spread = 1'
    workspace.run("collect", workspace.write("selection.toml", selection_toml))
    simulated_stories = []
    for study_reference in ("selection.toml", "selection"):
        plan = build_plan(workspace, f'preferences = "{study_reference}"\n[simulation]\nlink = 1')
        assert plan.study.build_definition()["preferences"] == "selection"
        simulated_stories.append(
            [plan.simulate_response(plan.build_request(plan.arms[0], unit), 0) for unit in "123"]
        )
    assert simulated_stories[0] == simulated_stories[1]
    weights = np.linspace(0.5, 1.5, 200)
    simulation = plan.study.simulation.model_copy(update={"constraint_spread": 0})
    study = plan.study.model_copy(update={"simulation": simulation})
    rate, lift = compute_true_rates(study, "simulated", weights)
    assert rate == pytest.approx(0.1 * weights) and lift == pytest.approx(0.6)


def test_stories_and_labels_are_read_from_gzip_csv_and_xlsx(workspace):
    gzip_path = workspace.directory / "s.jsonl.gz"
    gzip_path.write_bytes(
        gzip.compress(b'{"Model": "a", "prompt": "A  duel", "text": "One\\ntwo"}\n')
    )
    assert read_stories(gzip_path) == [Story("a", "A duel", "One\ntwo")]
    assert read_stories(workspace.write("s.csv", "id,story\n1,Tale\n2,"), "me") == [
        Story("me", None, "Tale"),
        Story("me", None, ""),
    ]
    rows = [["Check", "Holds"], ["c1-1", True], ["C1-2", 0], ["c1-3", " Yes"], ["c1-4", ""]]
    write_xlsx(sheet_path := workspace.directory / "l.xlsx", rows)
    labels = {key: label.holds for key, label in read_labels(sheet_path).items()}
    assert labels == {"c1-1": True, "c1-2": False, "c1-3": True}
    for content, error_pattern in [
        (gzip_path.read_bytes()[:-9], "gzip"),
        (gzip.compress(bytes(2**21)), "1 MB"),
    ]:
        gzip_path.write_bytes(content)
        with pytest.raises(UserError, match=error_pattern):
            list(read_lines(gzip_path, 1))


def test_single_column_text_is_not_split_or_parsed_as_a_header(workspace):
    story = "One, two, three.\n\nFour, five, six.\n" * 5 + "The end."
    [imported_story] = read_stories(workspace.write("t.csv", f'story\n"{story}"\n'), "Ada")
    assert imported_story.text == story
    assert read_premises(workspace.write("p.csv", "premise\nA duel, at dawn.")) == [
        "A duel, at dawn."
    ]


@pytest.mark.parametrize(
    ("read_file", "content", "error_pattern"),
    [
        (read_premises, "premise\nA duel.\nA  duel.", "duplicate premise"),
        (read_premises, "premise\nA duel.\n```", "3: premise has no words"),
        (read_stories, "writer,tale\na,b", "column named story"),
        (read_stories, "story\nA tale.", "--writer"),
        (read_stories, "writer,story\nAda,One\nada,Two", "line 3: .ada."),
        (read_stories, "writer,story\nAda,One\n,Two", "3: writer is empty"),
        (read_labels, "check,holds\nc1-1,maybe", "2: holds must be true or false"),
        (read_labels, "check,holds\nc1-1,yes\nc1-1,no", "conflicts with the row"),
        (read_labels, "check,holds\nc1-1,", "`holds` is empty"),
    ],
)
def test_invalid_file_is_rejected(workspace, read_file, content, error_pattern):
    with pytest.raises(UserError, match=error_pattern):
        read_file(workspace.write("f.csv", content))


def test_resolving_dependents_preserves_arm_ids_after_a_prompt_file_is_edited(workspace):
    workspace.write("prompts/writer.txt", "Write well.")
    plan = load_plan(workspace.write("s.toml", 'task = "writing"\nprompts = "prompts"'))
    workspace.write("prompts/writer.txt", "Write briefly.")
    arm_ids = [arm.id for arm in plan.arms]
    assert [arm.id for arm in plan.replace_dependents(DependentState()).arms] == arm_ids
    assert [arm.id for arm in load_plan(workspace.directory / "s.toml").arms] != arm_ids
