"""Tests custom methods, a separate reviewer, imported predictions and study comparison."""

import io
import json
import random
import re
import shlex
import zipfile
from fractions import Fraction

import pandas as pd
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from storyprobe.io.catalog import list_tables
from storyprobe.pipeline.dependent_steps import resolve_dependents
from storyprobe.pipeline.studies import load_plan
from storyprobe_analysis.results import Results
from storyprobe_analysis.similarity.task import ANALYSIS
from storyprobe_analysis.similarity.triples import build_triple_cards
from storyprobe_collectors.storage import warehouse
from tests.tasks.similarity.helpers import (
    SERVER_MODEL,
    build_review_response,
    build_triple,
    get_triple_number,
    list_requests,
    make_plan,
    store_responses,
)
from tests.workspace import ROOT, Workspace

pytestmark = pytest.mark.xdist_group("judge_custom_methods")

GUIDE_TEXT = (ROOT / "docs/guides/similarity.md").read_text(encoding="utf-8")
WEIGHTS = {"theme": 3, "point_of_view": 1, "pace": 0, "roles": 2}
SETTINGS = f"""methods = ["four+weak_gating", "four+answer_review"]
reviewer = "senior"
[custom.four]
prompt = "Choose."
min_margin = 0.15
none_limit = 3
aspects = {{ {", ".join(f'{a} = "{a}"' for a in WEIGHTS)} }}
weights = {{ {", ".join(f"{a} = {w}" for a, w in WEIGHTS.items())} }}"""
VOTE_SETTINGS = """methods = ["reviewed_vote", "plain+answer_review"]
swap = true
vote = { method = "one", samples = 1 }
simulation = { bad_share = 0, signal = 0 }
custom.one = { prompt = "Score.", aspects = { tone = "tone" } }
custom.plain = { prompt = "Choose." }"""
MODELS_TOML = "".join(map(SERVER_MODEL.format, ["p", "q", "senior"]))
ROW_COUNT = 120
ROWS = [
    build_triple(n) | {"id": f"t{n}", "genre": ["myth", "noir"][n % 2]} for n in range(ROW_COUNT)
]
rng = random.Random(2)
SCORES = [
    [(rng.randrange(21) / 20, rng.randrange(21) / 20) for _ in WEIGHTS] for _ in range(ROW_COUNT)
]
# The label is always A. Every third imported verdict is incorrect, and every tenth is missing.
IMPORTED_VERDICTS = [None if n % 10 == 0 else n % 3 > 0 for n in range(ROW_COUNT)]


def find_code_blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", GUIDE_TEXT, re.M | re.S)


def format_json_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def build_predictions(verdicts):
    return [{"text_a_is_closer": verdict} for verdict in verdicts]


def build_initial_response(request):
    fields = {"explanation": "Because.", "closer": "b"}
    for aspect, (score_a, score_b) in zip(WEIGHTS, SCORES[get_triple_number(request)], strict=True):
        fields |= {
            f"{story}_{aspect}": f"{aspect} of {story}"
            for story in ("anchor", "story_a", "story_b")
        }
        fields |= {f"{aspect}_sim_a": score_a, f"{aspect}_sim_b": score_b}
        fields[f"closer_by_{aspect}"] = (
            "none" if max(score_a, score_b) < 0.7 else "a" if score_a > score_b else "b"
        )
    return json.dumps(fields)


def dump_tables(workspace):
    with warehouse.open_read_only(workspace.path) as db:
        query = "select columns(lambda name: name != 'build_id') from {} order by all"
        table_names = list_tables(db).keys() - {"build_info"}
        return {name: db.execute(query.format(name)).fetchall() for name in table_names}


def is_weak(scores):
    margins = [Fraction(str(a)) - Fraction(str(b)) for a, b in scores]
    mean_margin = (
        sum(
            weight * aspect_margin
            for weight, aspect_margin in zip(WEIGHTS.values(), margins, strict=True)
        )
        / 6
    )
    return (
        abs(mean_margin) < Fraction("0.15")
        or max(map(abs, margins)) < Fraction("0.25")
        or sum(max(pair) < 0.7 for pair in scores) >= 3
    )


@pytest.fixture(scope="module")
def built_workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("primary"))
    plan = make_plan(workspace, "primary", ROWS, SETTINGS, MODELS_TOML)
    store_responses(workspace, plan, "four", build_initial_response)

    with zipfile.ZipFile(workspace.directory / "external.zip", "w") as archive:
        archive.writestr(
            "entry/track_a.jsonl", format_json_lines(build_predictions(IMPORTED_VERDICTS))
        )
    workspace.run("import", "external.zip", "--study", "primary")

    def import_predictions(name, rows, verdicts):
        workspace.write(f"{name}.jsonl", format_json_lines(rows))
        workspace.write(f"{name}.toml", f'task = "similarity"\ndata = "{name}.jsonl"')
        workspace.write("predictions.jsonl", format_json_lines(build_predictions(verdicts)))
        workspace.run(
            "import", "predictions.jsonl", "--study", f"{name}.toml", "--system", "external"
        )

    # 30 shared triples in reverse order with A and B swapped, 1 relabelled triple and 20 new ones.
    swapped_rows = [
        build_triple(n, label=False) | {"text_a": f"b {n}.", "text_b": f"a {n}."}
        for n in range(29, -1, -1)
    ]
    rows = [*swapped_rows, build_triple(30, label=False), *map(build_triple, range(200, 220))]
    import_predictions("test", rows, [False] * 31 + [True] * 5 + [False] * 15)
    import_predictions(
        "duplicates",
        [build_triple(1), build_triple(2) | {"text_a": None}, build_triple(1)],
        [True, True, False],
    )

    make_plan(workspace, "voted", ROWS[:30], VOTE_SETTINGS, models="")
    workspace.run("collect", "voted.toml")

    workspace.run("init")
    [study_toml] = [block for block in find_code_blocks("toml") if "[custom.four]" in block]
    workspace.write(study_toml.split()[1], study_toml)
    workspace.run("collect", "studies/four.toml")
    plan = resolve_dependents(plan, workspace.path)
    workspace.review_requests = list_requests(plan, "four+review")
    store_responses(workspace, plan, "four+review", lambda request: build_review_response("a"))
    for block in find_code_blocks("sh"):
        for line in block.splitlines() if " four" in block else ():
            workspace.run(*shlex.split(line)[1:])
    workspace.run("stats", "primary")
    return workspace


def test_guide_study_generates_a_report(built_workspace):
    correct_counts = dict(
        built_workspace.sql(
            "select model || ' ' || method, n_correct from results.judge_accuracy"
            " where study = 'four' and n = 40 and n_pending + n_review_pending = 0"
        )
    )
    assert (
        len(correct_counts) == 5
        and correct_counts["other-team imported"] >= correct_counts["junior four"] > 20
    )
    assert built_workspace.sql(
        "select count(*) from results.judge_comparisons where study = 'four'"
    ) == [(10,)]
    report_html = (built_workspace.directory / "reports/four.html").read_text(encoding="utf-8")
    for sentence in (
        "For junior (four+weak_gating), senior reviewed",
        "Reviews were asked of senior.",
        "scores abstract theme, course of action, outcomes and character roles.",
        "(weights: theme 0.3, course 0.3, outcomes 0.2 and roles 0.2) was under 0.15",
        "Answers from other-team were collected elsewhere.",
    ):
        assert sentence in report_html
    attempt_count = built_workspace.sql("select count(*) from raw.attempts")
    built_workspace.run("collect", "studies/four.toml")
    assert built_workspace.sql("select count(*) from raw.attempts") == attempt_count
    with warehouse.open_read_only(built_workspace.path) as db:
        triple_cards = build_triple_cards(Results(db, "four", ANALYSIS))
    assert "What senior (four+review of junior) wrote" in repr(triple_cards)


def test_four_aspect_gate_matches_exact_arithmetic(built_workspace):
    weak_flags = list(map(is_weak, SCORES))
    assert built_workspace.sql(
        "select is_weak, closer from judgments"
        " where study = 'primary' and model = 'q' and method = 'four+weak_gating'"
        " order by triple_row"
    ) == [(weak_flag, "BA"[weak_flag]) for weak_flag in weak_flags]
    assert built_workspace.sql(
        "select model, n_weak from results.gate_grid"
        " where study = 'primary' and is_current order by 1"
    ) == [("p", sum(weak_flags)), ("q", sum(weak_flags))]
    assert built_workspace.sql(
        "select sim_a::double, sim_b::double from aspect_scores"
        " where study = 'primary' and model = 'p' and aspect = 'point_of_view' order by triple_row"
    ) == [scores[1] for scores in SCORES]


def test_tuned_gate_is_valid_study_toml(built_workspace):
    [*_, gate_toml] = re.findall(
        r"\[custom.four\]\n(.*?)\n\n", built_workspace.run("tune-gate", "primary"), re.S
    )
    non_gate_settings = re.sub(r"^(min_margin|none_limit|weights).*", "", SETTINGS, flags=re.M)
    study = make_plan(
        built_workspace, "tuned", ROWS, f"{non_gate_settings}\n{gate_toml}", MODELS_TOML
    ).study
    # Every review corrects its verdict, so the optimal gate routes every verdict to review.
    method = study.custom["four"]
    assert (method.weights, method.min_margin, method.none_limit) == (WEIGHTS, 1, None)


def test_review_prompt_includes_every_aspect_and_review_cost_is_attributed_per_judge(
    built_workspace,
):
    assert {request.arm.model.name for request in built_workspace.review_requests} == {"senior"}
    assert len(built_workspace.review_requests) == 2 * ROW_COUNT
    assert all(
        f"Story B: {aspect} of story_b" in built_workspace.review_requests[0].prompt
        for aspect in WEIGHTS
    )
    gated_request_count = ROW_COUNT + sum(map(is_weak, SCORES))
    assert built_workspace.sql(
        "select model, calls from results.judge_costs where study = 'primary' order by all"
    ) == [
        ("p", gated_request_count),
        ("p", 2 * ROW_COUNT),
        ("q", gated_request_count),
        ("q", 2 * ROW_COUNT),
    ]


def test_vote_on_custom_method_reviews_that_method(built_workspace):
    [(disagreement_count,)] = built_workspace.sql(
        "select count(*) from judge_scores"
        " where study = 'voted' and step = 'one' and swap_disagrees and not is_swapped"
    )
    assert disagreement_count > 0
    assert built_workspace.sql(
        """select review_call.step, parent_call.step, count(*) from judge_calls as review_call
        join judge_calls as parent_call
            on review_call.parent_attempt_ids = [parent_call.attempt_id]
        where review_call.study = 'voted' group by all order by all"""
    ) == [("one+review", "one", disagreement_count), ("plain+review", "plain", 30)]


def test_blank_predictions_count_in_accuracy_but_not_answered_accuracy(built_workspace):
    correct_count = IMPORTED_VERDICTS.count(True)
    answered_count = ROW_COUNT - IMPORTED_VERDICTS.count(None)
    [row] = built_workspace.sql(
        "select accuracy, answered_accuracy, answered_ci_low, answered_ci_high"
        " from results.judge_accuracy where study = 'primary' and model = 'external'"
    )
    wilson_interval = proportion_confint(correct_count, answered_count, method="wilson")
    assert row == pytest.approx(
        (correct_count / ROW_COUNT, correct_count / answered_count, *wilson_interval)
    )
    assert "0 new verdicts" in built_workspace.run("import", "external.zip", "--study", "primary")


def test_import_only_study_is_not_synthetic_and_duplicate_triples_keep_their_verdicts(
    built_workspace,
):
    assert built_workspace.sql(
        "select closer, is_synthetic from judgments where study = 'duplicates' order by triple_row"
    ) == [("A", False), (None, False), ("B", False)]
    assert "external (imported) got 50.0% of 2 triples" in built_workspace.run(
        "stats", "duplicates.toml"
    )


def test_guide_query_groups_errors_by_column(built_workspace):
    [query] = find_code_blocks("sql")
    rows = built_workspace.sql(query.replace("'four'", "'primary'"))
    assert [row[2:5] for row in rows if row[0] == "external"] == [
        (genre, ROW_COUNT // 2, ROW_COUNT // 2 - IMPORTED_VERDICTS[offset::2].count(True))
        for offset, genre in enumerate(["myth", "noir"])
    ]


@pytest.mark.parametrize(
    ("rows", "system_name", "expected_message"),
    [
        (
            build_predictions(IMPORTED_VERDICTS[1:]),
            "new",
            "expected 120 rows, got 119",
        ),
        (ROWS[::-1], "new", "line 1: anchor_text does not match the study's triple 1"),
        ([{"ID": "t0", "text_a_is_closer": 1}] * ROW_COUNT, "new", "line 2: ID does not match"),
        (
            [{"triple_row": 1, "text_a_is_closer": 1}] * ROW_COUNT,
            "new",
            "line 2: triple_row does not match",
        ),
        (
            [row | {"prediction": 0} for row in ROWS],
            "new",
            "ambiguous prediction column: 'prediction'",
        ),
        (
            build_predictions([0.7] * ROW_COUNT),
            "new",
            "line 1: text_a_is_closer must be true or false",
        ),
        (
            build_predictions([True] * ROW_COUNT),
            "external",
            "line 1: 'external' already has another verdict",
        ),
        (build_predictions(IMPORTED_VERDICTS), "senior", "conflicts with a model name"),
    ],
)
def test_mismatched_predictions_are_rejected_atomically(
    built_workspace, rows, system_name, expected_message
):
    initial_request_count = built_workspace.sql("select count(*) from raw.requests")
    built_workspace.write("invalid.jsonl", format_json_lines(rows))
    assert expected_message in built_workspace.run(
        "import", "invalid.jsonl", "--study=primary", "--system", system_name, code=1
    )
    assert built_workspace.sql("select count(*) from raw.requests") == initial_request_count


def test_simulated_predictions_are_rejected_by_a_non_synthetic_study(built_workspace):
    with zipfile.ZipFile(built_workspace.directory / "entry.zip") as archive:
        archive.extractall(built_workspace.directory)
    with zipfile.ZipFile(built_workspace.directory / "legacy.zip", "w") as archive:
        archive.writestr("track_a.jsonl", format_json_lines(build_predictions(IMPORTED_VERDICTS)))
        archive.comment = b"The verdicts are SIMULATED: no model wrote them."
    for file_name in ("entry.zip", "track_a.jsonl", "legacy.zip"):
        assert "are simulated" in built_workspace.run(
            "import", file_name, "--study", "primary", code=1
        )


def test_bundle_round_trip_preserves_custom_methods(built_workspace, workspace):
    bundle_path = workspace.directory / "primary.zip"
    built_workspace.run("export", "primary", "--format", "bundle", "--out", bundle_path)
    assert f"{5 * ROW_COUNT} new attempts" in workspace.run("import", bundle_path)
    with zipfile.ZipFile(bundle_path) as archive:
        archive.extractall(workspace.directory)
    imported_plan = load_plan(workspace.directory / "study.toml")
    original_plan = load_plan(built_workspace.directory / "primary.toml")
    assert [arm.id for arm in imported_plan.arms] == [arm.id for arm in original_plan.arms]
    assert imported_plan.study.custom == original_plan.study.custom


def test_compare_uses_paired_tests_only_for_common_triples(built_workspace):
    output = built_workspace.run("compare", "primary", "test")
    assert "1 triple with conflicting labels" in output and "no counterpart for p" in output
    csv_output = built_workspace.run("compare", "primary", "test", "--format", "csv")
    rows = pd.read_csv(io.StringIO(csv_output[csv_output.index("model_a,") :])).set_index("scope")
    error_count = 30 - IMPORTED_VERDICTS[:30].count(True)
    unpaired_verdicts = IMPORTED_VERDICTS[31:]
    paired_row, unpaired_row = rows.loc["common"], rows.loc["separate"]
    assert (paired_row.n_a, paired_row.n_b, paired_row.accuracy_b) == (30, 30, 1)
    assert (paired_row.change, paired_row.p_value) == pytest.approx(
        (error_count / 30, 2 * 0.5**error_count)
    )
    newcombe_interval = confint_proportions_2indep(
        5, 20, unpaired_verdicts.count(True), len(unpaired_verdicts), method="newcomb"
    )
    assert (unpaired_row.ci_low, unpaired_row.ci_high) == pytest.approx(newcombe_interval)
    assert rows.loc["all", ["n_a", "n_b"]].tolist() == [ROW_COUNT, 51]
    within_study_output = built_workspace.run("compare", "primary", "--models", "p", "external")
    assert "Of 2 tests" in within_study_output and "not paired" not in within_study_output


def test_incremental_build_equals_full_refresh(built_workspace):
    built_workspace.run("build")
    assert built_workspace.sql("select count(distinct build_id) > 1 from judge_answers") == [
        (True,)
    ]
    incremental_tables = dump_tables(built_workspace)
    built_workspace.run("build", "--full-refresh")
    assert built_workspace.sql("select count(distinct build_id) from judge_answers") == [(1,)]
    assert dump_tables(built_workspace) == incremental_tables
