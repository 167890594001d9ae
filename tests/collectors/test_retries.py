"""Retries, backoff, and the failures that stop a model."""

import random
import re
import socket
import time
from itertools import count

import pytest

from storyprobe_collectors.execution import retry
from storyprobe_collectors.providers.base import MAX_BODY_BYTES, Response
from tests.collectors.helpers import (
    count_failures,
    format_paid_model_table,
    get_response_histogram,
    write_study,
)
from tests.servers import MODELS, ModelResponse, RawResponse, Server, build_valid_selection

TRANSIENT_FAULTS = {
    "rate_limited": RawResponse(
        429, {"error": {"message": "Rate limit exceeded."}}, {"Retry-After": "0"}
    ),
    "server_error": RawResponse(500, {"error": {"message": "Internal error."}}),
    "overloaded": RawResponse(529, {"error": {"type": "overloaded_error"}}),
    "reset": RawResponse(),
    "timeout": RawResponse(200, "", delay_seconds=30),
    "not_json": RawResponse(200, "<html>Gateway</html>"),
    "empty_body": RawResponse(200, ""),
    "error_in_body": RawResponse(
        200, {"error": {"message": "Upstream."}, "choices": [{"message": {"content": None}}]}
    ),
    "no_content": ModelResponse(None),
}
QUOTA_FAULT = RawResponse(
    429, {"error": {"type": "insufficient_quota", "code": "insufficient_quota"}}
)


def test_each_request_receives_one_response_despite_transient_faults(workspace, server):
    rng = random.Random(1)
    faults = list(TRANSIENT_FAULTS.values())
    server.respond = lambda call: (
        rng.choice(faults) if rng.random() < 0.3 else build_valid_selection(call)
    )
    model_tables = [server.format_model_table(provider, timeout_seconds=1.5) for provider in MODELS]
    workspace.run("collect", write_study(workspace, *model_tables, replications=15))
    assert get_response_histogram(workspace) == {1: 60 * len(MODELS)}
    failure_counts = count_failures(workspace)
    assert failure_counts.keys() == TRANSIENT_FAULTS.keys()
    # Every attempt is recorded, so no SDK retried internally.
    assert 60 * len(MODELS) + sum(failure_counts.values()) >= len(server.calls)
    assert re.search(r"\d+ rate_limited", workspace.run("status"))


def test_insufficient_quota_is_fatal_for_openai_and_rate_limit_for_dashscope(workspace, server):
    qwen_call_indexes = count()
    server.respond = lambda call: (
        QUOTA_FAULT
        if call.model != "qwen-max" or next(qwen_call_indexes) < 6
        else build_valid_selection(call)
    )
    model_tables = [
        server.format_model_table(provider, concurrency=2) for provider in ("openai", "qwen")
    ]
    output = workspace.run("collect", write_study(workspace, *model_tables), code=1)
    assert "Stopped openai: the account is out of credit" in output
    assert get_response_histogram(workspace)[1] == 8
    assert count_failures(workspace)["rate_limited"] == 6
    assert sum(call.model != "qwen-max" for call in server.calls) <= 2


def test_retry_after_pauses_model(workspace, server):
    call_times = []

    def build_response(call):
        call_times.append(time.monotonic())
        return (
            RawResponse(429, "", {"Retry-After": "0.5"})
            if len(call_times) == 1
            else build_valid_selection(call)
        )

    server.respond = build_response
    workspace.run("collect", write_study(workspace, server.format_model_table(concurrency=1)))
    assert call_times[1] - call_times[0] >= 0.5


@pytest.mark.parametrize(
    ("headers", "body", "expected_seconds"),
    [
        ({"retry-after-ms": "1500", "retry-after": "2"}, "", 1.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, "", 0),
        ({"retry-after": "soon"}, "", 0),
        ({}, '{"retryDelay": "37s"}', 37),
    ],
)
def test_parse_retry_after_reads_each_format(headers, body, expected_seconds):
    assert retry.parse_retry_after(Response(429, body, headers)) == expected_seconds


def test_long_retry_after_stops_model(workspace, server):
    server.respond = lambda call: RawResponse(429, "", {"Retry-After": "7200"})
    output = workspace.run("collect", write_study(workspace, server.format_model_table()), code=1)
    assert re.search("Stopped openai-compatible: .*120 minutes", output)


def test_concurrency_adapts_to_rate_limit(workspace, server):
    server.respond = lambda call: (
        RawResponse(429) if server.in_flight_count >= 4 else ModelResponse("[]", delay_seconds=0.01)
    )
    study_path = write_study(workspace, server.format_model_table(concurrency=32), replications=50)
    workspace.run("collect", study_path)
    assert count_failures(workspace)["rate_limited"] < 150


@pytest.mark.parametrize("provider", MODELS)
def test_unreachable_server_stops_model_and_names_url(workspace, server, provider):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{non_listening_socket.getsockname()[1]}"
        study_path = write_study(workspace, server.format_model_table(provider, base_url=url))
        output = workspace.run("collect", study_path, code=1)
    assert re.search(f"Stopped {provider}: .*cannot be reached.*{url}", output)
    assert set(count_failures(workspace)) == {"unreachable"}


def test_persistent_server_errors_stop_model(workspace, server, monkeypatch):
    monkeypatch.setattr(retry, "INITIAL_RETRY_TIMEOUT_SECONDS", 0.1)
    server.respond = lambda call: RawResponse(500, "Broken \x1b[2J.")
    study_path = write_study(workspace, server.format_model_table(), replications=100)
    output = workspace.run("collect", study_path, code=1)
    assert re.search("Stopped openai-compatible: .*server_error", output)
    assert "\x1b" not in output
    assert len(server.calls) < 100


def test_rejected_parameter_stops_model(workspace, server):
    server.respond = lambda call: RawResponse(400, {"error": {"message": "Unknown parameter."}})
    study_path = write_study(workspace, server.format_model_table(), replications=100)
    assert "Unknown parameter." in workspace.run("collect", study_path, code=1)
    assert len(server.calls) < 30


def test_rejected_requests_do_not_block_other_requests(workspace, server):
    server.respond = lambda call: (
        RawResponse(400) if "Style (50)" in call.prompt else ModelResponse("[]", delay_seconds=0.05)
    )
    study_path = write_study(workspace, server.format_model_table(concurrency=64), replications=20)
    assert "20 requests have no response" in workspace.run("collect", study_path, code=1)
    study_path = write_study(workspace, server.format_model_table(concurrency=1), replications=22)
    assert "Collected 6 new" in workspace.run("collect", study_path, code=1)


@pytest.mark.parametrize("provider", ["openai", "qwen"])
def test_oversized_body_is_truncated_and_not_retried(workspace, server, provider):
    server.respond = lambda call: "x" * 2 * MAX_BODY_BYTES if len(server.calls) == 1 else "[]"
    study_path = write_study(workspace, server.format_model_table(provider), replications=1)
    assert "journal" not in workspace.run("collect", study_path)
    workspace.run("collect", study_path)
    assert len(server.calls) == 4
    body_lengths = workspace.sql("select length(body) from raw.attempts where is_oversized")
    assert body_lengths == [(MAX_BODY_BYTES,)]
    assert "1 too_large" in workspace.run("status")


def test_changing_loopback_port_keeps_responses(workspace, server):
    workspace.run("collect", write_study(workspace, server.format_model_table()))
    with Server() as new_server:
        workspace.run(
            "collect", write_study(workspace, new_server.format_model_table(), replications=3)
        )
    assert len(new_server.calls) == 4


@pytest.mark.parametrize(
    "response", [ModelResponse(None), RawResponse(200, "<html>")], ids=["null", "html"]
)
def test_consecutive_billed_failures_stop_model(workspace, server, response):
    server.respond = lambda call: response
    study_path = write_study(
        workspace, format_paid_model_table(server, concurrency=1), replications=10
    )
    assert "Stopped openai-compatible" in workspace.run("collect", study_path, "-y", code=1)
    assert len(server.calls) == 8


def test_billed_failures_per_request_are_limited(workspace, server):
    server.respond = lambda call: ModelResponse(None) if "Style (50)" in call.prompt else "[]"
    study_path = write_study(workspace, format_paid_model_table(server), replications=1)
    workspace.run("collect", study_path, "-y", code=1)
    assert count_failures(workspace) == {"no_content": 3}
