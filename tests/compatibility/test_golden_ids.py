"""Stored responses depend on these ids, which 98a0843 generated. Never regenerate them."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from storyprobe.pipeline.studies import load_plan
from tests.compatibility.stored_studies import IMPORTS

TEST_DIRECTORY = Path(__file__).parent
GOLDEN_IDS = json.loads((TEST_DIRECTORY / "golden_ids.json").read_text())


def hash_arm_content(plan, arm):
    requests = [plan.build_request(arm, unit) for unit in plan.list_units(arm)]
    rows = [[r.id, r.prompt, r.options, r.schema, r.inputs] for r in requests]
    content = [arm.system_prompt, arm.template, arm.schema, rows]
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]


@pytest.mark.parametrize("file_name", [name for name in GOLDEN_IDS if name.endswith(".toml")])
def test_arm_ids_request_ids_and_prompts_are_unchanged(file_name):
    plan = load_plan(TEST_DIRECTORY / "studies" / file_name)
    assert {arm.id: hash_arm_content(plan, arm) for arm in plan.arms} == GOLDEN_IDS[file_name]


def test_imported_request_and_attempt_ids_are_unchanged(workspace):
    shutil.copytree(TEST_DIRECTORY / "studies", workspace.directory, dirs_exist_ok=True)
    workspace.run("collect", "selection.toml")
    workspace.run("collect", "similarity.toml")
    for arguments in IMPORTS:
        workspace.run("import", *arguments)
    id_pairs = workspace.sql(
        """select request_id, attempt_id from raw.attempts
        inner join raw.requests using (request_id) inner join raw.arms using (arm_id)
        where provider = 'imported'"""
    )
    assert dict(id_pairs) == GOLDEN_IDS["imports"]
