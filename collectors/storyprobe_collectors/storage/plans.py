"""Reading and appending a study's plans. The latest plan is current."""

import json
from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from uuid import uuid4

from duckdb import DuckDBPyConnection

from storyprobe_collectors.identity import Document
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.request import Arm, Plan
from storyprobe_collectors.storage import records
from storyprobe_collectors.storage.consistency import check_plan
from storyprobe_collectors.storage.records import ArmSize, PlanRecord, RecordSink
from storyprobe_collectors.storage.sql import fetch_column, fetch_rows, fetch_value


def get_current_plan(db: DuckDBPyConnection, study: str) -> PlanRecord | None:
    sql = """select study, task, is_synthetic, document_id, definition, arms, plan_id,
        planned_at::text from raw_current_plans where study = $study"""
    return next((PlanRecord(*row) for row in fetch_rows(db, sql, study=study)), None)


def list_studies(db: DuckDBPyConnection, *, is_removed: bool = False) -> list[str]:
    sql = "select study from raw_current_plans where is_removed = $is_removed order by study"
    return fetch_column(db, sql, is_removed=is_removed)


def is_imported_study(db: DuckDBPyConnection, study: str) -> bool:
    sql = "select bool_and(provider = 'imported') from raw.arms where study = $study"
    return bool(fetch_value(db, sql, study=study))


def is_current_plan(db: DuckDBPyConnection, plan: Plan, *, compare_sizes: bool = True) -> bool:
    """Pass `compare_sizes=False` for a plan whose dependent requests are not resolved yet."""
    stored_plan = get_current_plan(db, plan.study.name)
    return (
        stored_plan is not None
        and stored_plan.document_id == plan.subject.id
        and stored_plan.definition == json.dumps(plan.definition)
        and [size["arm_id"] for size in stored_plan.arms] == [arm.id for arm in plan.arms]
        and (not compare_sizes or stored_plan.arms == _get_arm_sizes(plan))
    )


def store_plan(db: DuckDBPyConnection, sink: RecordSink, plan: Plan) -> None:
    """Store `plan` as the study's current plan. Idempotent."""
    check_plan(db, plan)
    if is_current_plan(db, plan):
        return
    store_documents_and_arms(sink, plan.list_documents(), plan.arms)
    name, task, is_synthetic = plan.study.identity
    definition = json.dumps(plan.definition)
    arm_sizes = _get_arm_sizes(plan)
    append_plan(
        db, sink, PlanRecord(name, task, bool(is_synthetic), plan.subject.id, definition, arm_sizes)
    )


def store_documents_and_arms(
    sink: RecordSink, documents: Iterable[Document], arms: Iterable[Arm] = ()
) -> None:
    for document in documents:
        sink.append(records.DocumentRecord.from_document(document))
    for arm in arms:
        sink.append(records.ArmRecord.from_arm(arm))


def append_plan(db: DuckDBPyConnection, sink: RecordSink, record: PlanRecord) -> None:
    """Append `record` with a timestamp after the study's other plans, regardless of clock skew."""
    planned_at = datetime.fromisoformat(records.format_current_time())
    current_plan = get_current_plan(db, record.study)
    if current_plan:
        min_planned_at = datetime.fromisoformat(current_plan.planned_at) + datetime.resolution
        planned_at = max(planned_at, min_planned_at)
    sink.append(replace(record, plan_id=uuid4().hex, planned_at=planned_at.isoformat()))


def update_definition(
    db: DuckDBPyConnection, sink: RecordSink, study: str, changes: JsonObject
) -> None:
    """Append the current plan with `changes` to its definition. A value of None removes a key."""
    current_plan = get_current_plan(db, study)
    assert current_plan, f"study {study!r} has no plan"
    merged_items = (current_plan.parse_definition() | changes).items()
    definition = {k: value for k, value in merged_items if value is not None or k not in changes}
    if definition != current_plan.parse_definition():
        append_plan(db, sink, replace(current_plan, definition=json.dumps(definition)))


def _get_arm_sizes(plan: Plan) -> list[ArmSize]:
    return [ArmSize(arm_id=arm.id, units=len(plan.list_units(arm))) for arm in plan.arms]
