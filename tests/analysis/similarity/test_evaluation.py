"""Tests of review gating, voting and accuracy statistics, on responses with known results."""

import json
import random
import zipfile
from fractions import Fraction

import pytest

from storyprobe.pipeline.dependent_steps import resolve_dependents
from storyprobe_analysis import results
from storyprobe_analysis.errors import AnalysisError
from storyprobe_analysis.similarity.submission import write_submission
from storyprobe_analysis.similarity.task import ANALYSIS
from storyprobe_collectors.storage import warehouse
from tests.tasks.similarity.helpers import (
    ASPECTS,
    SERVER_MODEL,
    STRONG,
    WEAK,
    build_review_response,
    build_scoring_response,
    build_triple,
    get_triple_number,
    is_swapped,
    make_plan,
    store_responses,
)
from tests.workspace import Workspace

pytestmark = pytest.mark.xdist_group("judge_evaluation")

REVIEW_METHODS = 'methods = ["verbose_scoring", "answer_review", "weak_gating"]'
# (scores, first verdict, review verdict). The label is always A.
DEV_CASES = (
    [(STRONG, "a", "b")] * 110
    + [(STRONG, "b", "a")] * 21
    + [(WEAK, "a", "a")] * 39
    + [(WEAK, "a", "b")] * 4
    + [(WEAK, "b", "a")] * 10
    + [(WEAK, "b", "b")] * 16
)
TEST_CASES = (
    [(WEAK, "b", "a")] * 13
    + [(WEAK, "a", "b")] * 7
    + [(STRONG, "a", "a")] * 290
    + [(STRONG, "b", "b")] * 90
)
# (scores, is_weak). Binary floating point would classify the first case as weak.
BOUNDARY_CASES = [
    ([(0.35, 0.1)] * 3, False),
    ([(0.7, 0.25), (0.5, 0.5), (0.5, 0.5)], False),
    ([(0.25, 0.7), (0.5, 0.5), (0.5, 0.5)], False),
    ([(0.349999, 0.1)] * 3, True),
    ([(0.699999, 0.25), (0.5, 0.5), (0.5, 0.5)], True),
    ([(0.9, 0.1), (0.1, 0.9), (0.5, 0.5)], True),
]
rng = random.Random(1)
ROUNDED_SCORES = [
    [(rng.randrange(21) / 20, rng.randrange(21) / 20) for _ in ASPECTS] for _ in range(400)
]
NOISE_SEEDS = range(12)
# Each triple's sampled verdicts: three from each of two models. x is an invalid response.
SAMPLED_VERDICTS = ["aaaaaa", "aaaaab", "aabaab", "baaabb", "xabxxx", "xxxxxx", "aaaaxx"]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    workspace = Workspace(tmp_path_factory.mktemp("evaluation"))
    studies = []

    def add_study(
        name,
        rows,
        settings,
        get_scoring_response,
        get_review_response=lambda triple_index: None,
        **options,
    ):
        plan = make_plan(workspace, name, rows, settings, **options)
        store_responses(
            workspace,
            plan,
            "verbose_scoring",
            lambda request: get_scoring_response(get_triple_number(request), request),
        )
        studies.append((plan, get_review_response))

    def add_study_from_cases(name, cases, settings=""):
        scoring_responses = [
            build_scoring_response(verdict, scores) for scores, verdict, _ in cases
        ]
        review_responses = [build_review_response(verdict) for _, _, verdict in cases]
        rows = map(build_triple, range(len(cases)))
        add_study(
            name,
            rows,
            settings,
            get_scoring_response=lambda triple_index, _: scoring_responses[triple_index],
            get_review_response=review_responses.__getitem__,
        )

    add_study_from_cases("dev", DEV_CASES)
    add_study_from_cases("test", TEST_CASES, REVIEW_METHODS)
    add_study_from_cases("boundary", [(scores, "a", "a") for scores, _ in BOUNDARY_CASES])
    gate_settings = (
        "[gate]\ntheme_weight = 3\ncourse_weight = 1\noutcomes_weight = 2\nmin_margin = 0.15"
    )
    add_study_from_cases(
        "rounded", [(scores, "a", "a") for scores in ROUNDED_SCORES], gate_settings
    )
    abstaining_responses = [
        build_scoring_response("b"),
        build_scoring_response("b", closer_by_theme="none"),
        build_scoring_response("b", closer_by_theme="none", closer_by_course="NONE"),
    ]
    for name, settings in (("none", "[gate]\nnone_limit = 2"), ("none_off", "")):
        add_study(
            name,
            map(build_triple, range(3)),
            settings,
            get_scoring_response=lambda triple_index, _: abstaining_responses[triple_index],
        )

    scoring_responses = [
        build_scoring_response("b", WEAK),
        build_scoring_response("a", WEAK),
        "junk",
        None,
        build_scoring_response("b", WEAK),
        build_scoring_response("b"),
    ]
    rows = [*map(build_triple, range(5)), build_triple(5, None), build_triple(6) | {"text_a": None}]
    review_responses = [build_review_response("a"), "junk", None, None, None]
    add_study(
        "incomplete",
        rows,
        settings="",
        get_scoring_response=lambda triple_index, _: scoring_responses[triple_index],
        get_review_response=review_responses.__getitem__,
    )

    verdict_pairs = [("a", "b"), ("a", "a"), ("a", "a"), ("b", "b"), ("a", "x"), ("a", None)]

    def get_swap_response(triple_index, request):
        verdict_letter = verdict_pairs[triple_index][is_swapped(request)]
        return verdict_letter and build_scoring_response(
            verdict_letter, [(0.1, 0.9)] * 3 if verdict_letter == "b" else STRONG
        )

    add_study(
        "swap",
        map(build_triple, range(6)),
        settings="swap = true",
        get_scoring_response=get_swap_response,
        get_review_response=lambda _: build_review_response("b"),
    )

    def get_vote_response(triple_index, request):
        voter_offset = 3 if request.arm.model.name == "p" else 0
        sample_index = int(request.unit[-1]) - 1
        return build_scoring_response(SAMPLED_VERDICTS[triple_index][voter_offset + sample_index])

    vote_settings = 'methods = ["majority_vote", "reviewed_vote"]\n[vote]\nmodels = ["q", "p"]'
    models = SERVER_MODEL.format("p") + SERVER_MODEL.format("q")
    add_study(
        "vote",
        map(build_triple, range(7)),
        vote_settings,
        get_scoring_response=get_vote_response,
        get_review_response=lambda _: build_review_response("b"),
        models=models,
    )

    for seed in NOISE_SEEDS:
        noise_rng = random.Random(seed)
        triple_scores = [
            [(noise_rng.random(), noise_rng.random()) for _ in ASPECTS] for _ in range(200)
        ]
        cases = [
            (scores, noise_rng.choice("ab"), noise_rng.choice("ab")) for scores in triple_scores
        ]
        add_study_from_cases(f"noise{seed}", cases, REVIEW_METHODS)

    def store_reviews(plan, get_review_response):
        store_responses(
            workspace,
            plan,
            "review",
            lambda request: get_review_response(get_triple_number(request)),
        )

    resolved_studies = [
        (resolve_dependents(plan, workspace.path), get_review_response)
        for plan, get_review_response in studies
    ]
    for plan, get_review_response in resolved_studies:
        store_reviews(plan, get_review_response)
    workspace.run("build")
    return workspace


def compute_results(workspace, study):
    workspace.run("stats", study)
    with warehouse.open_read_only(workspace.path) as db:
        query = "select * exclude (study, is_synthetic) from results.{} where study = ?"
        return {
            name: db.execute(query.format(name), [study]).df()
            for name in results.list_result_tables(db)
        }


def read_judgments(workspace, study, columns, method="weak_gating"):
    return workspace.sql(
        f"select {columns} from judgments where study = '{study}' and method = '{method}'"
        " order by triple_row"
    )


def export_submission(workspace, study):
    with warehouse.open_read_only(workspace.path) as db:
        return write_submission(db, study, workspace.directory / "out.zip", model=None, method=None)


def test_dev_set_results_match_factuep_paper(workspace):
    tables = compute_results(workspace, "dev")
    assert list(tables["judge_accuracy"]["accuracy"]) == [0.765, 0.795]
    subsets = tables["judge_subsets"][["method", "subset", "n", "n_correct"]]
    assert subsets.values.tolist() == [
        ["verbose_scoring", "strong", 131, 110],
        ["verbose_scoring", "weak", 69, 43],
        ["weak_gating", "strong", 131, 110],
        ["weak_gating", "weak", 69, 49],
    ]
    assert tables["judge_flips"][["n_reviewed", "helpful", "harmful"]].values.tolist() == [
        [69, 10, 4]
    ]
    assert list(tables["judge_costs"]["calls"]) == [200, 269]


def test_held_out_set_results_match_factuep_paper(workspace):
    tables = compute_results(workspace, "test")
    review_row = tables["judge_flips"].set_index("method").loc["weak_gating"]
    assert (review_row.helpful, review_row.harmful, round(review_row.p_value, 3)) == (13, 7, 0.263)
    assert (review_row.gain, review_row.ci_low, review_row.ci_high) == (0.015, -0.0075, 0.0375)
    comparison = tables["judge_comparisons"].set_index(["method_a", "method_b"]).iloc[-1]
    assert comparison.name == ("verbose_scoring", "weak_gating")
    assert (comparison.difference, comparison.ci_low, comparison.p_value) == (
        -0.015,
        -0.0375,
        review_row.p_value,
    )
    assert list(tables["judge_accuracy"]["accuracy"]) == [0.7575, 0.7425, 0.7575]
    grid = tables["gate_grid"].set_index(["min_margin", "min_aspect_margin"])
    assert grid[grid["is_current"]][["n_weak", "accuracy"]].values.tolist() == [[20, 0.7575]]
    assert grid.loc[(0, 0.05), "accuracy"] == 0.7425


def test_margin_equal_to_threshold_is_not_routed_to_review(workspace):
    assert 0.35 - 0.1 < 0.25
    expected = [(is_weak,) for _, is_weak in BOUNDARY_CASES]
    assert read_judgments(workspace, "boundary", "is_weak") == expected


def test_gate_and_aspect_votes_match_rational_arithmetic(workspace):
    expected_rows = []
    for scores in ROUNDED_SCORES:
        margins = [Fraction(str(score_a)) - Fraction(str(score_b)) for score_a, score_b in scores]
        weighted_margin = (3 * margins[0] + margins[1] + 2 * margins[2]) / 6
        max_margin = max(map(abs, margins))
        is_weak = abs(weighted_margin) < Fraction("0.15") or max_margin < Fraction("0.25")
        hard_vote = "A" if sum(margin > 0 for margin in margins) >= 2 else "B"
        soft_vote = "A" if weighted_margin >= 0 else "B"
        expected_rows.append((is_weak, hard_vote, soft_vote))
    query = "select is_weak, hard_vote, soft_vote from judge_scores where study = 'rounded'"
    assert workspace.sql(f"{query} order by triple_row") == expected_rows
    votes = compute_results(workspace, "rounded")["aspect_votes"]
    _, hard_votes, soft_votes = zip(*expected_rows, strict=True)
    assert list(votes["n_correct"]) == [hard_votes.count("A"), soft_votes.count("A")]


def test_none_limit_is_disabled_by_default(workspace):
    assert read_judgments(workspace, "none", "is_weak") == [(False,), (False,), (True,)]
    assert read_judgments(workspace, "none_off", "is_weak") == [(False,)] * 3


def test_failure_counts_as_incorrect_and_failed_review_retains_first_verdict(workspace):
    assert read_judgments(workspace, "incomplete", "status, closer, is_correct") == [
        ("valid", "A", True),
        ("review_failed", "A", True),
        ("unparseable", None, False),
        ("pending", None, None),
        ("review_pending", "B", False),
        ("valid", "B", None),
        ("missing_text", None, None),
    ]
    tables = compute_results(workspace, "incomplete")
    row = tables["judge_accuracy"].iloc[-1]
    assert (row.n, row.accuracy) == (4, 0.5)
    assert set(row.filter(regex="^n_(?!correct|answered)")) == {1}
    assert (row.n_answered, row.answered_accuracy) == (3, 2 / 3)
    assert "unfinished" in tables["notes"].set_index("analysis").loc["judge_accuracy", "note"]


def test_submission_rejects_pending_triples(workspace):
    with pytest.raises(AnalysisError, match="2 of 7"):
        export_submission(workspace, "incomplete")
    assert "2 of 7" in workspace.run("export", "incomplete", "--format=semeval", code=1)


def test_swap_disagreement_routes_verdict_to_review(workspace):
    assert read_judgments(workspace, "swap", "is_weak, status, closer") == [
        (False, "valid", "A"),
        *[(True, "valid", "B")] * 3,
        (False, "valid", "A"),
        (None, "review_pending", "A"),
    ]
    [bias_row] = compute_results(workspace, "swap")["position_bias"].itertuples()
    assert (bias_row.n, bias_row.n_excluded, bias_row.always_first, bias_row.always_second) == (
        4,
        2,
        2,
        1,
    )
    assert bias_row.first_share == 5 / 8
    scores = workspace.sql(
        "select closer, closer_by_theme, theme_sim_a::double from judge_scores"
        " where study = 'swap' and triple_row = 1"
    )
    assert scores == [("A", "A", 0.9)] * 2


def test_low_agreement_vote_is_reviewed_by_first_voter(workspace):
    assert read_judgments(workspace, "vote", "model, closer, 6 * agreement", "majority_vote") == [
        ("q+p", *vote) for vote in zip([*"AAABA", None, "A"], [6, 5, 4, 3, 1, None, 4], strict=True)
    ]
    assert read_judgments(workspace, "vote", "status, closer, is_routed", "reviewed_vote") == [
        *[("valid", "A", False)] * 2,
        *[("valid", "B", True)] * 2,
        ("review_failed", "A", True),
        ("invalid_value", None, False),
        ("valid", "B", True),
    ]
    assert list(compute_results(workspace, "vote")["judge_costs"]["calls"]) == [42, 45]


def test_tuning_on_noise_does_not_improve_cross_validated_accuracy(workspace):
    outputs = [workspace.run("tune-gate", f"noise{seed}") for seed in NOISE_SEEDS]
    assert "cross-validated" in outputs[0]
    assert "[gate]\ntheme_weight = " in outputs[0]
    tuned_gates = workspace.frame("from results.gate_tuning where study like 'noise%'")
    assert tuned_gates["in_sample_gain"].mean() > 0.04
    assert abs(tuned_gates["cv_gain"].mean()) < 0.02
    assert (tuned_gates["cv_ci_low"] < 0).all()


def test_tuning_reports_missing_review_count_and_cost(workspace):
    output = workspace.run("tune-gate", "dev", code=1)
    assert "131 of 200" in output
    assert "$0.00" in output


def test_results_are_deterministic_and_schema_is_independent_of_study(workspace):
    with warehouse.open_read_only(workspace.path) as db:
        frames = results.Results(db, "test", ANALYSIS).frames
        repeated_frames = results.Results(db, "test", ANALYSIS).frames
        incomplete_frames = results.Results(db, "incomplete", ANALYSIS).frames
    assert frames.keys() == incomplete_frames.keys()
    for name, frame in frames.items():
        assert frame.equals(repeated_frames[name]), name
        assert dict(frame.dtypes) == dict(incomplete_frames[name].dtypes), name


def test_submission_requires_single_system(workspace):
    with pytest.raises(AnalysisError, match="--method reviewed_vote"):
        export_submission(workspace, "vote")
    assert "--method reviewed_vote" in workspace.run("export", "vote", "--format=semeval", code=1)
    output = workspace.run("export", "vote", "--format=semeval", "--method=reviewed_vote")
    assert "hold `true`: 6." in output
    assert "first verdict: 5." in output
    with zipfile.ZipFile(workspace.directory / "exports/vote-semeval.zip") as archive:
        assert archive.namelist() == ["track_a.jsonl"]
        rows = [json.loads(line) for line in archive.read("track_a.jsonl").splitlines()]
    assert rows == [{"text_a_is_closer": letter == "A"} for letter in "AABBAAB"]
