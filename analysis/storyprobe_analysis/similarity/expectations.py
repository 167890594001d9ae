"""Invariants of a similarity study's marts."""

from storyprobe_analysis.validation.expectations import Suites, build_status_expectations

TASK_STATUSES = ["missing_field", "invalid_value", "out_of_range"]
ASPECTS = ("theme", "course", "outcomes")
SCORE_COLUMNS = [f"{aspect}_sim_{side}" for aspect in ASPECTS for side in "ab"]
COLUMN_PAIRS_BY_CLAIM = {
    "A failed judgment has no verdict, and any other has one": ("has_verdict", "expects_verdict"),
    "A verdict changes only by review": ("closer", "unreviewed_closer"),
    "A verdict is correct when it equals the label": ("equals_label", "is_correct"),
}
CALLS_QUERY = "select request_id, status from judge_calls where study = ?"
SCORES_QUERY = """select request_id, * exclude (request_id) from judge_scores where study = ?
and status = 'valid' and step in ('verbose_scoring', 'no_why', 'no_contribution', 'reordered')"""
VERDICTS_QUERY = """select judgment, closer, unreviewed_closer, has_verdict, expects_verdict,
equals_label, is_correct from intermediate.int_triple_verdicts where study = ?"""
SYSTEMS_QUERY = """select model || ' ' || method, triples, study_triples
from intermediate.int_judgment_counts where study = ? and breakdown = 'system'"""


def build_suites() -> Suites:
    import great_expectations.expectations as gxe

    score_suite = [
        gxe.ExpectColumnValuesToNotBeNull(description=f"A valid answer gives {name}", column=name)
        for name in SCORE_COLUMNS
    ]
    score_suite += [
        gxe.ExpectColumnValuesToBeBetween(
            description=f"{name} lies between 0 and 1", column=name, min_value=0, max_value=1
        )
        for name in SCORE_COLUMNS
    ]
    score_suite += [
        gxe.ExpectColumnValuesToNotBeNull(
            description=f"A valid answer decides {aspect}", column=f"closer_by_{aspect}"
        )
        for aspect in ASPECTS
    ]
    score_suite += [
        gxe.ExpectColumnValuesToBeInSet(
            description=f"{aspect} is A, B or NONE",
            column=f"closer_by_{aspect}",
            value_set=["A", "B", "NONE"],
        )
        for aspect in ASPECTS
    ]
    verdict_suite = [
        gxe.ExpectColumnValuesToBeUnique(
            description="Each triple has one judgment per model and method", column="judgment"
        ),
        gxe.ExpectColumnValuesToBeInSet(
            description="A verdict is A or B", column="closer", value_set=["A", "B"]
        ),
    ]
    verdict_suite += [
        gxe.ExpectColumnPairValuesToBeEqual(
            description=claim,
            column_A=column_a,
            column_B=column_b,
            ignore_row_if="either_value_is_missing",
        )
        for claim, (column_a, column_b) in COLUMN_PAIRS_BY_CLAIM.items()
    ]
    coverage_expectation = gxe.ExpectColumnPairValuesToBeEqual(
        description="Every triple is present", column_A="triples", column_B="study_triples"
    )
    return {
        CALLS_QUERY: build_status_expectations("request", "request_id", TASK_STATUSES),
        SCORES_QUERY: score_suite,
        VERDICTS_QUERY: verdict_suite,
        SYSTEMS_QUERY: [coverage_expectation],
    }
