"""Resolves the requests that are built from earlier responses, which the `calls` mart lists."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from storyprobe.pipeline.build import open_current_marts
from storyprobe.pipeline.freshness import are_marts_current
from storyprobe.pipeline.studies import make_plan_current
from storyprobe.tasks.base import DependentState, ReadyRequest, TaskPlan
from storyprobe_collectors.identity import parse_request_id
from storyprobe_collectors.storage import plans
from storyprobe_collectors.storage.sql import fetch_rows, fetch_value
from storyprobe_collectors.storage.warehouse import open_read_only


def resolve_dependents(plan: TaskPlan, warehouse_path: Path) -> TaskPlan:
    """Return the plan with the dependent requests that are ready. Rebuild stale marts."""
    source_count = _count_source_responses(plan, warehouse_path)
    if source_count == plan.dependents.source_response_count:
        return plan
    # The mart follows the stored plan's settings and data, so this plan must be stored first.
    make_plan_current(plan, warehouse_path)
    with open_current_marts(warehouse_path) as db:
        return plan.replace_dependents(_read_dependent_state(db, plan, source_count))


def preview_dependents(db: DuckDBPyConnection, plan: TaskPlan) -> TaskPlan:
    """Approximate `resolve_dependents` without building the marts or writing to `db`."""
    if not plan.dependent_arms:
        return plan
    if plans.is_current_plan(db, plan, compare_sizes=False) and are_marts_current(db):
        return plan.replace_dependents(_read_dependent_state(db, plan, 0))
    sql = """select arm_id, count(distinct request_id) from raw_arm_attempts
        where failure is null and arm_id in $arm_ids group by arm_id"""
    response_counts = dict(fetch_rows(db, sql, arm_ids=[arm.id for arm in plan.dependent_arms]))
    return plan.replace_dependents(DependentState(response_counts=response_counts))


def describe_unresolved_steps(plan: TaskPlan, warehouse_path: Path) -> str | None:
    if _count_source_responses(plan, warehouse_path) == plan.dependents.source_response_count:
        return None
    nouns = dict.fromkeys(plan.dependent_steps[arm.step].noun for arm in plan.dependent_arms)
    return (
        f"Still to send: the {' and '.join(nouns)} that depend on these responses. Collect again,"
        " or use `storyprobe run`, which collects every step in order."
    )


def _list_source_arm_ids(plan: TaskPlan) -> list[str]:
    steps = {s for arm in plan.dependent_arms for s in plan.dependent_steps[arm.step].source_steps}
    return [arm.id for arm in plan.arms if arm.step in steps]


def _count_source_responses(plan: TaskPlan, warehouse_path: Path) -> int:
    if not plan.dependent_arms:
        return 0
    sql = """select count(*) from raw_arm_attempts
        where failure is null
            and (arm_id in $arm_ids or study = $study and provider = 'imported')"""
    with open_read_only(warehouse_path) as db:
        return int(fetch_value(db, sql, arm_ids=_list_source_arm_ids(plan), study=plan.study.name))


def _read_dependent_state(
    db: DuckDBPyConnection, plan: TaskPlan, source_count: int
) -> DependentState:
    ready_requests: dict[str, dict[str, ReadyRequest]] = {arm.id: {} for arm in plan.dependent_arms}
    sql = """select request_id, parent_attempt_ids, if(status = 'valid', '', inputs) from calls
        where is_planned and arm_id in $arm_ids order by request_id"""
    for request_id, parent_ids, inputs in fetch_rows(db, sql, arm_ids=ready_requests):
        arm_id, unit = parse_request_id(request_id)
        ready_requests[arm_id][unit] = ReadyRequest(parent_ids, inputs)
    sql = "select count(*) from calls where is_planned and answers = 0 and arm_id in $arm_ids"
    pending_count = fetch_value(db, sql, arm_ids=_list_source_arm_ids(plan))
    return DependentState(ready_requests, not pending_count, source_count)
