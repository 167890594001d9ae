import os
import re
import signal
from datetime import timedelta

import pytest

from storyprobe_collectors.execution import batch_poller, batch_submitter
from tests.collectors.helpers import (
    BATCH_PROVIDERS,
    count_failures,
    format_paid_model_table,
    get_response_histogram,
    start_process,
    write_study,
)
from tests.servers import Batch, ModelResponse, RawResponse

parametrize_providers = pytest.mark.parametrize("provider", BATCH_PROVIDERS)


@pytest.fixture(autouse=True)
def disable_listing_delay(monkeypatch):
    monkeypatch.setattr(batch_poller, "LISTING_DELAY", timedelta(0))


def write_batch_study(workspace, server, provider="openai", *, batch=True, **study_keys):
    model_table = format_paid_model_table(server, provider=provider, batch=batch)
    return write_study(workspace, model_table, **{"budget_usd": 100} | study_keys)


def inject_fault_once(target_step, fault):
    faults = [fault]
    return lambda step: faults.pop() if step == target_step and faults else None


def list_batch_sizes(server):
    return [batch.item_count for batch in server.batches.values()]


def create_open_batch(workspace, server, poll_status=403):
    """Submit a batch of 8 items that cannot be polled until `server.intercept` is replaced."""
    server.intercept = {"poll": RawResponse(poll_status)}.get
    workspace.run("collect", write_batch_study(workspace, server), code=1)


@parametrize_providers
def test_shuffled_results_join_by_id_and_missing_item_is_resubmitted(workspace, server, provider):
    server.respond = lambda call: (
        RawResponse() if len(server.calls) == 3 else f"#{len(call.prompt)}#"
    )
    output = workspace.run("collect", write_batch_study(workspace, server, provider))
    assert "1 with no result line" in output
    assert list_batch_sizes(server) == [8, 1]
    assert count_failures(workspace) == {"batch_missing": 1}
    rows = workspace.sql(
        """select body, prompt_chars - length(system_prompt) from raw.attempts
        join raw.requests using (request_id) join raw.arms using (arm_id) where failure is null"""
    )
    assert len(rows) == 8
    assert len({char_count for _, char_count in rows}) == 4
    assert all(f"#{char_count}" in body for body, char_count in rows)


@parametrize_providers
def test_failed_items_are_resubmitted_unless_rejected(workspace, server, provider):
    faults = [RawResponse(400), RawResponse(500), RawResponse(408)]
    server.respond = lambda call: faults.pop() if faults else "[]"
    output = workspace.run("collect", write_batch_study(workspace, server, provider), code=1)
    assert list_batch_sizes(server) == [8, 2]
    assert "1 requests have no response" in output
    assert workspace.sql("select max(charged_usd) from raw.attempts where failure > ''") == [(0,)]


@parametrize_providers
def test_partial_results_of_expired_batch_are_stored(workspace, server, provider):
    server.get_initial_batch_state = lambda item_count: "completed" if server.batches else "expired"
    server.respond = lambda call: RawResponse(408) if len(server.calls) <= 3 else "[]"
    workspace.run("collect", write_batch_study(workspace, server, provider))
    # Gemini returns no results for an expired batch.
    assert list_batch_sizes(server) == [8, 8 if provider == "google" else 3]
    assert get_response_histogram(workspace) == {1: 8}


def test_submissions_per_request_are_limited(workspace, server):
    server.respond = lambda call: RawResponse(500)
    workspace.run("collect", write_batch_study(workspace, server), code=1)
    assert list_batch_sizes(server) == [8] * batch_submitter.MAX_SUBMISSIONS_PER_REQUEST


@pytest.mark.parametrize(
    ("provider", "state"), [("openai", "failed"), ("google", "failed"), ("anthropic", "cancelled")]
)
def test_failed_or_cancelled_batch_is_not_resubmitted(workspace, server, provider, state):
    server.get_initial_batch_state = lambda item_count: state
    server.respond = lambda call: RawResponse(408)
    output = workspace.run("collect", write_batch_study(workspace, server, provider), code=1)
    assert re.search(f"Stopped {provider}: .*{state}", output)
    assert list_batch_sizes(server) == [8]


@pytest.mark.parametrize(
    ("limit_name", "limit"), [("MAX_BATCH_ITEMS", 3), ("MAX_BATCH_BYTES", 15_000)]
)
def test_batches_are_split_at_size_limits(workspace, server, monkeypatch, limit_name, limit):
    monkeypatch.setattr(batch_submitter, limit_name, limit)
    workspace.run("collect", write_batch_study(workspace, server))
    assert list_batch_sizes(server) == [3, 3, 2]


def test_batch_size_halves_when_provider_queue_is_full(workspace, server):
    server.get_initial_batch_state = lambda item_count: (
        "queue_full" if item_count > 2 else "completed"
    )
    workspace.run("collect", write_batch_study(workspace, server))
    assert list_batch_sizes(server) == [8, 4, 2, 2, 2, 2]
    assert get_response_histogram(workspace) == {1: 8}


def test_batch_rounds_stay_within_budget(workspace, server, stub_parser):
    server.respond = lambda call: ModelResponse("[]", input_tokens=2000, output_tokens=800)
    study_path = write_batch_study(workspace, server, budget_usd=0.28, replications=20)
    workspace.run("collect", study_path, "--yes", code=1)
    # The 8 initial requests are direct, at $0.01 each, which leaves $0.20 for batches.
    batch_sizes = list_batch_sizes(server)
    assert len(server.calls) - sum(batch_sizes) == 8
    assert 0.2 - 0.015 < sum(batch_sizes) * 0.005 <= 0.2
    assert batch_sizes[0] * 0.012 < 0.2


def test_many_batch_rounds_are_predicted_and_require_confirmation(workspace, server, stub_parser):
    server.respond = lambda call: ModelResponse("[]", input_tokens=1500, output_tokens=1500)

    def write_named_study(name, budget_usd, token_limit=16_000):
        model_keys = {"provider": "openai", "batch": True, "max_output_tokens": token_limit}
        model_table = format_paid_model_table(server, **model_keys)
        return write_study(
            workspace, model_table, name=name, replications=10, budget_usd=budget_usd
        )

    study_path = write_named_study("low_budget", budget_usd=0.8)
    min_rounds, max_rounds, sufficient_usd, token_limit = re.search(
        r"(\d+) to (\d+) batch rounds.* budget_usd of \$([\d.]+) .*max_output_tokens = (\d+)",
        workspace.run("plan", study_path),
    ).groups()
    output = workspace.run("collect", study_path, input="n\n", code=1)
    assert f"{min_rounds} to {max_rounds} batch rounds" in output
    assert not server.calls
    workspace.run("collect", study_path, "--yes")
    assert 3 < int(min_rounds) <= len(server.batches) <= int(max_rounds)

    for adjusted_study_path in (
        write_named_study("high_budget", sufficient_usd),
        write_named_study("low_limit", budget_usd=0.8, token_limit=int(token_limit)),
    ):
        server.batches.clear()
        assert "in 1 round" in workspace.run("collect", adjusted_study_path)
        assert list_batch_sizes(server) == [40 - 8]  # The initial requests are direct.


@parametrize_providers
@pytest.mark.parametrize("step", ["upload", "create", "created", "poll", "download"])
def test_connection_reset_causes_no_duplicate_submission(workspace, server, provider, step):
    # An unrelated batch of the same size must not be matched.
    server.batches["other"] = Batch(
        id="other",
        envelope=provider,
        client_batch_id="x",
        item_count=8,
        results=[("x", RawResponse(200))],
        state="completed",
    )
    server.intercept = inject_fault_once(step, RawResponse())
    workspace.run("collect", write_batch_study(workspace, server, provider))
    assert len(server.calls) == 8
    assert get_response_histogram(workspace) == {1: 8}


@pytest.mark.parametrize(
    ("provider", "kill_step"),
    [("openai", "upload"), ("google", "created"), ("anthropic", "created"), ("openai", "download")],
)
def test_sigkill_causes_no_duplicate_submission(workspace, server, provider, kill_step):
    def kill_process(step):
        if step != kill_step:
            return None
        os.kill(process.pid, signal.SIGKILL)
        return RawResponse()

    study_path = write_batch_study(workspace, server, provider)
    server.intercept = kill_process
    process = start_process(workspace, "collect", study_path)
    process.communicate()
    assert process.returncode == -signal.SIGKILL
    server.intercept = lambda step: None
    workspace.run("collect", study_path)
    assert list_batch_sizes(server) == [8]
    assert get_response_histogram(workspace) == {1: 8}


@pytest.mark.parametrize(("step", "provider_id"), [("created", "batch-2"), ("create", "none")])
def test_unconfirmed_submission_requires_settle_if_listing_fails(
    workspace, server, step, provider_id
):
    server.intercept = {step: RawResponse(502), "list": RawResponse(403)}.get
    study_path = write_batch_study(workspace, server)
    workspace.run("collect", study_path, code=1)
    batch_id = re.search(r"--settle (\w+) ID", workspace.run("collect", study_path, code=1))[1]
    assert f"{batch_id} (submission unconfirmed)" in workspace.run("status")
    server.intercept = {"list": RawResponse(403)}.get
    workspace.run("collect", study_path, "--settle", batch_id, provider_id)
    assert list_batch_sizes(server) == [8]
    assert get_response_histogram(workspace) == {1: 8}


def test_open_batch_stays_reserved_and_is_fetched_in_direct_mode(workspace, server, stub_parser):
    create_open_batch(workspace, server, poll_status=401)
    assert "Open batches reserve another $0.1" in workspace.run("status")

    study_path = write_batch_study(workspace, server, batch=False, budget_usd=0.12, replications=3)
    workspace.run("collect", study_path, code=1)
    assert len(server.calls) == 8

    server.intercept = lambda step: None
    workspace.run("collect", study_path)
    assert [call.is_batch for call in server.calls] == [True] * 8 + [False] * 4
    assert get_response_histogram(workspace) == {1: 12}


def test_open_batch_of_retired_model_is_fetched(workspace, server):
    create_open_batch(workspace, server, poll_status=401)
    server.intercept = lambda step: None
    server.model_info = {"shutdown_date": "2020-01-01"}
    workspace.run("collect", write_batch_study(workspace, server, replications=3), code=1)
    assert get_response_histogram(workspace) == {1: 8}
    assert list_batch_sizes(server) == [8]


def test_rejected_submission_is_not_charged(workspace, server):
    server.intercept = {
        "create": RawResponse(400, {"error": {"code": "billing_hard_limit_reached"}})
    }.get
    output = workspace.run("collect", write_batch_study(workspace, server), code=1)
    assert re.search("Stopped openai: .*quota", output)
    assert "Spent: $0.00 of" in workspace.run("status")


@parametrize_providers
@pytest.mark.parametrize("body", ["<html>Please sign in</html>", ""])
def test_invalid_download_leaves_batch_open(workspace, server, provider, body):
    study_path = write_batch_study(workspace, server, provider)
    server.intercept = {"download": RawResponse(200, body)}.get
    assert "not contain this batch's results" in workspace.run("collect", study_path, code=1)
    server.intercept = lambda step: None
    workspace.run("collect", study_path)
    assert list_batch_sizes(server) == [8]
    assert get_response_histogram(workspace) == {1: 8}


def test_renaming_model_with_open_batch_requires_confirmation(workspace, server):
    create_open_batch(workspace, server)
    server.intercept = lambda step: None
    renamed_model_table = format_paid_model_table(server, provider="openai", name="new", batch=True)
    study_path = write_study(workspace, renamed_model_table, budget_usd=100)
    assert "openai has an open" in workspace.run("collect", study_path, code=1, input="n\n")
    assert list_batch_sizes(server) == [8]


def test_open_batch_is_fetched_after_direct_request_fails_auth(workspace, server):
    create_open_batch(workspace, server)
    server.respond = lambda call: RawResponse(401)
    server.intercept = inject_fault_once("poll", RawResponse(500, delay_seconds=0.5))
    study_path = write_batch_study(workspace, server, batch=False, replications=3)
    workspace.run("collect", study_path, code=1)
    assert get_response_histogram(workspace)[1] == 8
