"""Invariants of a writing study's marts."""

from storyprobe_analysis.validation.expectations import Suites, build_status_expectations

STORY_ADVICE = "inspect the stories in `responses`; `--reask 1` resends only judge requests"
STATUS_ADVICE = dict.fromkeys(["refused", "empty", "unfinished"], STORY_ADVICE) | {
    "wrong_numbers": "reduce `checks_per_call`, or set `structured = true` under a new model name",
}
CHECK_CLAIMS = {
    "is_story_valid": "Only valid stories are checked",
    "has_unique_constraints": "A judge checks a story once for a constraint",
    "has_correct_assigned_flags": "A check is marked as assigned when it was",
    "has_all_assigned_checks": "Each assigned constraint is checked",
    "has_verdicts_iff_parsed": "A check has a verdict when it could be read, and only then",
    "has_evidence": "A check holds only on a yes with evidence",
    "has_correct_unsupported_statuses": "A yes that does not hold is unsupported",
}


def build_suites() -> Suites:
    import great_expectations.expectations as gxe

    return {
        "select story_id, status from stories where study = ?": build_status_expectations(
            "story", "story_id", ["unfinished"]
        ),
        "select story_id, text, words from stories where study = ? and status = 'valid'": [
            gxe.ExpectColumnValuesToNotBeNull(
                description="A valid story has a text", column="text"
            ),
            gxe.ExpectColumnValuesToBeBetween(
                description="A valid story has words", column="words", min_value=1
            ),
        ],
        "from intermediate.int_check_invariants where study = ?": [
            gxe.ExpectColumnValuesToBeInSet(description=claim, column=flag, value_set=[True])
            for flag, claim in CHECK_CLAIMS.items()
        ],
        """select story_id || ' ' || constraint_id || ' ' || labeller as label, holds, probability
    from check_labels where study = ?""": [
            gxe.ExpectColumnValuesToBeUnique(
                description="A labeller labels a check once", column="label"
            ),
            gxe.ExpectColumnValuesToNotBeNull(description="A label says yes or no", column="holds"),
            gxe.ExpectColumnValuesToNotBeNull(
                description="A label has its chance of being drawn", column="probability"
            ),
            gxe.ExpectColumnValuesToBeBetween(
                description="That chance is above 0 and at most 1",
                column="probability",
                min_value=1e-12,
                max_value=1,
            ),
        ],
        """select story_id || ' ' || embedder as embedding,
        sqrt(coalesce(list_dot_product(vector, vector), 0)) as length
    from story_embeddings where study = ? and status = 'valid'""": [
            gxe.ExpectColumnValuesToBeUnique(
                description="An embedder gives a story one vector", column="embedding"
            ),
            gxe.ExpectColumnValuesToBeBetween(
                description="A vector has unit length",
                column="length",
                min_value=0.999,
                max_value=1.001,
            ),
        ],
    }
