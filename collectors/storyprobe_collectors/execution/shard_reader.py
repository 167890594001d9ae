"""Loads the result files of shards into `raw`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from duckdb import DuckDBPyConnection

from storyprobe_collectors.errors import UserError
from storyprobe_collectors.execution.shard_writer import SHARDING_RULE, create_shard_providers
from storyprobe_collectors.identity import hash_content, parse_request_id
from storyprobe_collectors.json_values import JsonObject, get_json_path, parse_json
from storyprobe_collectors.providers.base import Response
from storyprobe_collectors.providers.classification import classify_response
from storyprobe_collectors.request import Arm, Plan
from storyprobe_collectors.storage.backlog import Backlog
from storyprobe_collectors.storage.records import AttemptRecord, RequestRecord
from storyprobe_collectors.storage.sql import fetch_column
from storyprobe_collectors.storage.transaction import open_transaction

NEW_OUTCOME = "new responses"
DUPLICATE_OUTCOME = "already stored"
UNPLANNED_OUTCOME = "not in the plan"


class ShardReader:
    def __init__(self, db: DuckDBPyConnection, plan: Plan) -> None:
        self._plan = plan
        self._providers = create_shard_providers(plan)
        self._arms = {arm.id: arm for arm in plan.arms}
        self._planned_units = {arm: set(plan.list_units(arm)) for arm in plan.arms}
        self._pending_units = {arm: set(units) for arm, units in Backlog(db, plan).units.items()}
        sql = "select arm_id from raw.arms where study = $study"
        self._stored_arm_ids = set(fetch_column(db, sql, study=plan.study.name))

    def load_file(self, path: Path, warehouse_path: Path) -> tuple[Counter[str], object]:
        """Load the file atomically. Return its line counts by outcome, and its first error."""
        outcome_counts = Counter[str]()
        first_error = None
        completed_units: set[tuple[Arm, str]] = set()
        with open_transaction(warehouse_path) as transaction:
            for location, line, result in _read_result_lines(path):
                arm_id, unit = parse_request_id(result["custom_id"])
                arm = self._find_arm(arm_id, location)
                if arm is None or unit not in self._planned_units[arm]:
                    outcome_counts[UNPLANNED_OUTCOME] += 1
                    continue
                # A second response would act as a resend that the user did not request.
                if unit not in self._pending_units[arm] or (arm, unit) in completed_units:
                    outcome_counts[DUPLICATE_OUTCOME] += 1
                    continue
                attempt = self._build_attempt(arm, line, result)
                transaction.append(RequestRecord.from_request(self._plan.build_request(arm, unit)))
                transaction.append(attempt)
                if attempt.failure:
                    outcome_counts[f"failed ({attempt.failure})"] += 1
                    first_error = first_error or result.get("error") or result["response"]
                else:
                    outcome_counts[NEW_OUTCOME] += 1
                    completed_units.add((arm, unit))
        for arm, unit in completed_units:
            self._pending_units[arm].remove(unit)
        return outcome_counts, first_error

    def _find_arm(self, arm_id: str, location: str) -> Arm | None:
        """Return the arm with `arm_id`, or None if it was removed from the plan."""
        arm = self._arms.get(arm_id)
        if not arm and arm_id not in self._stored_arm_ids:
            raise UserError(
                f"{location}: custom_id does not belong to study {self._plan.study.name!r}. Arm"
                f" {arm_id!r} belongs to another study, or to other prompts or model settings."
            )
        if arm and arm.model.name not in self._providers:
            raise UserError(f"{location}: cannot load model {arm.model.name!r}. {SHARDING_RULE}")
        return arm

    def _build_attempt(self, arm: Arm, line: bytes, result: JsonObject) -> AttemptRecord:
        provider = self._providers[arm.model.name]
        status = get_json_path(result, "response", "status_code")
        response = Response.from_bytes(status if status in range(100, 600) else 500, line, {})
        body = get_json_path(result, "response", "body") or {}
        failure, usage, _ = classify_response(provider, response, body)
        return AttemptRecord(
            # The id is derived from the content, so that loading a line is idempotent.
            attempt_id=hash_content(result) + hash_content(result["custom_id"]),
            request_id=result["custom_id"],
            body=response.body,
            sent=provider.serialize_parameters(arm),
            batch_id="shard",
            http_status=response.status,
            failure=failure,
            is_oversized=response.is_oversized,
            billed_input_tokens=usage.input if usage else None,
            billed_output_tokens=usage.output if usage else None,
        )


def _read_result_lines(path: Path) -> Iterator[tuple[str, bytes, JsonObject]]:
    """Yield each line's location, bytes and parsed object."""
    if not path.is_file():
        raise UserError(f"{path}: no such file.")
    is_empty = True
    with path.open("rb") as file:
        for line_number, line in enumerate(map(bytes.strip, file), 1):
            if not line:
                continue
            is_empty = False
            location = f"{path}, line {line_number}"
            result = parse_json(line)
            if result is None:
                raise UserError(f"{location}: not valid JSON. Delete the line if it is truncated.")
            if not isinstance(get_json_path(result, "custom_id"), str):
                raise UserError(f"{location}: custom_id is missing. Expected a batch result line.")
            status_code = get_json_path(result, "response", "status_code")
            if not (isinstance(status_code, int) or result.get("error")):
                raise UserError(
                    f"{location}: response.status_code and error are both missing."
                    " Pass result files, not request files."
                )
            yield location, line, result
    if is_empty:
        raise UserError(f"{path}: the file is empty. Check that the shard's job finished.")
