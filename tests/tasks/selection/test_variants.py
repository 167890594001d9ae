"""Three variants from docs/guides/questions.md and a survey import, tested end to end."""

import csv
import random
import re
from zipfile import ZipFile

import numpy as np
import pytest

from storyprobe.io.library import load_library
from storyprobe.pipeline.studies import load_plan
from storyprobe.tasks.base import StoredRequest
from storyprobe.tasks.selection.covariates import read_covariates
from storyprobe_collectors.errors import UserError
from storyprobe_collectors.storage import consistency, warehouse
from tests.workspace import ROOT, Workspace, chat_body

pytestmark = pytest.mark.xdist_group("variants")
CONSTRAINTS = load_library().constraints
GUIDE_TEXT = (ROOT / "docs/guides/questions.md").read_text(encoding="utf-8")
[VARIANTS_TOML] = re.findall(r"```toml\n(\[\[variants\]\].*?)```", GUIDE_TEXT, re.DOTALL)
[PROMPT_TEMPLATE] = re.findall(r"```text\n(.*?)```", GUIDE_TEXT, re.DOTALL)
# The simulated model's only preference is for short text.
STUDY_TOML = """library = "library.csv"
conditions = ["2-2"]
instructions = ["basic", "quality"]
replications = 40
[analysis]
covariates = ["Concreteness", "mood", "is_style"]
min_change_percent = 40
[simulation]
elements = {}
categories = {}
model_spread = 0
instruction_spread = 0
constraint_spread = 0.1
brevity = 1
bad_share = 0
[[models]]
name = "a"
"""


def write_csv(path, rows):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def write_study_files(workspace):
    rng = random.Random(1)
    header = ["constraint_id", "element", "category", "text"]
    rows = [[getattr(c, key) for key in header] for c in CONSTRAINTS]
    covariate_rows = [
        [*row, rng.random(), rng.choice(["dark", "light"]), int(row[1] == "Style")] for row in rows
    ]
    write_csv(
        workspace.directory / "library.csv",
        [[*header, "concreteness", "mood", "is_style"], *covariate_rows],
    )
    # Padding to equal length removes the cause of the simulated preference for Style.
    padded_rows = [
        [*row[:3], row[3] + " so" * (40 - len(row[3].split()))] for row in reversed(rows)
    ]
    write_csv(workspace.directory / "paraphrased.csv", [header, *padded_rows])
    workspace.write("reworded/fixed.txt", PROMPT_TEMPLATE)


def read_results(workspace, table):
    return workspace.frame(f"select * exclude (study) from results.{table} where study = 's'")


@pytest.fixture(scope="module")
def built_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("variants"))
    write_study_files(workspace)
    workspace.run("collect", workspace.write("s.toml", STUDY_TOML))
    workspace.run("stats", "s")
    workspace.initial_results = {
        name: read_results(workspace, name) for name in PRIMARY_RESULT_TABLES
    }
    workspace.power_output = workspace.run("power", "s")
    workspace.initial_constraint_tests = read_results(workspace, "constraint_tests")
    workspace.collect_output = workspace.run(
        "collect", workspace.write("s.toml", STUDY_TOML + VARIANTS_TOML)
    )
    paraphrased_toml = STUDY_TOML.replace("library.csv", "paraphrased.csv").replace(
        "covariates", "# "
    )
    workspace.run(
        "collect",
        workspace.write("paraphrased.toml", paraphrased_toml.replace("= 40\n[a", "= 10\n[a")),
    )
    rng = random.Random(2)
    constraint_ids = [c.constraint_id for c in CONSTRAINTS]
    # These participants prefer Setting, the last quarter of the library.
    picks = [
        rng.sample(constraint_ids[:150], 8) + rng.sample(constraint_ids[150:], 12)
        for _ in range(30)
    ]
    responses = [
        [f"p{n}", ";".join(participant_picks)] for n, participant_picks in enumerate(picks)
    ]
    write_csv(workspace.directory / "survey.csv", [["participant", "picks"], *responses])
    workspace.run("import", "survey.csv", "--study", "s.toml")
    workspace.run_output = " ".join(workspace.run("run", "s.toml").split())
    workspace.survey_picks = picks
    return workspace


PRIMARY_RESULT_TABLES = [
    "element_rates",
    "category_rates",
    "adjusted_rates",
    "rate_summaries",
    "position_tests",
]


def test_adding_variants_collects_only_their_runs(built_workspace):
    assert "Collected 240 new responses" in built_workspace.collect_output
    assert built_workspace.sql(
        "select variant, model, count(*), bool_or(is_baseline) from runs"
        " where study = 's' and status = 'valid' group by all order by all"
    ) == [
        ("cold", "a", 80, False),
        ("default", "a", 80, True),
        ("default", "people", 30, True),
        ("paraphrased", "a", 80, False),
        ("reworded", "a", 80, False),
    ]


@pytest.mark.parametrize("table", PRIMARY_RESULT_TABLES)
def test_variants_and_survey_do_not_change_primary_results(built_workspace, table):
    initial_results, final_results = (
        built_workspace.initial_results[table],
        read_results(built_workspace, table),
    )
    assert len(initial_results) == len(final_results) > 0
    for column in initial_results.select_dtypes("number"):
        assert final_results[column].to_numpy(float) == pytest.approx(
            initial_results[column].to_numpy(float), nan_ok=True
        )


def test_survey_does_not_change_model_q_values_or_power(built_workspace):
    final_tests = read_results(built_workspace, "constraint_tests").query("model == 'a'")
    assert list(final_tests["q_study"]) == pytest.approx(
        list(built_workspace.initial_constraint_tests["q_study"])
    )
    assert built_workspace.run("power", "s") == built_workspace.power_output


def test_survey_participants_have_separate_rate_ratios(built_workspace):
    cell_rates = read_results(built_workspace, "element_cell_rates").query(
        "model == 'people' and element == 'Setting'"
    )
    event_pick_count = sum(
        constraint_id.startswith("event")
        for participant_picks in built_workspace.survey_picks
        for constraint_id in participant_picks
    )
    assert list(cell_rates["instruction"]) == ["basic"]
    assert cell_rates["rate_ratio"].item() == pytest.approx(30 * 12 / event_pick_count)
    lifts = read_results(built_workspace, "element_profiles").query(
        "level == 'people' and element == 'Setting'"
    )
    assert lifts["lift"].item() == pytest.approx(12 / 20 * 4)
    assert "Among people (basic)" in built_workspace.run_output


def test_variant_verdict_differs_only_when_text_lengths_are_equalized(built_workspace):
    variant_rates = (
        read_results(built_workspace, "variant_rates")
        .query("element == 'Style'")
        .set_index("variant")
    )
    assert variant_rates["verdict"].dropna().to_dict() == {
        "reworded": "holds",
        "paraphrased": "differs",
        "cold": "holds",
    }
    assert variant_rates["ratio_to_default"].to_numpy() == pytest.approx(
        variant_rates["rate_ratio"] / variant_rates["rate_ratio"]["default"]
    )
    log_ratios = built_workspace.sql(
        "select ln(sum(picks) filter (element = 'Style') / sum(picks) filter (element = 'Event'))"
        " from run_elements join runs using (run_id) where variant = 'cold' group by instruction"
    )
    assert variant_rates["rate_ratio"]["cold"] == pytest.approx(np.exp(np.mean(log_ratios)))


def test_report_describes_adjustment_and_variants(built_workspace):
    report_html = (built_workspace.directory / "reports" / "s.html").read_text(encoding="utf-8")
    for phrase in (
        "For each element in general",
        "Adjustment for length, Concreteness and mood removes the effect",
        "In the variant paraphrased, the ratio to Event",
        "is_style (1 more): cannot be adjusted for",
        "rests on the default alone",
        "Element ratios in each variant",
    ):
        assert phrase in report_html
    effects = read_results(built_workspace, "covariate_effects").set_index("covariate")
    assert effects["ci_low"]["length"] < 0.5 < effects["ci_high"]["length"]
    assert effects["per"]["mood"] in ("dark, against light", "light, against dark")


def test_compare_pairs_reordered_paraphrase_by_id(built_workspace):
    output = built_workspace.run("compare", "s", "paraphrased")
    assert "paired by id; 200 are worded differently" in output
    [(style_share,)] = built_workspace.sql(
        "select sum(observed) filter (element = 'Style') / sum(observed) from constraint_counts"
        " where study = 'paraphrased'"
    )
    assert re.search(rf"Style: [\d.]+% to {style_share:.1%}, or -[\d.]+ points \(95% CI -", output)


def test_bundle_round_trips_variants(built_workspace, workspace):
    built_workspace.run(
        "export", "s", "--format", "bundle", "--out", bundle_path := workspace.directory / "s.zip"
    )
    with ZipFile(bundle_path) as archive:
        archive.extractall(workspace.directory)
    plans = (
        load_plan(workspace.directory / "study.toml"),
        load_plan(built_workspace.directory / "s.toml"),
    )
    assert [arm.id for arm in plans[0].arms] == [arm.id for arm in plans[1].arms]
    assert (
        plans[0].study.build_definition()["analysis"]
        == plans[1].study.build_definition()["analysis"]
    )
    assert "350 new attempts" in workspace.run("import", bundle_path)


def test_rendered_stored_prompt_equals_request_prompt(workspace):
    write_study_files(workspace)
    plan = load_plan(workspace.write("s.toml", 'instructions = ["basic"]\n' + VARIANTS_TOML))
    documents = {document.id: document.content for document in plan.list_documents()}
    for arm in plan.arms:
        request = plan.build_request(arm, "1")
        stored_request = StoredRequest(arm.template, arm.factors, arm.terms, request.options, {})
        assert plan.render_stored_prompt(stored_request, documents.get) == request.prompt


HOSTED_STUDY_TOML = """conditions = ["2-2"]
[[models]]
name = "m"
provider = "openai"
model = "gpt-4.1"
max_output_tokens = 100
[[variants]]
name = "v"
"""


def store_and_check_plan(workspace, old_plan, new_plan):
    responses = [(old_plan.build_request(arm, "1"), chat_body("[]")) for arm in old_plan.arms]
    workspace.store(old_plan, responses)
    with warehouse.open_read_only(workspace.path) as db:
        consistency.check_plan(db, new_plan)


def test_variant_settings_apply_and_cannot_change_after_collection(workspace):
    default_plan = load_plan(
        workspace.write("s.toml", HOSTED_STUDY_TOML.partition("[[variants]]")[0])
    )
    plans = [
        load_plan(
            workspace.write(
                "s.toml", f"{HOSTED_STUDY_TOML}settings = {{max_output_tokens = {token_limit}}}"
            )
        )
        for token_limit in (900, 901)
    ]
    assert [arm.id for arm in plans[0].arms[:3]] == [arm.id for arm in default_plan.arms]
    assert [model.output_limit for model in plans[0].models] == [100, 900]
    assert all(any(arm.model is model for model in plans[0].models) for arm in plans[0].arms)
    assert [model["name"] for model in plans[0].study.build_definition()["models"]] == ["m"]
    with pytest.raises(UserError, match=r"was 900, now 901\n.* give the variant a new name"):
        store_and_check_plan(workspace, *plans)


def test_variant_plans_only_changed_arms(workspace):
    workspace.write("p/free.txt", "Pick some.\n{constraints}")
    study_toml = 'conditions = ["2-1", "2-2"]\n[[variants]]\nname = "v"\nprompts = "p"'
    arms = load_plan(workspace.write("s.toml", study_toml)).arms
    assert {arm.factors["condition"] for arm in arms if "variant" in arm.factors} == {"2-1"}


def test_variant_prompt_cannot_change_after_collection(workspace):
    plans = []
    for template in (PROMPT_TEMPLATE, "Now: " + PROMPT_TEMPLATE):
        workspace.write("p/fixed.txt", template)
        plans.append(load_plan(workspace.write("s.toml", HOSTED_STUDY_TOML + 'prompts = "p"')))
        assert plans[-1].arms  # Arms are built lazily, from the current template.
    with pytest.raises(UserError, match="variant 'v': the prompt of condition 2-2 was"):
        store_and_check_plan(workspace, *plans)


@pytest.mark.parametrize(
    ("variant_toml", "expected_message"),
    [
        ("", "`prompts`, `library`, `answer_format` or `settings` is required"),
        ("settings = {temperature = 3}", "variant 'v' of 'm': temperature"),
        ("settings = {thinking_budget = 3}", "`thinking_budget` requires a provider"),
        ("settings = {extra_body = {max_tokens = 9}}", "cannot set 'max_tokens'"),
        ("settings = {base_url = 'x'}", "cannot set 'base_url'"),
        ("settings = {max_output_tokens = 100}", "same requests as the default"),
        ("prompts = 'unused'", "same requests as the default"),
        ("prompts = 'absent'", "no such directory"),
        ("library = 'short.csv'", "'event_02' is missing"),
        ("library = 'moved.csv'", "'event_01' is in Style: X"),
        ("prompts = 'a'\n[[variants]]\nname = 'V'\nprompts = 'b'", "the same name"),
    ],
)
def test_invalid_variant_is_rejected(workspace, variant_toml, expected_message):
    workspace.write("unused/free.txt", "{constraints}")
    workspace.write("short.csv", f"element,category,text\nEvent,{CONSTRAINTS[0].category},One")
    workspace.write("moved.csv", "constraint_id,element,category,text\nevent_01,Style,X,One")
    with pytest.raises(UserError, match=expected_message):
        load_plan(workspace.write("s.toml", HOSTED_STUDY_TOML + variant_toml))


@pytest.mark.parametrize("cell_value", ["", "n/a", '"1,5"', "nan", "1e999", "5%"])
def test_non_numeric_covariate_error_includes_line_number(workspace, cell_value):
    workspace.write("l.csv", f"element,category,text,x\nA,a,One,1\nA,a,Two,{cell_value}")
    study_toml = 'library = "l.csv"\nconditions = ["2-1"]\nanalysis = {covariates = ["x"]}'
    with pytest.raises(UserError, match="line 3: x is"):
        load_plan(workspace.write("s.toml", study_toml))


@pytest.mark.parametrize("cell_value", ["NA", "#N/A", "null"])
def test_missing_covariate_label_error_includes_line_number(workspace, cell_value):
    workspace.write("l.csv", f"element,category,text,x\nA,a,One,dark\nA,a,Two,{cell_value}")
    study_toml = 'library = "l.csv"\nconditions = ["2-1"]\nanalysis = {covariates = ["x"]}'
    with pytest.raises(UserError, match=f"line 3: x is '{cell_value}'"):
        load_plan(workspace.write("s.toml", study_toml))


def test_covariate_value_none_parses_as_label(workspace):
    path = workspace.write("l.csv", "element,category,text,x\nA,a,One,mild\nA,a,Two,none")
    assert read_covariates(path, ["x"]) == {"x": {"a_01": "mild", "a_02": "none"}}
