"""Expectations shared by all tasks. Great Expectations is slow to import, so it loads on use."""

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from great_expectations.expectations import Expectation

# Keyed by query. A query takes the study's name, and its first column identifies a row to the user.
type Suites = dict[str, list[Expectation]]

ERROR_STATUSES = ["failed", "wrong_model", "prompt_cut", "refused", "truncated", "empty"]
VALID_SHARE_CLAIM = "Enough answers are valid"
SINGLE_VERSION_CLAIM = "One version of the model answered"
CALLS_QUERY = """select request_id, calls.model, status, served_model,
    provider = 'imported' as is_imported, (definition ->> 'min_valid_share')::double as threshold
from calls inner join studies using (study) left join arms using (arm_id) where calls.study = ?"""


class Outcome(NamedTuple):
    """A row of results.validation."""

    claim: str
    n_checked: int
    n_failed: int
    detail: str


def build_status_expectations(noun: str, key: str, task_statuses: list[str]) -> list[Expectation]:
    import great_expectations.expectations as gxe

    statuses = ["pending", *ERROR_STATUSES, "unparseable", *task_statuses, "valid"]
    return [
        gxe.ExpectColumnValuesToBeUnique(description=f"Each {noun} has one row", column=key),
        gxe.ExpectColumnValuesToNotBeNull(description=f"Each {noun} has a status", column="status"),
        gxe.ExpectColumnValuesToBeInSet(
            description="Each status is a known one", column="status", value_set=statuses
        ),
    ]


def add_shared_suites(task_suites: Suites) -> Suites:
    import great_expectations.expectations as gxe

    columns_by_claim = {VALID_SHARE_CLAIM: "margin", SINGLE_VERSION_CLAIM: "version_count"}
    return {
        "select attempt_id, is_read from attempt_audit where study = ?": [
            gxe.ExpectColumnValuesToBeUnique(
                description="Each raw attempt is read once", column="attempt_id"
            ),
            gxe.ExpectColumnValuesToBeInSet(
                description="Each raw attempt reaches the marts", column="is_read", value_set=[True]
            ),
        ],
        **task_suites,
        f"""select model, countif(status = 'valid') / count(*) - min(threshold) as margin,
            count(distinct served_model) filter (status = 'valid') as version_count
        from ({CALLS_QUERY}) group by model""": [
            gxe.ExpectColumnValuesToBeBetween(
                description=claim, column=column, min_value=0, max_value=1
            )
            for claim, column in columns_by_claim.items()
        ],
    }
