"""Counts from `raw`, for estimating the cost of dependent steps without a dbt build."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from duckdb import DuckDBPyConnection

from storyprobe_collectors.storage.sql import fetch_rows


class StoredCounts(NamedTuple):
    imported_count: int = 0
    imported_chars: int = 0
    # By arm id: for each story with a response, the number of constraints checked.
    check_counts: Mapping[str, Sequence[int]] = {}


def read_stored_counts(db: DuckDBPyConnection, study: str) -> StoredCounts:
    from_clause = "from raw.requests inner join raw.arms using (arm_id) where study = $study"
    sql = f"select count(*), coalesce(sum(prompt_chars), 0) {from_clause} and provider = 'imported'"
    [(imported_count, imported_chars)] = fetch_rows(db, sql, study=study)
    sql = f"""select arm_id, list(check_count) from (
            select arm_id, coalesce(sum(len(options)), 0) as check_count {from_clause}
                and request_id in (select request_id from raw.attempts where failure is null)
            group by arm_id, split_part(unit, '_', 1)
        ) group by arm_id"""
    return StoredCounts(imported_count, imported_chars, dict(fetch_rows(db, sql, study=study)))
