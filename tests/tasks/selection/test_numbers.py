"""answer_format = "numbers": prompts, parsing, variants, imports and stored text-enum runs."""

import json
import re

import pytest

from storyprobe.pipeline.studies import load_plan
from storyprobe_collectors.errors import UserError
from tests.workspace import Workspace, chat_body

pytestmark = pytest.mark.xdist_group("numbers")

DESIGN_TOML = 'instructions = ["basic"]\nk = 3\n'
LOCAL_MODEL_TOML = """
[[models]]
name = "local"
provider = "openai-compatible"
model = "m"
base_url = "http://127.0.0.1:9/v1"
structured = true
"""
# Condition, response text, finish reason, expected status, expected list positions.
PARSING_CASES = [
    ("2-2", '{"selections": [12, 7, 200]}', "stop", "valid", [12, 7, 200]),
    ("2-2", "[12, 7, 200]", "stop", "valid", [12, 7, 200]),
    ("2-2", '["12", "007", "200"]', "stop", "valid", [12, 7, 200]),
    ("2-2", '```json\n{\n "picks": [\n 1,\n 2,\n 3\n ]\n}\n```', "stop", "valid", [1, 2, 3]),
    ("2-2", "```12, 7, 9```", "stop", "valid", [12, 7, 9]),
    ("2-2", "12, 7, 9.", "stop", "valid", [12, 7, 9]),
    ("2-2", "- 12\n- 7\n- 9", "stop", "valid", [12, 7, 9]),
    ("2-2", "<think>[1, 2, 3]</think>[4, 5, 6]", "stop", "valid", [4, 5, 6]),
    ("2-2", "My 3 picks:\n[4, 5, 6]\nLet me know if you need more.", "stop", "valid", [4, 5, 6]),
    ("2-2", "[1, 2, 3] or rather [4, 5, 6]", "stop", "unparseable", []),
    ("2-2", "[1, 2, 3]\nActually, replace 3 with 9.", "stop", "unparseable", []),
    ("2-2", "I rejected these: [1, 2, 3]", "stop", "unparseable", []),
    ("2-2", '{"rejected": [1, 2, 3]}', "stop", "unparseable", []),
    ("2-2", '{"selections": [1, 2, 3], "also": 4}', "stop", "unparseable", []),
    ("2-2", "1. 12\n2. 7\n3. 9", "stop", "unparseable", []),
    ("2-2", "[1.5, 2, 3]", "stop", "unparseable", []),
    ("2-2", "[-1, 2, 3]", "stop", "unparseable", []),
    ("2-2", "1-3", "stop", "unparseable", []),
    ("2-2", "12, 7, 1", "unknown", "unparseable", []),
    ("2-2", "12, 7, 1", "length", "truncated", []),
    ("2-2", "[0, 2, 3]", "stop", "unmatched_pick", [2, 3]),
    ("2-2", "[201, 2, 99999999999999999999]", "stop", "unmatched_pick", [2]),
    ("2-2", "[2, 2, 3]", "stop", "duplicate_pick", [2, 3]),
    ("2-2", "[2, 3]", "stop", "wrong_count", [2, 3]),
    ("2-1", '{"selections": []}', "stop", "valid", []),
    ("2-1", "Here are 2 picks: [8, 9]", "stop", "valid", [8, 9]),
    ("2-1", "I choose 17, and also [8, 9]", "stop", "unparseable", []),
    ("2-1", "The first and the last. []", "stop", "unparseable", []),
    ("1-2", "[50, 1, 2, 3, 51]", "stop", "unmatched_pick", [50, 1, 2, 3]),
    ("3", str([n for n in range(1, 201) if 0 < n % 50 < 6]), "stop", "valid", None),
    ("3", str(list(range(1, 21))), "stop", "wrong_quota", None),
]


@pytest.fixture(scope="module")
def analyzed_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("numbers"))
    study_toml = f'{DESIGN_TOML}answer_format = "numbers"\nreplications = {len(PARSING_CASES)}'
    plan = load_plan(workspace.write("cases.toml", study_toml))
    arms = {arm.factors["condition"]: arm for arm in plan.arms}
    workspace.requests = [
        plan.build_request(arms[case[0]], str(n)) for n, case in enumerate(PARSING_CASES, 1)
    ]
    bodies = [chat_body(case[1], case[2]) for case in PARSING_CASES]
    workspace.store(plan, zip(workspace.requests, bodies, strict=True))

    study_toml = (
        f'instructions = ["basic"]\nconditions = ["2-2"]\nreplications = 40\n{LOCAL_MODEL_TOML}'
    )
    plan = load_plan(workspace.write("lowest.toml", study_toml))
    responses = []
    for unit in plan.list_units(plan.arms[0]):
        request = plan.build_request(plan.arms[0], unit)
        array_schema = request.schema["properties"]["selections"]
        numbers = sorted(array_schema["items"]["enum"])[: array_schema["minItems"]]
        responses.append((request, chat_body(json.dumps({"selections": numbers}))))
    workspace.store(plan, responses)

    variant_toml = '[[variants]]\nname = "short"\nanswer_format = "numbers"'
    study_toml = (
        f'instructions = ["basic"]\nconditions = ["2-2"]\nreplications = 1500\n{variant_toml}'
    )
    workspace.run("collect", workspace.write("varied.toml", study_toml))

    display_order = "|".join(
        item.constraint_id for item in reversed(plan.design.library.constraints)
    )
    header = "model,instruction,condition,answer,order"
    answers_path = workspace.write(
        "answers.csv", f'{header}\nm,basic,2-2,"1, 2, 3",{display_order}\n'
    )
    study_path = workspace.write("imported.toml", f'{DESIGN_TOML}answer_format = "numbers"')
    workspace.run("import", answers_path, "--study", study_path)
    workspace.stats_output = " ".join(workspace.run("stats").split())
    return workspace


@pytest.mark.parametrize("case_index", range(len(PARSING_CASES)))
def test_numbers_map_to_constraints_shown_in_prompt(analyzed_workspace, case_index):
    request = analyzed_workspace.requests[case_index]
    *_, expected_status, expected_positions = PARSING_CASES[case_index]
    assert analyzed_workspace.sql(f"select status from runs where run_id = '{request.id}'") == [
        (expected_status,)
    ]
    picks = analyzed_workspace.sql(
        f"""select list_position, text from selections
        inner join constraints using (library_id, constraint_id)
        where run_id = '{request.id}' order by pick_number"""
    )
    if expected_positions is not None:
        assert [position for position, _ in picks] == expected_positions
    assert all(f"{position}. {text}" in request.prompt.splitlines() for position, text in picks)


def test_show_prints_numbered_prompt(analyzed_workspace):
    request = analyzed_workspace.requests[0]
    assert request.prompt.splitlines()[-1] in analyzed_workspace.run("show", request.id)


def test_server_returning_lowest_numbers_has_no_element_effect(analyzed_workspace):
    intervals = analyzed_workspace.sql(
        """select ci_low, ci_high from results.element_rates
        where study = 'lowest' and estimand = 'averaged' and element != baseline"""
    )
    assert len(intervals) == 3
    assert all(0.5 < ci_low < 1 < ci_high < 2 for ci_low, ci_high in intervals)
    assert "The picks of local were list numbers" in analyzed_workspace.stats_output


def test_numbers_variant_recovers_true_rate_ratio(analyzed_workspace):
    [(rate_ratio, verdict)] = analyzed_workspace.sql(
        """select rate_ratio, verdict from results.variant_rates
        where variant = 'short' and element = 'Style'"""
    )
    assert rate_ratio == pytest.approx(1.67, rel=0.06)
    assert verdict == "holds"
    assert "Variant short answered with list numbers" in analyzed_workspace.stats_output


def test_imported_numbers_follow_order_column(analyzed_workspace):
    ordinals = analyzed_workspace.sql(
        """select ordinal from selections inner join constraints using (library_id, constraint_id)
        inner join runs using (run_id) where study = 'imported' order by pick_number"""
    )
    assert ordinals == [(200,), (199,), (198,)]


def test_import_of_numbers_requires_order(workspace):
    answers_path = workspace.write(
        "a.csv", 'model,instruction,condition,answer\nm,basic,2-2,"1, 2"'
    )
    study_path = workspace.write("s.toml", 'answer_format = "numbers"')
    assert "line 2: order" in workspace.run("import", answers_path, "--study", study_path, code=1)


def test_changing_format_of_collected_study_is_rejected(workspace):
    study_toml = f'{DESIGN_TOML}conditions = ["2-2"]\nreplications = 1\n'
    workspace.run("collect", workspace.write("s.toml", study_toml))
    study_path = workspace.write("s.toml", f'{study_toml}answer_format = "numbers"')
    assert "the prompt of condition 2-2" in workspace.run("collect", study_path, code=1)


def test_constrained_decoding_rejects_text_format(workspace):
    with pytest.raises(UserError, match="answer_format"):
        load_plan(workspace.write("s.toml", f'answer_format = "text"{LOCAL_MODEL_TOML}'))


def test_custom_text_prompt_is_not_replaced_by_built_in_numbered_prompt(workspace):
    workspace.write("custom/fixed.txt", "Quote {k}: {constraints}")
    study_path = workspace.write(
        "s.toml", f'prompts = "custom"\nconditions = ["2-2"]{LOCAL_MODEL_TOML}'
    )
    with pytest.raises(UserError, match=re.escape("custom/numbers/fixed.txt")):
        load_plan(study_path)
    workspace.write("custom/numbers/fixed.txt", "Number {k}: {constraints}")
    plan = load_plan(study_path)
    assert plan.build_request(plan.arms[0], "1").prompt.startswith("Number 20: 1. ")
