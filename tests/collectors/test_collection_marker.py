"""A paid study is not billed again when `collect` runs against a different warehouse."""

import shutil

import pytest

from storyprobe_collectors.storage import warehouse
from storyprobe_collectors.storage.journal import get_journal_directory
from tests.collectors.helpers import format_paid_model_table, start_process, write_study
from tests.servers import ModelResponse, build_valid_selection
from tests.workspace import Workspace


class SimulatedCrash(Exception):
    pass


@pytest.fixture
def second_workspace(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("other"))


def write_paid_study(workspace, server, replications=2, **model_keys):
    model_table = format_paid_model_table(server, **model_keys)
    return write_study(workspace, model_table, replications=replications, budget_usd=5)


@pytest.mark.parametrize(
    "model_keys", [{}, {"provider": "openai", "batch": True}], ids=["direct", "batch"]
)
def test_second_warehouse_sends_no_requests_without_fresh_flag(
    workspace, second_workspace, server, model_keys
):
    study_path = write_paid_study(workspace, server, **model_keys)
    workspace.run("collect", study_path)
    assert f"responses are in {workspace.path}" in second_workspace.run(
        "collect", study_path, code=1
    )
    assert f"responses are in {workspace.path}" in second_workspace.run("plan", study_path)
    assert len(server.calls) == 8
    assert not second_workspace.path.exists()
    assert "Collected 8 new" in second_workspace.run("collect", study_path, "--fresh")
    # Extending the study runs a real validity check on the 8 stored responses.
    write_paid_study(workspace, server, replications=3, **model_keys)
    assert "Collected 4 new" in second_workspace.run("collect", study_path)


def test_concurrent_collectors_in_two_directories_send_once(workspace, second_workspace, server):
    server.respond = lambda call: ModelResponse(build_valid_selection(call), delay_seconds=3)
    study_path = write_paid_study(workspace, server)
    processes = [
        start_process(target_workspace, "collect", study_path)
        for target_workspace in (workspace, second_workspace)
    ]
    output = "".join(process.communicate()[0] for process in processes)
    assert len(server.calls) == 8
    assert sorted(process.returncode for process in processes) == [0, 1]
    assert "--fresh" in output


def test_marker_applies_to_loopback_model_with_listed_price(workspace, second_workspace, server):
    model_table = server.format_model_table(provider="openai", model="gpt-5.2-2025-12-11")
    study_path = write_study(workspace, model_table, budget_usd=5)
    workspace.run("collect", study_path)
    assert "--fresh" in second_workspace.run("collect", study_path, code=1)
    assert len(server.calls) == 8


def test_moved_warehouse_requires_its_journal(
    workspace, second_workspace, server, stub_parser, monkeypatch
):
    def crash_before_final_load(db):
        if len(server.calls) > 8:
            raise SimulatedCrash

    workspace.run("collect", write_paid_study(workspace, server))
    study_path = write_paid_study(workspace, server, replications=3)
    with monkeypatch.context() as patch:
        # The last 4 responses stay in the journal, as they would after SIGKILL.
        patch.setattr(warehouse, "limit_memory_and_threads", crash_before_final_load)
        with pytest.raises(SimulatedCrash):
            workspace.run("collect", study_path)
    source_journal = get_journal_directory(workspace.path)
    target_journal = get_journal_directory(second_workspace.path)
    shutil.move(workspace.path, second_workspace.path)
    assert str(source_journal) in workspace.run("collect", study_path, code=1)
    assert str(source_journal) in second_workspace.run("collect", study_path, code=1)
    assert len(server.calls) == 12

    shutil.rmtree(target_journal)
    shutil.move(source_journal, target_journal)
    assert "Collected 0 new" in second_workspace.run("collect", study_path)
    assert f"responses are in {second_workspace.path}" in workspace.run(
        "collect", study_path, code=1
    )
    write_paid_study(workspace, server, replications=4)
    assert "Collected 4 new" in second_workspace.run("collect", study_path)


def test_missing_marker_is_recreated(workspace, second_workspace, server):
    study_path = write_paid_study(workspace, server)
    workspace.run("collect", study_path)
    (workspace.directory / ".s.collected").unlink()
    workspace.run("collect", study_path)
    second_workspace.run("collect", study_path, code=1)
    assert len(server.calls) == 8


def test_marker_ignores_free_responses_and_failed_attempts(workspace, second_workspace, server):
    free_study_path = write_study(workspace, server.format_model_table(), name="free")
    workspace.run("collect", free_study_path)
    second_workspace.run("collect", free_study_path)
    study_path = write_paid_study(workspace, server, base_url=f"{server.url}/wrong")
    workspace.run("collect", study_path, code=1)
    assert "Collected 8 new" in second_workspace.run("collect", write_paid_study(workspace, server))
