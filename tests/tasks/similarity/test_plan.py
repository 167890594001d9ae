import json

import pandas as pd
import pytest

from storyprobe.tasks.similarity.dataset import MAX_STORY_CHARS, read_dataset
from storyprobe.tasks.similarity.methods import METHODS
from storyprobe.tasks.similarity.schemas import build_schema
from storyprobe_collectors.errors import UserError
from tests.tasks.similarity.helpers import (
    SERVER_MODEL,
    build_scoring_response,
    build_triple,
    list_requests,
    make_plan,
)

ALL_METHODS_TOML = f"methods = {json.dumps(METHODS)}\nswap = true"
CUSTOM_METHOD_TOML = 'methods = ["baseline"]\n[custom.baseline]\nprompt = "Choose."\n'
VERBOSE_FIELDS = list(json.loads(build_scoring_response()))


def estimate_request_ranges(plan):
    return [plan.estimate_dependent_requests(arm)[:2] for arm in plan.dependent_arms]


def list_request_ids(plan):
    return {f"{arm.id}-{unit}" for arm in plan.arms for unit in plan.list_units(arm)}


def test_schema_fields_match_the_paper_in_order():
    basic_fields = [
        f"{prefix}_{aspect}"
        for aspect in ("theme", "course", "outcomes")
        for prefix in ("anchor_story", "story_a", "story_b", "closer_by")
    ]
    expected_fields = {
        "basic_decomposition": [*basic_fields, "explanation", "closer"],
        "abstract": [*basic_fields[3::4], "explanation", "closer"],
        "extract_theme": ["abstract_theme"],
        "extract_course": ["course_of_action"],
        "extract_outcomes": ["outcome"],
        "no_monologue": ["closer"],
        "verbose_scoring": VERBOSE_FIELDS,
        "no_why": [name for name in VERBOSE_FIELDS if "why" not in name],
        "no_contribution": [*VERBOSE_FIELDS[:18], "explanation", "closer"],
        "reordered": [*VERBOSE_FIELDS[:18], "closer", *VERBOSE_FIELDS[18:-1]],
        "review": ["closer", "why"],
    }
    assert {
        step: list(build_schema(step)["properties"]) for step in expected_fields
    } == expected_fields


def test_prompts_list_fields_without_structured_output(workspace):
    models = SERVER_MODEL.format("judge") + "structured = false"
    plan = make_plan(workspace, "s", [build_triple(1)], ALL_METHODS_TOML, models)
    for arm in plan.arms:
        field_offsets = [
            arm.system_prompt.index(f'- "{name}" (') for name in arm.schema["properties"]
        ]
        assert field_offsets == sorted(field_offsets) and "JSON" in arm.system_prompt
    assert {request.schema for request in list_requests(plan, "verbose_scoring")} == {None}


def test_request_ids_are_stable_across_data_and_gate_edits(workspace):
    rows = [build_triple(n) for n in range(5)]
    initial_ids = list_request_ids(make_plan(workspace, "s", rows, ALL_METHODS_TOML))
    edited_rows = [build_triple(n, label=False) for n in (4, 2, 2, 0, 3, 1)]
    settings = f"{ALL_METHODS_TOML}\nseed = 7\n[gate]\nmin_margin = 0.3"
    assert list_request_ids(make_plan(workspace, "s", edited_rows, settings)) == initial_ids
    assert (
        list_request_ids(make_plan(workspace, "s", [build_triple(9), *rows], ALL_METHODS_TOML))
        > initial_ids
    )
    assert all(len(request_id) < 64 and request_id.count("-") == 1 for request_id in initial_ids)


def test_shared_stories_and_steps_are_requested_once(workspace):
    rows = [build_triple(1), build_triple(2) | {"text_a": "anchor 1.", "text_b": "a 1."}]
    settings = 'methods = ["abstract", "verbose_scoring", "answer_review", "weak_gating"]'
    plan = make_plan(workspace, "s", rows, settings)
    unit_counts = {arm.step: len(plan.list_units(arm)) for arm in plan.arms}
    assert list(unit_counts.values()) == [4, 4, 4, 0, 2, 0]
    assert estimate_request_ranges(plan) == [(2, 2), (2, 2)]


@pytest.mark.parametrize(("role", "judges"), [("", "pq"), ('role = "judge"', "pqr")])
def test_review_arms_and_request_estimates_are_assigned_to_the_reviewer(workspace, role, judges):
    settings = 'methods = ["weak_gating", "no_why+answer_review"]\nreviewer = "r"'
    models = "".join(map(SERVER_MODEL.format, "pqr")) + role
    plan = make_plan(workspace, "s", map(build_triple, range(5)), settings, models)
    initial_steps = {(judge, step) for judge in judges for step in ("verbose_scoring", "no_why")}
    review_steps = {("r", "review"), ("r", "no_why+review")}
    assert {(arm.model.name, arm.step) for arm in plan.arms} == initial_steps | review_steps
    max_count = 5 * len(judges)
    assert estimate_request_ranges(plan) == [(0, max_count), (max_count, max_count)]


def test_reviewed_vote_on_custom_method_uses_its_review_prompt(workspace):
    settings = (
        CUSTOM_METHOD_TOML.replace('"baseline"', '"reviewed_vote"') + 'review_prompt = "Again."\n'
    )
    plan = make_plan(workspace, "s", [build_triple(1)], settings + '[vote]\nmethod = "baseline"')
    assert [(arm.step, arm.system_prompt[:6]) for arm in plan.arms] == [
        ("baseline", "Choose"),
        ("baseline+review", "Again."),
    ]


def test_story_text_is_not_interpreted_as_template(workspace):
    story = "{text_b} {{anchor_text}} {% raw %} \\1 $x %s"
    [request] = list_requests(
        make_plan(workspace, "s", [build_triple(1) | {"text_a": story}]), "verbose_scoring"
    )
    assert f"Story A:\n{story}\n" in request.prompt


def test_prompt_override_changes_only_its_arm(workspace):
    workspace.write("overrides/review.txt", "Think again.")
    default_plan = make_plan(workspace, "s", [build_triple(1)])
    overridden_plan = make_plan(workspace, "s", [build_triple(1)], 'prompts = "overrides"')
    assert overridden_plan.arms[1].system_prompt.startswith("Think again.")
    assert [a.id == b.id for a, b in zip(default_plan.arms, overridden_plan.arms, strict=True)] == [
        True,
        False,
    ]


def test_every_file_format_produces_the_same_dataset(tmp_path):
    rows = [
        build_triple(1),
        build_triple(2, label=False) | {"text_a": 'Two\r\nlines, "quoted"'},
        build_triple(3, label=None),
    ]
    frame = pd.DataFrame([*rows, build_triple(4) | {"text_b": None}])
    frame.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    frame.to_json(tmp_path / "t.json", orient="records", indent=2)
    frame.to_csv(tmp_path / "t.csv")
    frame.to_csv(tmp_path / "r.csv", sep=";", na_rep="NA", index=False)
    frame.astype({"text_a_is_closer": float}).to_parquet(tmp_path / "t.parquet")
    datasets = [read_dataset(path, stories_path=None, limit=None) for path in tmp_path.iterdir()]
    [content] = {dataset.document.content for dataset in datasets}
    assert [row["label"] for row in json.loads(content)["triples"]] == ["A", "B", None, "A"]
    assert all("missing in row 4." in dataset.warnings[0] for dataset in datasets)


@pytest.mark.parametrize(
    ("row_overrides", "error_pattern"),
    [
        ({"text_a_is_closer": "maybe"}, "line 2: text_a_is_closer must be true or false"),
        ({"text_a": ["x"]}, "line 2: text_a must be text"),
        ({"text_b": "x" * (MAX_STORY_CHARS + 1)}, "line 2: text_b has 100,001 characters"),
    ],
)
def test_invalid_row_error_names_line_and_column(workspace, row_overrides, error_pattern):
    with pytest.raises(UserError, match=error_pattern):
        make_plan(workspace, "s", [build_triple(1), build_triple(2) | row_overrides])


@pytest.mark.parametrize(
    ("settings", "error_pattern"),
    [
        ('methods = ["weak_gate"]', "Did you mean 'weak_gating'"),
        ('methods = ["no_why", "no_why"]', "duplicate .* 'no_why'"),
        ('methods = ["majority_vote"]\n[vote]\nsamples = 1', "`vote.samples` > 1"),
        ('[vote]\nmodels = ["jugde"]', "Did you mean 'judge'"),
        ('[vote]\nmethod = "abstract"', "not a single-step method"),
        ("[gate]\ntheme_weight = 0\ncourse_weight = 0\noutcomes_weight = 0", "greater than 0"),
        ("[gate]\nmin_margin = 0.1234567", "6 decimal places"),
        ('stories = "s.jsonl"', "requires an embedding model"),
        ("[gate]\nnone_limit = 4", "none_limit = 4 exceeds aspect count 3"),
        ('reviewer = "jugde"', "Did you mean 'judge'"),
        ('reviewer = "judge"', "'judge' requires a judge and a review method"),
        ('[custom.baseline]\nprompt = "Choose."', "custom.baseline. is unused"),
        ('[custom.review]\nprompt = "Choose."', "'review' is reserved"),
        (
            'methods = ["baseline+weak_gating"]\n[custom.baseline]\nprompt = "Choose."',
            "requires `aspects`",
        ),
        (
            CUSTOM_METHOD_TOML.replace('"baseline"', '"baseline+weak_gate"'),
            "Did you mean 'baseline.weak_gating'",
        ),
        (
            CUSTOM_METHOD_TOML.replace('"baseline"', '"baseline+majority_vote"'),
            "set vote.method = 'baseline'",
        ),
        (CUSTOM_METHOD_TOML.replace("Choose.", "Read {text_a}."), "remove {text_a}"),
        (CUSTOM_METHOD_TOML.replace("Choose.", "baseline.txt"), "file name 'baseline.txt'"),
        (CUSTOM_METHOD_TOML + "min_margin = 0.3", "require a non-empty `aspects`"),
        (CUSTOM_METHOD_TOML + 'aspects.text = "wording"', "'text' is reserved"),
        (CUSTOM_METHOD_TOML + 'aspects.tone = "{text_a}"', "without braces"),
        (CUSTOM_METHOD_TOML + 'aspects.tone = "tone"\nweights.tome = 1', "Did you mean 'tone'"),
        (CUSTOM_METHOD_TOML + 'aspects = {a = "a", b = "b"}\nweights.a = 1', "'b' is missing"),
    ],
)
def test_invalid_study_is_rejected(workspace, settings, error_pattern):
    with pytest.raises(UserError, match=error_pattern):
        make_plan(workspace, "s", [build_triple(1)], settings)
