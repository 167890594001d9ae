"""The demos' marts and results, which a refactoring must not change.

After a deliberate change, run this file with UPDATE_SNAPSHOTS=1 and review the diff.
"""

import json
import os
from pathlib import Path

import pytest

from storyprobe_collectors.storage import warehouse
from tests.compatibility.stored_studies import VOLATILE_COLUMN, summarize_tables
from tests.workspace import ROOT

# A dependent similarity request's id hashes the ids of the attempts that it quotes.
DEPENDENT_ID_COLUMNS = {"request_id", "review_request_id", "unit", "inputs"}


@pytest.mark.parametrize("study", ["demo", "similarity-demo", "writing-demo"])
def test_demo_marts_and_results_match_snapshot(workspace, study):
    def is_volatile(table, column):
        is_dependent_id = study == "similarity-demo" and column in DEPENDENT_ID_COLUMNS
        return is_dependent_id or VOLATILE_COLUMN.fullmatch(column)

    workspace.run("run", ROOT / f"studies/{study}.toml")
    with warehouse.open_read_only(workspace.path) as db:
        summaries = summarize_tables(db, is_volatile)
    snapshot_path = Path(__file__).parent / f"snapshots/{study}.json"
    if os.environ.get("UPDATE_SNAPSHOTS"):
        snapshot_path.write_text(json.dumps(summaries, indent=1) + "\n")
    snapshot = json.loads(snapshot_path.read_text())
    differences = {
        (table, key): summaries.get(table, {}).get(key)
        for table, expected in snapshot.items()
        for key, value in expected.items()
        if not is_approx_equal(summaries.get(table, {}).get(key), value)
    }
    assert differences == {}


def is_approx_equal(actual, expected):
    if isinstance(expected, float):
        return actual == pytest.approx(expected, rel=1e-7, abs=1e-7)
    return actual == expected
