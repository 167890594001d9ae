"""Whether a plan, the marts and the results are current.

dbt records the inputs of the marts in `build_info`, and `stats` those of a study's results in
`results.provenance`.
"""

import hashlib
import json
import os
from functools import cache
from pathlib import Path

from duckdb import DuckDBPyConnection

from storyprobe.paths import PACKAGE_DIRECTORY, PROJECT_DIRECTORY
from storyprobe_collectors.identity import hash_content
from storyprobe_collectors.json_values import JsonObject
from storyprobe_collectors.request import Plan
from storyprobe_collectors.storage import raw
from storyprobe_collectors.storage.sql import fetch_column, fetch_value, has_table

PROVENANCE_QUERY = """select study, plan_id,
    (select logic_version from build_info) as logic_version,
    (select count(finished_at) from attempts where attempts.study = studies.study) as attempts
from studies"""
PARSING_RULES_QUERY = """select md5(concat_ws(' ',
    string_agg(distinct task order by task),
    string_agg(study || coalesce(definition ->> 'removed', definition ->> 'reading') order by study)
)) from raw_current_plans"""


def hash_files(paths: list[Path], salt: str) -> str:
    digest = hashlib.sha256(salt.encode())
    for path in sorted(filter(Path.is_file, paths)):
        digest.update(path.name.encode() + path.read_bytes())
    return digest.hexdigest()[:16]


@cache
def hash_dbt_project() -> str:
    """Return `logic_version`: a hash of all the code that turns `raw` into marts."""
    from importlib.metadata import version

    paths = [PACKAGE_DIRECTORY / "dbt_plugin.py", PACKAGE_DIRECTORY / "dbt/repair.py"]
    paths.append(PROJECT_DIRECTORY / "dbt_project.yml")
    for name in ("models", "seeds", "dbt_project"):
        paths += (PROJECT_DIRECTORY / name).rglob("*.*")
    return hash_files(paths, version("json-repair"))


def hash_parsing_rules(db: DuckDBPyConnection) -> str:
    """Hash the tasks in use, and the study settings that alter how stored responses are parsed."""
    return str(fetch_value(db, PARSING_RULES_QUERY))


def read_build_info(db: DuckDBPyConnection) -> JsonObject:
    """Return the row of `build_info`, or `{}` if incomplete or of another `logic_version`."""
    if not has_table(db, "main", "build_info"):
        return {}
    sql = "select to_json(build_info) from build_info where is_complete and logic_version = $hash"
    return dict(json.loads(fetch_value(db, sql, hash=hash_dbt_project()) or "{}"))


def are_marts_current(db: DuckDBPyConnection, raw_row_count: int | None = None) -> bool:
    """Return whether the marts include `raw_row_count` rows of `raw`, by default all of them."""
    required_count = raw.count_rows(db) if raw_row_count is None else raw_row_count
    return bool(read_build_info(db).get("raw_rows", -1) >= required_count)


def describe_staleness(db: DuckDBPyConnection, sql: str) -> str | None:
    """Return a warning if a read-only query would see stale tables."""
    if not has_table(db, "main", "build_info"):
        return None
    if not are_marts_current(db):
        return "The marts are older than the raw responses; `storyprobe stats` updates them."
    if "results" in sql.lower() and has_table(db, "results", "provenance"):
        sql = f"select * exclude (is_synthetic) from results.provenance except ({PROVENANCE_QUERY})"
        if studies := ", ".join(sorted(fetch_column(db, sql))):
            return f"The results of {studies} are older than the marts; run `storyprobe stats`."
    return None


def hash_plan(plan: Plan) -> str:
    return hash_content(plan.subject.id, plan.definition, [arm.id for arm in plan.arms])


def record_study_file(plan: Plan, warehouse_path: Path) -> None:
    """Record `plan.path` and the plan's hash outside `raw`, because the path is private."""
    path = _get_study_file_record_path(plan.study.name, warehouse_path)
    path.parent.mkdir(parents=True, exist_ok=True)
    relative_path = os.path.relpath(plan.path, warehouse_path.parent)
    path.write_text(json.dumps([relative_path, hash_plan(plan)]))


def find_study_file(study: str, warehouse_path: Path) -> tuple[Path, str] | None:
    """Return the file that a study was last read from, and the hash of its plan at that time."""
    record_path = _get_study_file_record_path(study, warehouse_path)
    record = record_path.read_text() if record_path.exists() else ""
    relative_path, plan_hash = json.loads(record or '["", ""]')
    path = (warehouse_path.parent / relative_path).resolve()
    return (path, plan_hash) if path.is_file() else None


def _get_study_file_record_path(study: str, warehouse_path: Path) -> Path:
    return warehouse_path.parent / ".storyprobe/notes" / warehouse_path.name / f"{study}.file"
