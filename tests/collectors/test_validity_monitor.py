"""A paid model's responses are parsed before more requests are sent."""

import shutil
from types import SimpleNamespace
from zipfile import ZipFile

import pytest

from storyprobe.pipeline import collect
from storyprobe_collectors.errors import UserError
from tests.collectors.helpers import (
    format_paid_model_table,
    get_response_histogram,
    wait_until,
    write_study,
)
from tests.servers import ModelResponse, Server, build_valid_selection
from tests.tasks.similarity.helpers import build_triple, make_plan
from tests.workspace import Workspace

pytestmark = pytest.mark.xdist_group("validity_monitor")


def write_study_with_budget(workspace, *model_tables, replications=10):
    return write_study(workspace, *model_tables, replications=replications, budget_usd=50)


def list_batch_flags(server, model_id):
    """Return `is_batch` for each request that `model_id` received."""
    return [call.is_batch for call in server.calls if call.model == model_id]


def respond_by_model(call):
    invalid_responses = {"prose": "Once upon a time.", "null": ModelResponse(None)}
    served_model = "other-name" if call.model == "aliased" else None
    return invalid_responses.get(call.model) or ModelResponse(
        build_valid_selection(call), served_model=served_model
    )


def write_four_model_study(workspace, server, **aliased_model_keys):
    model_tables = [
        format_paid_model_table(server, name="prose", model="prose", concurrency=64),
        format_paid_model_table(server, name="null", model="null", concurrency=1),
        format_paid_model_table(
            server, name="aliased", model="aliased", provider="openai", **aliased_model_keys
        ),
        format_paid_model_table(server, name="valid", model="valid", provider="openai", batch=True),
    ]
    return write_study_with_budget(workspace, *model_tables, replications=5)


@pytest.fixture(scope="module")
def scenario_result(tmp_path_factory):
    """Run every step that requires a real dbt build in one warehouse, and return the outputs."""
    workspace = Workspace(tmp_path_factory.mktemp("private"))
    recipient_workspace = Workspace(tmp_path_factory.mktemp("recipient"))
    result = SimpleNamespace(
        source_directory=workspace.directory, recipient_workspace=recipient_workspace
    )

    # Study "t" is collected, then its input data is replaced. One response remains applicable.
    methods = 'methods = ["no_monologue"]'
    make_plan(workspace, "t", [build_triple(n) for n in range(6)], methods, "")
    workspace.run("collect", "t.toml")
    workspace.store(
        make_plan(workspace, "t", [build_triple(n) for n in (5, 6, 7)], methods, ""), []
    )
    result.status_before_build = workspace.run("status", "t")

    with Server(respond_by_model) as server:
        study_path = write_four_model_study(workspace, server)
        result.first_output = workspace.run("collect", study_path, code=1)
        workspace.run("bill", "s", 1.25)
        write_four_model_study(workspace, server, served_as=["other-name"])
        workspace.run(
            "export", study_path, "--format", "bundle", "--out", recipient_workspace.directory
        )
        result.status_after_build = workspace.run("status", "t")
        for path in (study_path, workspace.directory / ".s.collected"):
            shutil.copy(path, recipient_workspace.directory)
        result.second_output = workspace.run("collect", study_path, code=1)
        model_names = {call.model for call in server.calls}
        result.batch_flags = {name: list_batch_flags(server, name) for name in model_names}

        server.respond = build_valid_selection
        recipient_workspace.run("collect", "s.toml", code=1)
        recipient_workspace.run("import", "s.zip")
        result.status_after_import = recipient_workspace.run("status")
        # The stopped models' stored responses would stop them again.
        recipient_workspace.run("collect", "s.toml", "--keep-buying")
    return result


def test_stop_message_has_status_counts_example_and_fix(scenario_result):
    output = scenario_result.first_output
    assert "Stopped prose: none of its latest 8 responses is valid (8 unparseable)" in output
    assert "Once upon a time." in output
    assert "`structured = true`" in output
    assert '`served_as = ["other-name"]`' in output


def test_batch_model_sends_initial_requests_directly(scenario_result):
    assert scenario_result.batch_flags["valid"] == [False] * 8 + [True] * 12


def test_resuming_sends_nothing_to_stopped_model(scenario_result):
    for model in ("prose", "null"):
        assert f"Stopped {model}: none" in scenario_result.second_output
        assert len(scenario_result.batch_flags[model]) == 8


def test_collection_resumes_after_config_fix(scenario_result):
    assert len(scenario_result.batch_flags["aliased"]) == 20


def test_bundle_transfers_responses_and_bill_but_no_path(scenario_result):
    assert "Spent: $1.25 of" in scenario_result.status_after_import
    assert get_response_histogram(scenario_result.recipient_workspace) == {1: 80}
    directory_name = scenario_result.source_directory.name.encode()
    with ZipFile(scenario_result.recipient_workspace.directory / "s.zip") as bundle:
        assert not any(directory_name in bundle.read(name) for name in bundle.namelist())


def test_status_excludes_responses_to_replaced_data(scenario_result):
    assert "at most 3 of 3 completed" in scenario_result.status_before_build
    assert ": 1 of 3 completed" in scenario_result.status_after_build


def test_later_check_stops_model_that_becomes_invalid(workspace, server, stub_parser):
    stub_parser.get_status = lambda request_id: (
        "valid" if int(request_id.partition("-")[2]) <= 25 else "empty"
    )
    model_table = format_paid_model_table(server, concurrency=1)
    study_path = write_study_with_budget(workspace, model_table, replications=100)
    for _ in range(2):
        assert "(32 empty)" in workspace.run("collect", study_path, code=1)
        assert len(server.calls) == 160
    # The checks run after 8, 40, 80 and 160 responses, and on resuming.
    assert [len(request_ids) for request_ids in stub_parser.calls] == [8, 32, 32, 32, 32]


def test_resend_validates_stopped_model_on_new_responses(
    workspace, server, stub_parser, monkeypatch
):
    stub_parser.get_status = lambda request_id: "valid" if len(server.calls) > 8 else "prompt_cut"
    # This query would also require a dbt build. test_reask.py covers it.
    monkeypatch.setattr(
        collect, "find_invalid_requests", lambda *_: dict.fromkeys(stub_parser.calls[0], 1)
    )
    study_path = write_study_with_budget(workspace, format_paid_model_table(server))
    assert "--reask 1" in workspace.run("collect", study_path, code=1)
    workspace.run("collect", study_path, "--reask", 1)
    assert get_response_histogram(workspace) == {1: 32, 2: 8}


def test_check_does_not_block_other_models(workspace, server, stub_parser):
    def get_status(request_id):
        wait_until(lambda: len(list_batch_flags(server, "free")) == 40)
        return "valid"

    stub_parser.get_status = get_status
    server.respond = lambda call: ModelResponse("[]", delay_seconds=0.005)
    free_model_table = server.format_model_table(name="free", model="free", concurrency=1)
    workspace.run(
        "collect",
        write_study_with_budget(workspace, format_paid_model_table(server), free_model_table),
    )
    assert len(stub_parser.calls) == 1


def test_check_is_skipped_if_no_request_would_follow(workspace, server, stub_parser):
    server.respond = lambda call: ModelResponse("[]", input_tokens=2000, output_tokens=800)
    model_table = format_paid_model_table(server)
    for _ in range(2):
        workspace.run("collect", write_study_with_budget(workspace, model_table, replications=2))
    study_path = write_study(workspace, model_table, replications=9, budget_usd=0.1)
    assert "Raise budget_usd" in workspace.run("collect", study_path, code=1)
    assert not stub_parser.calls


def test_dbt_failure_in_first_check_stops_model_and_keeps_responses(workspace, server, monkeypatch):
    monkeypatch.setattr("storyprobe.dbt.server.run_dbt", lambda *_: "Mock dbt error.")
    study_path = write_study_with_budget(workspace, format_paid_model_table(server))
    output = workspace.run("collect", study_path, code=1)
    assert "Mock dbt error." in output
    assert "--keep-buying" in output
    assert get_response_histogram(workspace) == {1: 8}


def test_error_in_later_check_does_not_stop_model(workspace, server, stub_parser):
    def get_status(request_id):
        if len(stub_parser.calls) > 1:
            raise UserError("Mock lock error.")
        return "valid"

    stub_parser.get_status = get_status
    model_table = format_paid_model_table(server, concurrency=1)
    study_path = write_study_with_budget(workspace, model_table, replications=11)
    assert "Mock lock error." in workspace.run("collect", study_path)
    assert get_response_histogram(workspace) == {1: 44}


def test_stop_message_redacts_key_and_control_characters(workspace, server, stub_parser):
    # Parsing can join a key that was split between the chunks of a body, and so was not redacted.
    stub_parser.text = "\n" * 300 + "Key:  custom-SECRET\x1b\u202e"
    stub_parser.get_status = lambda request_id: "unparseable"
    study_path = write_study_with_budget(
        workspace, format_paid_model_table(server, api_key_env="CUSTOM_KEY")
    )
    output = workspace.run("collect", study_path, code=1, env={"CUSTOM_KEY": "custom-SECRET"})
    assert "): Key: [key removed]??\n" in output
