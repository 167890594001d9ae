"""Tests the SQL parsing of judge responses. An ambiguous response counts as a failure."""

import json
import random
from decimal import Decimal

import pytest

from storyprobe_collectors.storage import warehouse
from tests import parsing_cases
from tests.tasks.similarity.helpers import (
    build_scoring_response,
    build_triple,
    get_triple_number,
    list_requests,
    make_plan,
    store_responses,
)
from tests.workspace import Workspace, chat_body

pytestmark = pytest.mark.xdist_group("judge_parsing")

VALID_RESPONSE = build_scoring_response("b", [(0.25, 0.85)] * 3)
TRAILING_COMMA_RESPONSE = VALID_RESPONSE[:-1] + ",}"
OPPOSITE_RESPONSE = build_scoring_response("a")
SCORING_CASES = {
    "plain": (VALID_RESPONSE, "valid"),
    "uppercase value": (VALID_RESPONSE.replace('"b"', '"B"'), "valid"),
    "code fence": (f"Which is closer: see below.\n```json\n{VALID_RESPONSE}\n```", "valid"),
    "after a draft in its reasoning": (
        f"<think>{OPPOSITE_RESPONSE}</think>\n{VALID_RESPONSE}",
        "valid",
    ),
    "trailing comma": (TRAILING_COMMA_RESPONSE, "valid"),
    "Python literal": (repr(json.loads(VALID_RESPONSE)), "valid"),
    "indented, trailing comma": (
        json.dumps(json.loads(VALID_RESPONSE), indent=2)[:-2] + ",\n}",
        "valid",
    ),
    "quoted number": (VALID_RESPONSE.replace("0.85", '"0.85"'), "valid"),
    "extra field": (VALID_RESPONSE[:-1] + ', "confidence": 3}', "valid"),
    "array of one": (f"[{VALID_RESPONSE}]", "valid"),
    "wrapped": (f'{{"answer": {VALID_RESPONSE}}}', "valid"),
    "capitalized key": (VALID_RESPONSE.replace('"closer"', '"Closer"'), "valid"),
    "two objects": (f"{OPPOSITE_RESPONSE}\n{VALID_RESPONSE}", "unparseable"),
    "two objects in prose": (
        f"First {OPPOSITE_RESPONSE} but really {VALID_RESPONSE}",
        "unparseable",
    ),
    "truncated correction": (VALID_RESPONSE + ' No: {"closer": "a', "unparseable"),
    "duplicate verdict key": (VALID_RESPONSE[:-1] + ', "closer": "a"}', "unparseable"),
    "duplicate verdict key, trailing comma": (
        VALID_RESPONSE[:-1] + ', "closer": "a",}',
        "unparseable",
    ),
    "alternative verdicts": (VALID_RESPONSE[:-1] + ' or "a"}', "unparseable"),
    "decimal comma": (VALID_RESPONSE.replace("0.85", "0,85"), "unparseable"),
    "truncated number": (TRAILING_COMMA_RESPONSE.replace("0.85", "0.", 1), "unparseable"),
    "range": (TRAILING_COMMA_RESPONSE.replace("0.85", "0.8-0.9", 1), "unparseable"),
    "truncated": (VALID_RESPONSE[: VALID_RESPONSE.index("0.85") + 3], "unparseable"),
    "prose": ("Story B is closer.", "unparseable"),
    "bare letter": ("B", "unparseable"),
    "array of two": (f"[{VALID_RESPONSE}, {OPPOSITE_RESPONSE}]", "unparseable"),
    "correction in prose": (f"{VALID_RESPONSE}\nWait, closer: A.", "unparseable"),
    "verdict only in its reasoning": (f"Okay. <think>{OPPOSITE_RESPONSE}</think> B", "unparseable"),
    "deeply nested": ("[" * 50_000 + "]" * 50_000, "unparseable"),
    "contradicted by another field": (
        VALID_RESPONSE[:-1] + ', "final_answer": "a"}',
        "unparseable",
    ),
    "under a draft key": (f'{{"draft": {VALID_RESPONSE}}}', "missing_field"),
    "blank": (" ", "empty"),
    "only a verdict": ('{"closer": "b"}', "missing_field"),
    "null score": (build_scoring_response(theme_sim_a=None), "missing_field"),
    "no overall choice": (build_scoring_response("none"), "invalid_value"),
    "both sides": (build_scoring_response("a or b"), "invalid_value"),
    "string score": (build_scoring_response(theme_sim_a="high"), "invalid_value"),
    "boolean score": (build_scoring_response(theme_sim_a=True), "invalid_value"),
    "not a number": (build_scoring_response(theme_sim_a="NaN"), "invalid_value"),
    "percent": (build_scoring_response(course_sim_b=85), "out_of_range"),
    "negative": (build_scoring_response(course_sim_b=-0.1), "out_of_range"),
    "just above 1": (build_scoring_response(course_sim_b=1.0000000001), "out_of_range"),
    "very large number": (build_scoring_response(course_sim_b=1e300), "out_of_range"),
}
LETTER_CASES = {"B": "B", "**a**.": "A", '"B"': "B", "A story": None, "A or B": None}
LIST_CASES = {'["loss"]': "valid", "[]": "invalid_value", '"loss"': "invalid_value"}

PROSE_VERDICTS = ["B", "Story B is closer.", "It is the second story.", "Final answer: b"]
WRAPPED_CASES = list(
    parsing_cases.generate_mutations(
        random.Random(1), '{"closer": "b"}', '{"closer": "a"}', PROSE_VERDICTS, 40
    )
)


def build_object_schema(**fields):
    return {"type": "object", "properties": fields, "required": list(fields)}


CHECK_SCHEMA = build_object_schema(
    number={"type": "integer"}, evidence={"type": "string"}, holds={"type": "boolean"}
)
NESTED_SCHEMA = build_object_schema(
    grade={"type": "number", "minimum": 1, "maximum": 5},
    checks={"type": "array", "items": CHECK_SCHEMA},
)
FIRST_CHECK = {"number": 7, "evidence": "a quotation", "holds": True}
SECOND_CHECK = {"holds": False, "number": 2, "evidence": None}
NESTED_CASES = [
    ({"grade": 4.5, "checks": [FIRST_CHECK, SECOND_CHECK]}, "valid"),
    ({"grade": 0.5, "checks": [FIRST_CHECK]}, "out_of_range"),
    ({"grade": 2, "checks": []}, "invalid_value"),
    ({"grade": 2, "checks": [FIRST_CHECK, 3]}, "unparseable"),
    ({"grade": 2, "checks": [FIRST_CHECK, {"number": 2, "evidence": ""}]}, "missing_field"),
    ({"grade": 2, "checks": [FIRST_CHECK | {"number": 1.5}]}, "invalid_value"),
    ({"grade": 2, "checks": [FIRST_CHECK | {"holds": "partly"}]}, "invalid_value"),
    ({"grade": 2, "checks": [FIRST_CHECK | {"but": "not really"}]}, "unparseable"),
]


def corrupt_response(seed):
    """Delete one punctuation character of the valid response, or truncate at its index."""
    rng = random.Random(seed)
    character_index = rng.choice(
        [i for i, character in enumerate(VALID_RESPONSE) if character in '{}",: ']
    )
    return VALID_RESPONSE[:character_index] + rng.choice(
        [VALID_RESPONSE[character_index + 1 :], VALID_RESPONSE[character_index + 1 :], "", "}"]
    )


def list_parsing_cases(method):
    return [case for case in parsing_cases.CASES if case["ask"] == method]


def fetch_verdicts(workspace, study):
    return workspace.sql(
        f"select status, closer from judge_scores where study = '{study}' order by triple_row"
    )


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("parsing"))
    for study_name, method, texts in [
        ("formats", "verbose_scoring", [text for text, _ in SCORING_CASES.values()]),
        ("corrupted", "verbose_scoring", [corrupt_response(seed) for seed in range(300)]),
        ("letters", "no_monologue", list(LETTER_CASES)),
        ("wrapped", "no_monologue", [text for text, _ in WRAPPED_CASES]),
    ]:
        plan = make_plan(
            workspace, study_name, map(build_triple, range(len(texts))), f'methods = ["{method}"]'
        )
        store_responses(
            workspace, plan, method, lambda request, texts=texts: texts[get_triple_number(request)]
        )
    plan = make_plan(workspace, "lists", [build_triple(0)], 'methods = ["abstract"]')
    list_values = iter(LIST_CASES)
    store_responses(
        workspace, plan, "extract_outcomes", lambda _: f'{{"outcome": {next(list_values)}}}'
    )
    for method in ("no_monologue", "verbose_scoring"):
        bodies = [parsing_cases.build_body(case) for case in list_parsing_cases(method)]
        plan = make_plan(
            workspace, method, map(build_triple, range(len(bodies))), f'methods = ["{method}"]'
        )
        workspace.store(
            plan, [(r, bodies[get_triple_number(r)]) for r in list_requests(plan, method)]
        )
    plan = make_plan(
        workspace, "nested", map(build_triple, range(len(NESTED_CASES))), 'methods = ["no_why"]'
    )
    bodies = [chat_body(json.dumps(fields)) for fields, _ in NESTED_CASES]
    workspace.store(
        plan, [(r, bodies[get_triple_number(r)]) for r in list_requests(plan, "no_why")]
    )
    with warehouse.open_read_write(workspace.path) as db:
        db.execute(
            "update raw.arms set response_schema = ? where study = 'nested'",
            [json.dumps(NESTED_SCHEMA)],
        )
    workspace.run("build")
    return workspace


def test_each_response_format_has_the_expected_status(workspace):
    rows = workspace.sql(
        "select status, closer, theme_sim_b from judge_scores where study = 'formats'"
        " order by triple_row"
    )
    assert dict(zip(SCORING_CASES, rows, strict=True)) == {
        name: (status, "B", Decimal("0.85")) if status == "valid" else (status, None, None)
        for name, (_, status) in SCORING_CASES.items()
    }


def test_corruption_invalidates_a_response_or_preserves_its_values(workspace):
    rows = workspace.sql(
        """select distinct closer, list_distinct([theme_sim_a, course_sim_a, outcomes_sim_a]),
            list_distinct([theme_sim_b, course_sim_b, outcomes_sim_b])
        from judge_scores where study = 'corrupted' order by closer"""
    )
    assert rows == [("B", [Decimal("0.25")], [Decimal("0.85")]), (None, [], [])]


def test_no_monologue_accepts_a_single_letter(workspace):
    rows = workspace.sql("select closer from judgments where study = 'letters' order by triple_row")
    assert [closer for (closer,) in rows] == list(LETTER_CASES.values())


def test_invalid_extraction_fails_its_triple_without_a_judgment_request(workspace):
    from_clause = (
        "from judge_calls where study = 'lists' and (status != 'pending' or step = 'abstract')"
    )
    assert sorted(workspace.sql(f"select status {from_clause}")) == sorted(
        (status,) for status in LIST_CASES.values()
    )
    verdict_rows = workspace.sql("select status, is_correct from judgments where study = 'lists'")
    assert verdict_rows == [("invalid_value", False)]


@pytest.mark.parametrize("method", ["no_monologue", "verbose_scoring"])
def test_shared_parsing_cases_have_the_expected_status_and_verdict(workspace, method):
    for case, (status, closer) in zip(
        list_parsing_cases(method), fetch_verdicts(workspace, method), strict=True
    ):
        if f"{status} {closer}" not in case.get("or_status", []):
            assert {"status": status, "closer": closer} == {"closer": None} | case["expected"], case


def test_truncation_wrappers_and_drafts_never_invert_the_verdict(workspace):
    verdicts = fetch_verdicts(workspace, "wrapped")
    for (text, must_parse), (_, closer) in zip(WRAPPED_CASES, verdicts, strict=True):
        assert closer == "B" or (closer is None and not must_parse), text


def test_nested_schema_is_parsed_with_its_declared_bounds(workspace):
    assert [status for status, _ in fetch_verdicts(workspace, "nested")] == [
        status for _, status in NESTED_CASES
    ]
    assert workspace.sql(
        """select path, item, value, number from answer_fields join raw.arms using (arm_id)
        where study = 'nested' order by item nulls first, place"""
    ) == [
        ("grade", None, "4.5", 4.5),
        ("checks.number", 1, "7", 7),
        ("checks.evidence", 1, "a quotation", None),
        ("checks.holds", 1, "true", None),
        ("checks.number", 2, "2", 2),
        ("checks.evidence", 2, "", None),
        ("checks.holds", 2, "false", None),
    ]
