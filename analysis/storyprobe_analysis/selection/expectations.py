"""Invariants of a selection study's marts."""

from functools import partial

from storyprobe_analysis.validation.expectations import Suites, build_status_expectations

INVALID_STATUSES = ["unmatched_pick", "duplicate_pick", "wrong_count", "wrong_quota"]
# Retrying would resample only the runs that picked reworded constraints, which biases the rates.
STATUS_ADVICE = {"unmatched_pick": "rule on the texts that `storyprobe unmatched STUDY` lists"}
EQUALITY_CHECKS = [
    ("A valid run has the K picks of its condition", "selections", "budget"),
    ("No element is under its quota in condition 3", "fewest_in_an_element", "quota"),
    ("No element is over its quota in condition 3", "most_in_an_element", "quota"),
    ("A valid run picks nothing twice", "selections", "distinct_selections"),
    ("Every pick of a valid run is matched", "selections", "n_picks"),
]


def build_suites() -> Suites:
    import great_expectations.expectations as gxe

    expectation_class = gxe.ExpectColumnPairValuesToBeEqual
    expect_equal = partial(expectation_class, ignore_row_if="either_value_is_missing")
    status_expectations = build_status_expectations("run", "run_id", INVALID_STATUSES)
    return {
        "select run_id, status from runs where study = ?": status_expectations,
        "select * exclude (study) from intermediate.int_arm_run_counts where study = ?": [
            expect_equal(
                description="Every planned run is present",
                column_A="planned_calls",
                column_B="runs",
            )
        ],
        "select * from valid_run_audit where study = ?": [
            gxe.ExpectColumnValuesToNotBeNull(
                description="A valid run's answer was parsed as JSON", column="read_method"
            ),
            *(expect_equal(description=d, column_A=a, column_B=b) for d, a, b in EQUALITY_CHECKS),
            gxe.ExpectColumnValuesToBeInSet(
                description="Every pick was offered, at the position recorded",
                column="misplaced",
                value_set=[0],
            ),
            expect_equal(
                description="The element counts add up to the picks",
                column_A="selections",
                column_B="counted",
            ),
        ],
    }
