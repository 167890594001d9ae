"""Checks that a study never mixes responses to requests with different settings."""

import json
from collections.abc import Iterable

from duckdb import DuckDBPyConnection

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.identity import SIMULATED_TERM, TASK_TERM
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.request import Arm, Plan
from storyprobe_collectors.storage.sql import fetch_column, fetch_rows, fetch_value


def check_plan(db: DuckDBPyConnection, plan: Plan) -> None:
    """Raise if the study was removed, or if `plan` conflicts with its stored responses."""
    study = plan.study.name
    if fetch_value(db, "select is_removed from raw_current_plans where study = $name", name=study):
        raise UserError(
            f"Study {study!r} was removed. `storyprobe remove {study} --undo` restores it with its"
            " responses and spending. To collect new data, give the study a new name."
        )
    _check_terms(db, study, [arm.terms for arm in plan.arms], plan)


def check_stored_plan(db: DuckDBPyConnection, study: str, new_arms: Iterable[Arm] = ()) -> None:
    """Raise if the stored current plan or `new_arms` conflict with the stored responses."""
    sql = """select terms from raw.arms where arm_id in (
        select unnest(arms).arm_id from raw_current_plans where study = $study)"""
    terms = [json.loads(text) for text in fetch_column(db, sql, study=study)]
    sql = "select task, is_synthetic from raw_current_plans where study = $study"
    for task, is_synthetic in fetch_rows(db, sql, study=study):
        terms.append({TASK_TERM: task, SIMULATED_TERM: is_synthetic})
    _check_terms(db, study, terms + [arm.terms for arm in new_arms])


def _check_terms(
    db: DuckDBPyConnection, study: str, new_terms: list[JsonObject], plan: Plan | None = None
) -> None:
    sql = """select terms from raw.arms where study = $study and arm_id in (
        select arm_id from raw_arm_attempts where failure is null
        union select arm_id from raw_open_intents)"""
    stored_terms = [json.loads(text) for text in fetch_column(db, sql, study=study)]
    first_values: JsonObject = {}
    changes = {
        term: _describe_change(term, first_values[term], value)
        for terms in stored_terms + new_terms
        for term, value in terms.items()
        if first_values.setdefault(term, value) != value
    }
    if not changes:
        return
    owners = set()
    for term in changes:
        default_owner = "model" if term.startswith("model ") else "study"
        owners.add((plan and plan.get_term_owner(term, changes)) or default_owner)
    rename_target = "study" if "study" in owners else " and the ".join(sorted(owners))
    raise UserError(
        f"Study {study!r} already has responses, and these settings have changed:\n"
        + "".join(f"  - {change}\n" for change in changes.values())
        + f"Responses cannot mix settings. Revert the change, or give the {rename_target} a"
        " new name to collect it separately. Nothing was sent or changed."
    )


def _describe_change(name: str, old_value: object, new_value: object) -> str:
    if isinstance(old_value, dict) and isinstance(new_value, dict):
        keys = [key for key in old_value | new_value if old_value.get(key) != new_value.get(key)]
        changes = (_describe_change(key, old_value.get(key), new_value.get(key)) for key in keys)
        return f"{name}: " + "; ".join(changes)
    old_text, new_text = ("unset" if value is None else value for value in (old_value, new_value))
    return f"{name} was {old_text}, now {new_text}"
